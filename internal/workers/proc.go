package workers

import (
	"github.com/forage/forage/internal/prim"
)

// These are the units of the two halves of Proc.counts.
const (
	oneSearcher = 1
	oneIdle     = 1 << 32
)

// A Proc holds the idle workers that parked on one P, and counts that P's
// searchers. A goroutine that wakes a worker and waits for it thus writes no cache line
// but its own P's. The division is only for speed: any goroutine may use any
// Proc, and every searcher looks in every queue.
type Proc struct {
	counts  prim.Int64          // searchers, written by anyone, and idle workers, written under mu
	paused  prim.Pointer[pause] // callers that wait for a searcher here to run; see AwaitWoken
	standby prim.Pointer[Idle]  // see standby.go; written by anyone
	Hints

	mu    prim.Mutex
	idle  []*Idle    // the most recent last
	stale prim.Int64 // idle[:stale] have not woken since the expiry timer was set; may be read without mu
}

// An Idle is the part of a parked worker that its waker uses.
type Idle struct {
	prim.Parker
	searchAt *Proc // written before Unpark: where it now counts as a searcher, or nil to exit
}

// Searchers returns the number of searchers that are counted here.
func (p *Proc) Searchers() int { return int(uint32(p.counts.Load())) }

// NumIdle returns the number of workers that are parked here.
func (p *Proc) NumIdle() (n int) {
	if p.Standby() != nil { // first; see listStandby
		n = 1
	}
	return n + p.numListed()
}

func (p *Proc) numListed() int { return int(p.counts.Load() / oneIdle) }

// StartSearching counts the calling worker as a searcher here.
func (p *Proc) StartSearching() { p.counts.Add(oneSearcher) }

// StopSearching undoes StartSearching, or the count that Wake made.
func (p *Proc) StopSearching() {
	p.counts.Add(-oneSearcher)
	p.endPauses()
}

// HasSearcher reports whether there is a searcher here.
func (p *Proc) HasSearcher() bool { return uint32(p.counts.Load()) > 0 }

// SearchAt returns where a worker that has been woken counts as a searcher, or nil if it is
// to exit.
func (s *Idle) SearchAt() *Proc { return s.searchAt }

// unpark wakes the worker that parked last on p, counts it as a searcher in to, and
// reports whether there was one. If skipStale is set, it leaves those that are about to
// expire.
func (p *Proc) unpark(to *Proc, skipStale bool) bool {
	if p.unparkStandby(to) {
		return true
	}
	if n := p.numListed(); n == 0 || skipStale && int64(n) <= p.stale.Load() {
		return false
	}
	p.mu.Lock()
	n := len(p.idle) - 1
	if n < 0 {
		p.mu.Unlock()
		return false
	}
	s := take(&p.idle[n])
	p.idle = p.idle[:n]
	if p.stale.Load() > int64(n) {
		p.stale.Store(int64(n))
	}
	addCounts(p, -oneIdle, to, oneSearcher)
	p.mu.Unlock()
	s.searchAt = to
	s.Unpark()
	return true
}

// addCounts adds to the counts of two Ps, which are usually the same. b may be nil.
func addCounts(a *Proc, toA int64, b *Proc, toB int64) {
	if a == b {
		toA += toB
	} else if b != nil {
		b.counts.Add(toB)
	}
	a.counts.Add(toA)
}

// SomeIndex returns where to begin a scan of n Ps, so that they do not all begin at the
// same one.
func SomeIndex(n int) int {
	if n <= 2 {
		return 0
	}
	return prim.Rand(n)
}

// take empties a variable and returns what it held.
func take[T any](v *T) (held T) {
	held, *v = *v, held
	return held
}

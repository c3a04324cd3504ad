package forage

import (
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
)

// These are the units of the two halves of procWorkers.counts.
const (
	oneSearcher = 1
	oneIdle     = 1 << 32
)

// A procWorkers holds the idle workers that parked on one P, and counts that P's
// searchers. A goroutine that wakes a worker and waits for it thus writes no cache line
// but its own P's. The division is only for speed: any goroutine may use any
// procWorkers, and every searcher looks in every queue.
type procWorkers struct {
	counts       prim.Int64 // searchers, written by anyone, and idle workers, written under mu
	needsRecheck lazyBool   // shortTasks may have expired; written by submitters
	lastWake     successorWake

	reliesOn prim.Pointer[procWorkers] // set and cleared by submitters; see waker.wakeFirst

	// Workers set these, and a submitter that finds no searcher clears them.
	refilling lazyBool // a blocked submitter has been admitted here
	overtaken lazyBool // a worker has run out of tasks while searchers were waiting to run

	contended lazyBool // busy goroutines share the P; written at its ticks

	mu    prim.Mutex
	idle  []*idleWorker // the most recent last
	stale prim.Int64    // idle[:stale] have not woken since the expiry timer was set; may be read without mu
}

// An idleWorker is the part of a parked worker that its waker uses.
type idleWorker struct {
	prim.Parker
	searchAt *procWorkers // written before Unpark: where it now counts as a searcher, or nil to exit
}

func (p *procWorkers) searchers() uint32 { return uint32(p.counts.Load()) }
func (p *procWorkers) numIdle() int      { return int(p.counts.Load() / oneIdle) }
func (p *procWorkers) startSearching()   { p.counts.Add(oneSearcher) }
func (p *procWorkers) stopSearching()    { p.counts.Add(-oneSearcher) }

// hasSearcher reports whether there is a searcher here.
func (p *procWorkers) hasSearcher() bool { return p.searchers() > 0 }

// A lazyBool is a hint that is set far more often than it changes.
type lazyBool struct{ prim.Bool }

// set avoids the locked instruction if nothing changes.
func (b *lazyBool) set(v bool) {
	if b.Load() != v {
		b.Store(v)
	}
}

// unpark wakes the worker that parked last on p, counts it as a searcher in to, and
// reports whether there was one. If skipStale is set, it leaves those that are about to
// expire.
func (p *procWorkers) unpark(to *procWorkers, skipStale bool) bool {
	if n := p.numIdle(); n == 0 || skipStale && int64(n) <= p.stale.Load() {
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
func addCounts(a *procWorkers, toA int64, b *procWorkers, toB int64) {
	if a == b {
		toA += toB
	} else if b != nil {
		b.counts.Add(toB)
	}
	a.counts.Add(toA)
}

// A successorWake records when a worker on a P last woke its successor and entered a
// task. From it the successor can tell whether tasks have been short since. Any worker
// writes it without a lock, because a mix of two records is only a wrong guess.
type successorWake struct {
	at        prim.Int64   // the time plus 1, or 0 if there is no record
	done      prim.Uint64  // *completed at that time
	completed *prim.Uint64 // the P's count of completed tasks
}

func (l *successorWake) record(now time.Duration) {
	l.done.Store(l.completed.Load())
	l.at.Store(int64(now) + 1)
}

// clear drops the record and returns its time, or 0. A worker that runs dry or yields
// calls it, because any delay from then on is not the fault of a task.
func (l *successorWake) clear() (wokenAt int64) {
	wokenAt = l.at.Load()
	if wokenAt != 0 {
		l.at.Store(0)
	}
	return wokenAt
}

// wasSlow reports whether the P's tasks have been long since wokenAt, which is not 0.
func (l *successorWake) wasSlow(wokenAt int64, now time.Duration) bool {
	return reuse.IsLong(int64(l.completed.Load()-l.done.Load()), now-time.Duration(wokenAt))
}

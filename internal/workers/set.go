// Package workers counts a pool's worker goroutines, starts them, parks and wakes the idle
// ones, and retires those that have idled too long. It knows nothing of queues or limits,
// and the scheduler says when to call it.
package workers

import (
	"slices"
	_ "sync/atomic" // see package prim
	"time"

	"github.com/forage/forage/internal/prim"
)

// A Scheduler is what a Set needs from its pool.
type Scheduler interface {
	Work(*Proc)            // is the body of a worker, which starts as a searcher counted there
	Procs() []*Proc        // has one for each P that has used the pool
	InFlight() int64       // counts the tasks that have a permit, and never too few
	Expiry() time.Duration // is how long a worker may idle, or 0 for ever
	CheckDrained()         // is told that a goroutine has ended
}

// A Set is the workers of one pool.
//
// If no worker is idle, it starts one only while there are fewer workers than tasks in
// flight. Otherwise each queued task already has a worker that is between tasks. That
// keeps workers to the number that were needed at once, as far as a scan can count
// them.
//
// Parking and waking take only the lock of one Proc. So whoever must reach every idle
// worker (to close the set or stop the timer) writes its flag first, and then locks
// each Proc.
type Set struct {
	sched  Scheduler
	lent   *prim.Int64 // no fewer than the tasks in flight, and cheaper to read
	size   prim.Int64  // -1 if unlimited
	closed prim.Bool   // nobody may park; written under mu
	pauses prim.Cache[pause]
	_      prim.CacheLinePad

	live        prim.Int64 // goroutines that may yet run a task; written under mu
	exiting     prim.Int64 // goroutines that will not, and have not yet ended; each subtracts itself
	mayHaveIdle prim.Bool  // a scan may find an idle worker; set by each that parks, and cleared by Wake

	mu prim.Mutex
	expiry
}

// Init readies the set. lent must never be below the number of tasks in flight.
func (ws *Set) Init(sched Scheduler, lent *prim.Int64) { ws.sched, ws.lent = sched, lent }

// SetSize sets the number of workers beyond which none parks, or -1 for no bound.
func (ws *Set) SetSize(size int) { ws.size.Store(int64(size)) }

// Live returns the number of workers, idle ones included.
func (ws *Set) Live() int64 { return ws.live.Load() }

// Exiting reports whether a goroutine that will run no more tasks has yet to end.
func (ws *Set) Exiting() bool { return ws.exiting.Load() > 0 }

// Count counts the searchers and idle workers of all Ps.
func (ws *Set) Count() (searchers, idle int) {
	for _, p := range ws.sched.Procs() {
		searchers, idle = searchers+p.Searchers(), idle+p.NumIdle()
	}
	return searchers, idle
}

// surplus is how many workers there are beyond the size, which Tune has cut.
func (ws *Set) surplus() int64 {
	if size := ws.size.Load(); size > 0 {
		return max(ws.live.Load()-size, 0)
	}
	return 0
}

// Full reports, without a scan, that no task can need another worker.
func (ws *Set) Full() bool { return ws.live.Load() >= ws.lent.Load() }

// CanWake reports whether there may be a worker to be had.
func (ws *Set) CanWake() bool { return ws.mayHaveIdle.Load() || !ws.Full() }

// Wake wakes or starts a worker, counts it as a searcher in to, and reports true. It
// reports false if none is idle and no new one is needed.
func (ws *Set) Wake(to *Proc) bool {
	if to.unpark(to, true) {
		return true
	}
	for ws.mayHaveIdle.Load() {
		// Stale workers come last, or a trickle of tasks would keep one alive on every P.
		if ws.unparkAny(to, true) || to.unpark(to, false) || ws.unparkAny(to, false) {
			return true
		}
		if !ws.Full() {
			break
		}
		// Clear the flag so that later callers skip the scan. One of them may miss an idle
		// worker meanwhile, but then this loop wakes it, and it searches for both.
		ws.mayHaveIdle.Swap(false)
		if _, idle := ws.Count(); idle > 0 {
			ws.mayHaveIdle.Swap(true)
		}
	}
	return !ws.Full() && ws.spawn(to)
}

// unparkAny wakes an idle worker of any P. It starts at random, or all callers would
// contend for the first P's.
func (ws *Set) unparkAny(to *Proc, skipStale bool) bool {
	procs := ws.sched.Procs()
	start := SomeIndex(len(procs))
	unpark := func(p *Proc) bool { return p.unpark(to, skipStale) }
	return slices.ContainsFunc(procs[start:], unpark) || slices.ContainsFunc(procs[:start], unpark)
}

// spawn starts a worker, if there are fewer than tasks.
func (ws *Set) spawn(to *Proc) bool {
	needed := func() bool { return ws.live.Load() < ws.sched.InFlight() }
	if !needed() {
		return false
	}
	ws.mu.Lock()
	started := needed()
	if started {
		to.StartSearching()
		ws.live.Add(1)
	}
	ws.mu.Unlock()
	if started {
		prim.Go(func() { ws.sched.Work(to) })
	}
	return started
}

// AddIdle puts the caller on at's idle list, and stops counting it as a searcher in
// from, unless that is nil. The caller must then Park on s. If the pool is closed or
// has too many workers, AddIdle retires the caller instead and reports false.
func (ws *Set) AddIdle(s *Idle, at, from *Proc) bool {
	for at.mu.Lock(); ws.closed.Load() || ws.surplus() > 0; at.mu.Lock() {
		at.mu.Unlock()
		if ws.retire(ws.closed.Load()) {
			if from != nil {
				from.StopSearching()
			}
			return false
		}
	}
	at.idle = append(at.idle, s)
	addCounts(at, oneIdle, from, -oneSearcher)
	at.mu.Unlock()
	if from != nil {
		from.endPauses()
	}
	ws.noteIdle()
	return true
}

// noteIdle must be called after a worker has become idle.
func (ws *Set) noteIdle() {
	if !ws.mayHaveIdle.Load() {
		ws.mayHaveIdle.Swap(true)
	}
	ws.keepArmed()
}

// Retire counts the calling worker as exiting.
func (ws *Set) Retire() { ws.retire(true) }

// retire is Retire, and reports true. Unless must is set, it retires the caller only if
// there are more workers than the size.
func (ws *Set) retire(must bool) bool {
	ws.mu.Lock()
	must = must || ws.surplus() > 0
	if must {
		ws.markExiting(1)
	}
	ws.mu.Unlock()
	return must
}

// Exited is the last call of each of the pool's goroutines.
func (ws *Set) Exited() {
	ws.exiting.Add(-1)
	ws.sched.CheckDrained()
}

// Close makes the idle workers exit, and the others once they run out of tasks.
func (ws *Set) Close() {
	ws.mu.Lock()
	ws.closed.Swap(true)
	ws.disarm()
	ws.unlockAndStop(ws.removeIdle(func(p *Proc) int {
		p.listStandby()
		return len(p.idle)
	}))
}

// Reopen undoes Close.
func (ws *Set) Reopen() {
	ws.mu.Lock()
	ws.closed.Store(false)
	ws.mu.Unlock()
}

// AllRetired reports whether a pool that has no task left has no worker either.
func (ws *Set) AllRetired() bool {
	// A spawn that holds the lock may be about to start one.
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.live.Load() == 0
}

// The caller of the methods below holds mu.

// markExiting moves n workers from live to exiting.
func (ws *Set) markExiting(n int64) {
	ws.exiting.Add(n) // first, so that a drain check never finds both at 0
	ws.live.Add(-n)
}

// removeIdle removes from each P the count(p) workers that have idled there longest. It
// calls count under p.mu. The caller must pass them to unlockAndStop.
func (ws *Set) removeIdle(count func(p *Proc) int) (gone []*Idle) {
	for _, p := range ws.sched.Procs() {
		p.mu.Lock()
		if n := count(p); n > 0 {
			gone = append(gone, p.idle[:n]...)
			p.idle = append([]*Idle(nil), p.idle[n:]...)
			p.stale.Store(0)
			// Lower live first, or Wake could find no idle worker and yet decline to start one.
			ws.markExiting(int64(n))
			p.counts.Add(int64(-n) * oneIdle)
		}
		p.mu.Unlock()
	}
	return gone
}

func (ws *Set) unlockAndStop(gone []*Idle) {
	ws.mu.Unlock()
	for _, s := range gone {
		s.searchAt = nil
		s.Unpark()
	}
}

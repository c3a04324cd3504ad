package forage

// Waking and parking workers
//
// The searcher rule: while a task is queued, one worker is awake and outside any
// task. A searcher that finds a task, which may block, first sees to it that there
// is a successor if more are queued. So blocking tasks raise one worker after
// another, while short ones flow through a worker or two and the successor just
// waits in the run queue of the Go scheduler, at no cost.
//
// Queueing and ceasing to search mirror each other:
//
//	whoever queues or moves tasks   a worker that stops searching, parks or exits
//	1. publish them                 1. change the count of searchers or sleepers
//	2. load the count of searchers  2. if no searcher is left, load every queue
//	3. if it is 0, wake             3. if one holds a task, wake
//
// Each writes before it reads, so one of them sees the other. A worker that goes
// from one task to the next only makes the queues shorter, and need do nothing.
//
// Wake starts no worker if there are as many as tasks in flight, and none asleep:
// then each queued task has a worker that is between tasks, and will either take
// a task or come to the right-hand list. That keeps workers to the number that
// were needed at once. With a backlog, the size is a second bound.
//
// One searcher is enough for progress, but not for latency: if the kernel takes its
// thread away, tasks pile up for a time slice. So a submitter that sees its deque
// grow wakes a second one, which the runtime queues on the submitter's own P.

import (
	"github.com/forage/forage/internal/prim"
)

// The two halves of idleList.counts.
const (
	oneSearcher = 1
	oneSleeper  = 1 << 32
)

// An idleList counts a pool's workers and keeps the parked ones.
type idleList struct {
	counts prim.Int64 // searchers, written by any worker, and sleepers, written under mu

	workers prim.Int64 // goroutines that may yet run a task; written under mu
	leaving prim.Int64 // goroutines that will not, and have not yet ended

	mu       prim.Mutex
	sleepers []*sleeper  // the most recent last
	stale    int         // sleepers[:stale] have not woken since timer was set
	timer    *prim.Timer // calls expire; set only while there were sleepers
	armed    bool        // the timer is set, or expire is on its way
	missed   bool        // Release came too late to stop it, and counted it as leaving
}

// A sleeper is the part of a worker that others can reach.
type sleeper struct {
	prim.Parker
	dismissed bool // written before Unpark: exit instead of searching
}

func (l *idleList) searchers() uint32 { return uint32(l.counts.Load()) }

// notify follows every step that makes a task visible in a queue.
func (c *core[T]) notify() {
	if c.idle.searchers() == 0 {
		c.wake(1)
	}
}

// recheck follows every step that may leave the pool without a searcher.
func (c *core[T]) recheck() {
	if c.mayWake(1) && c.anyQueued() {
		c.wake(1)
	}
}

// mayWake reports whether there are fewer than want searchers, and perhaps a
// worker to be had.
func (c *core[T]) mayWake(want uint32) bool {
	counts := c.idle.counts.Load()
	return uint32(counts) < want &&
		(counts >= oneSleeper || c.idle.workers.Load() < c.startable(c.lent.Load()))
}

// wake adds a searcher, unless there are want already or the tasks have workers.
// It reports whether it did.
func (c *core[T]) wake(want uint32) bool {
	if !c.mayWake(want) {
		return false
	}
	l := &c.idle
	l.mu.Lock()
	switch n := len(l.sleepers); {
	case l.searchers() >= want:
		l.mu.Unlock()
		return false
	case n > 0:
		s := take(&l.sleepers[n-1])
		l.sleepers, l.stale = l.sleepers[:n-1], min(l.stale, n-1)
		l.counts.Add(oneSearcher - oneSleeper)
		l.mu.Unlock()
		s.Unpark()
	case l.workers.Load() < c.startable(c.inFlight()):
		l.counts.Add(oneSearcher)
		l.workers.Add(1)
		l.mu.Unlock()
		prim.Go(c.start)
	default:
		l.mu.Unlock()
		return false
	}
	return true
}

// startable is how many of n tasks in flight may run at once.
func (c *core[T]) startable(n int64) int64 {
	if c.backlog > 0 {
		return min(n, c.size.Load())
	}
	return n
}

// surplus is how many workers the pool has beyond its size, which Tune has cut.
func (c *core[T]) surplus() int64 {
	if size := c.size.Load(); size > 0 {
		return max(c.idle.workers.Load()-size, 0)
	}
	return 0
}

// park sleeps until w is made a searcher, or reports false if w is to exit.
func (c *core[T]) park(w *worker) bool {
	if w.sleeper == nil {
		w.sleeper = &sleeper{Parker: prim.NewParker()}
	}
	l := &c.idle
	var change int64
	if w.searching {
		change = -oneSearcher
	}
	l.mu.Lock()
	stay := !c.closed.Load() && c.surplus() == 0
	if stay {
		l.sleepers = append(l.sleepers, w.sleeper)
		change += oneSleeper
		c.arm()
	} else {
		c.resign(1)
	}
	l.counts.Add(change)
	l.mu.Unlock()
	c.recheck() // This may well wake w itself.
	if stay {
		w.sleeper.Park()
	}
	w.searching = stay && !w.sleeper.dismissed
	return w.searching
}

// resign turns n workers into goroutines that are leaving. The caller holds
// idle.mu.
func (c *core[T]) resign(n int64) {
	c.idle.leaving.Add(n) // first, so that a watcher never finds both at 0
	c.idle.workers.Add(-n)
	c.markCrowded()
}

// markCrowded updates crowded. The caller holds idle.mu.
func (c *core[T]) markCrowded() {
	if c.backlog > 0 {
		c.crowded.Store(c.surplus() > 0)
	}
}

// dismiss makes the n longest sleepers exit, and unlocks idle.mu.
func (c *core[T]) dismiss(n int) {
	l := &c.idle
	gone := l.sleepers[:n]
	if n > 0 {
		l.sleepers, l.stale = append([]*sleeper(nil), l.sleepers[n:]...), max(l.stale-n, 0)
		// Workers first: wake must not find no sleeper and yet enough workers.
		c.resign(int64(n))
		l.counts.Add(int64(-n) * oneSleeper)
	}
	l.mu.Unlock()
	for _, s := range gone {
		s.dismissed = true
		s.Unpark()
	}
}

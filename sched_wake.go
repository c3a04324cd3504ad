package forage

// When to wake a worker
//
// The Searcher invariant says that while a task is queued, some worker is awake and
// outside any task. Any task may block, so a searcher that finds one first wakes a
// successor if more are queued. Blocking tasks thus start one worker after another.
// Short ones flow through a worker or two, while the successor waits in the runtime's
// run queue at no cost.
//
// Queueing a task and ceasing to search mirror each other:
//
//	whoever queues or moves tasks   a worker that stops searching, parks or exits
//	1. publish them                 1. change its P's count of searchers
//	2. load this P's searchers      2. unless it sees a searcher, load every queue
//	3. if there is none, wake one   3. if one holds a task, wake a worker
//
// Each writes before it reads, so one of them sees the other. A searcher of any P will
// do, because it has yet to take the steps on the right. If the worker set declines to
// wake one, then each queued task has a worker that has yet to take them. A worker that
// goes from one task to the next only shortens the queues, and need do nothing.
//
// A deque on which a thief is at work can be robbed by nobody else, and the kernel may have
// stopped that thief. So the steps on the right pass over such a deque, and the thief takes
// them itself if it leaves tasks behind.
//
// The invariant gives progress but not speed, because it starts workers in a chain. So
// a pool relies on it alone only while its tasks are known to be short, and otherwise
// wakes a worker for each task. Package reuse has the reasons. The knowledge is kept in
// scheduler.shortTasks:
//
//   - A tick renews or clears it; see ticker.classify.
//   - A submitter that wakes a P's first searcher sets NeedsRecheck, because the pool
//     may have been idle. The next submitter there reads the clock to see whether the
//     knowledge has expired.
//   - A successor clears it if hardly a task has ended since the successor was woken.

import (
	"runtime"
	"slices"

	"github.com/forage/forage/internal/reuse"
	"github.com/forage/forage/internal/workers"
)

// knownShort reports whether a submitter may take tasks to be short without reading the
// clock. That costs more than a short task, so it is done only after NeedsRecheck is
// set.
func (s *scheduler[T]) knownShort(at *workers.Proc) bool {
	return !at.NeedsRecheck.Load() && !s.shortTasks.Unknown()
}

// tasksQueued must be called after queueing n new tasks.
func (s *scheduler[T]) tasksQueued(at *workers.Proc, n int) {
	if !at.HasSearcher() && s.wakeFirst(at) {
		at.WasFull.Set(false)
		at.Overtaken.Set(false)
		at.NeedsRecheck.Set(true)
		n--
	}
	if n == 0 || s.knownShort(at) {
		return
	}
	if s.shortTasks.Known(&s.clock) {
		at.NeedsRecheck.Set(false)
	} else {
		s.wakeFor(at, n)
	}
}

// wakeFirst wakes a searcher for a P that has none, and reports whether it did.
//
// If every worker is awake and no more are needed, that fails after scanning all Ps, and
// would do so for every task. So the P then notes another that has a searcher, and relies
// on it until it has none or a worker parks here.
func (s *scheduler[T]) wakeFirst(at *workers.Proc) bool {
	if other := at.ReliesOn.Load(); other != nil {
		if other.HasSearcher() && at.NumIdle() == 0 {
			return false
		}
		at.ReliesOn.Store(nil)
	}
	if s.workers.Wake(at) {
		return true
	}
	if !s.workers.Full() {
		all := s.Procs()
		if i := slices.IndexFunc(all, (*workers.Proc).HasSearcher); i >= 0 {
			at.ReliesOn.Store(all[i])
		}
	}
	return false
}

// tasksMoved must be called after moving tasks from one queue to another, because a
// searcher may have missed them in both.
func (s *scheduler[T]) tasksMoved() {
	if at := s.procs.here(); !at.HasSearcher() {
		s.workers.Wake(at)
	}
}

// recheckAt must be called after every step that may leave the pool without a searcher.
func (s *scheduler[T]) recheckAt(at *workers.Proc) {
	if !at.HasSearcher() && s.workers.CanWake() && s.needsSearcher() {
		s.workers.Wake(at)
	}
}

// beforeTask must be called before running a task that a worker had to look for. The
// worker is on the P of at, and has been counted as a searcher in from, unless that is
// nil. If more is set, it has seen other tasks or moved them. One of the two is the case.
func (s *scheduler[T]) beforeTask(at, from *workers.Proc, more bool) {
	var wokenAt int64
	if from != nil {
		wokenAt = from.LastWake.Clear()
		from.StopSearching()
	}
	if !at.HasSearcher() && s.workers.CanWake() && (more || s.needsSearcher()) {
		s.wakeSuccessor(at, from, wokenAt)
	}
}

// wakeSuccessor wakes one successor if tasks are short, or else a worker for every
// queued task. A caller that was itself a successor passes the time at which it was
// woken, as recorded in from.
func (s *scheduler[T]) wakeSuccessor(at, from *workers.Proc, wokenAt int64) {
	if s.queued(2) < 2 {
		s.workers.Wake(at) // One task needs one worker however long it is, so skip the clock.
		return
	}
	if !s.shortTasks.Unknown() {
		now := s.clock.Now()
		if wokenAt == 0 || !from.LastWake.WasSlow(wokenAt, now) {
			at.LastWake.Record(now)
			s.workers.Wake(at)
			return
		}
		s.shortTasks.Clear()
	}
	s.wakeFor(at, min(s.queued(reuse.MaxWakeBatch)+1, reuse.MaxWakeBatch))
}

// wakeFor adds a searcher for each of n tasks that has no worker. It stops once many are
// waiting to run, because the last of those will know better whether more are needed.
func (s *scheduler[T]) wakeFor(at *workers.Proc, n int) {
	if s.settings.LockedThreads {
		searchers, _ := s.workers.Count()
		n = min(n, runtime.GOMAXPROCS(0)-searchers)
	}
	most := maxPendingWakes
	if at.WasFull.Load() {
		most = maxPendingWakesWhenFull
	}
	n = min(n, most-at.Searchers())
	for ; n > 0 && s.workers.Wake(at); n-- {
	}
}

// needsSearcher reports whether a task is queued that no searcher is sure to find.
func (s *scheduler[T]) needsSearcher() bool {
	return s.shared.any() || s.gate.Ready() > 0 || s.procs.needsSearcher()
}

// queued counts the tasks that await a worker, but may stop once it has enough.
func (s *scheduler[T]) queued(enough int) int {
	return s.shared.len() + s.gate.Ready() + s.procs.queued(enough)
}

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
//	1. publish them                 1. change procWorkers.counts
//	2. load this P's searchers      2. unless it sees a searcher, load every queue
//	3. if there is none, wake one   3. if one holds a task, wake a worker
//
// Each writes before it reads, so one of them sees the other. A searcher of any P will
// do, because it has yet to take the steps on the right. If the workerSet declines to
// wake one, then each queued task has a worker that has yet to take them. A worker that
// goes from one task to the next only shortens the queues, and need do nothing.
//
// The invariant gives progress but not speed, because it starts workers in a chain. So
// a pool relies on it alone only while its tasks are known to be short, and otherwise
// wakes a worker for each task. Package reuse has the reasons. The knowledge is kept in
// scheduler.shortTasks:
//
//   - A tick renews or clears it; see ticker.classify.
//   - A submitter that wakes a P's first searcher sets needsRecheck, because the pool
//     may have been idle. The next submitter there reads the clock to see whether the
//     knowledge has expired.
//   - A successor clears it if hardly a task has ended since the successor was woken.

import (
	"runtime"
	"slices"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
)

// A waker decides when to wake workers, and how many, from the state of the queues.
type waker[T any] struct {
	refusals prim.Uint64 // Submits refused while workers were waiting for a CPU; any submitter adds
	refused  prim.Int64  // when the last retryRun of them began; written by the same
	_        cacheLinePad

	workers    *workerSet
	shortTasks *reuse.ShortTasks
	procs      *procs[T]
	shared     *sharedQueues[T]
	clock      *prim.Clock
}

// knownShort reports whether a submitter may take tasks to be short without reading the
// clock. That costs more than a short task, so it is done only after needsRecheck is
// set.
func (k *waker[T]) knownShort(at *procWorkers) bool {
	return !at.needsRecheck.Load() && !k.shortTasks.Unknown()
}

// tasksQueued must be called after queueing n new tasks.
func (k *waker[T]) tasksQueued(at *procWorkers, n int) {
	if !at.hasSearcher() && k.wakeFirst(at) {
		at.refilling.set(false)
		at.overtaken.set(false)
		at.needsRecheck.set(true)
		n--
	}
	if n == 0 || k.knownShort(at) {
		return
	}
	if k.shortTasks.Known(k.clock) {
		at.needsRecheck.set(false)
	} else {
		k.wakeFor(at, n)
	}
}

// wakeFirst wakes a searcher for a P that has none, and reports whether it did.
//
// If every worker is awake and no more are needed, that fails after scanning all Ps, and
// would do so for every task. So the P then notes another that has a searcher, and relies
// on it until it has none or a worker parks here.
func (k *waker[T]) wakeFirst(at *procWorkers) bool {
	if other := at.reliesOn.Load(); other != nil {
		if other.hasSearcher() && at.numIdle() == 0 {
			return false
		}
		at.reliesOn.Store(nil)
	}
	if k.workers.wake(at) {
		return true
	}
	if !k.workers.full() {
		all := k.workers.sched.perProc()
		if i := slices.IndexFunc(all, (*procWorkers).hasSearcher); i >= 0 {
			at.reliesOn.Store(all[i])
		}
	}
	return false
}

// tasksMoved must be called after moving tasks from one queue to another, because a
// searcher may have missed them in both.
func (k *waker[T]) tasksMoved() {
	if at := k.procs.here(); !at.hasSearcher() {
		k.workers.wake(at)
	}
}

// recheck must be called after every step that may leave the pool without a searcher.
func (k *waker[T]) recheck() { k.recheckAt(k.procs.here()) }

func (k *waker[T]) recheckAt(at *procWorkers) {
	if !at.hasSearcher() && k.workers.canWake() && k.needsSearcher() {
		k.workers.wake(at)
	}
}

// beforeTask must be called before running a task that a worker had to look for. The
// worker is on the P of at, and has been counted as a searcher in from, unless that is
// nil. If more is set, it has seen other tasks or moved them.
func (k *waker[T]) beforeTask(at, from *procWorkers, more bool) {
	var wokenAt int64
	if from != nil {
		wokenAt = from.lastWake.clear()
		from.stopSearching()
	}
	if (more || from != nil) && !at.hasSearcher() && k.workers.canWake() && (more || k.needsSearcher()) {
		k.wakeSuccessor(at, from, wokenAt)
	}
}

// wakeSuccessor wakes one successor if tasks are short, or else a worker for every
// queued task. A caller that was itself a successor passes the time at which it was
// woken, as recorded in from.
func (k *waker[T]) wakeSuccessor(at, from *procWorkers, wokenAt int64) {
	if k.shared.len()+k.procs.queued(2) < 2 {
		k.workers.wake(at) // One task needs one worker however long it is, so skip the clock (narrow).
		return
	}
	if !k.shortTasks.Unknown() {
		now := k.clock.Now()
		if wokenAt == 0 || !from.lastWake.wasSlow(wokenAt, now) {
			at.lastWake.record(now)
			k.workers.wake(at)
			return
		}
		k.shortTasks.Clear()
	}
	k.wakeFor(at, min(k.shared.len()+k.procs.queued(reuse.MaxWakeBatch)+1, reuse.MaxWakeBatch))
}

// wakeFor adds a searcher for each of n tasks that has no worker. It stops once many
// are waiting to run, because the last of those will know better whether more are
// needed.
func (k *waker[T]) wakeFor(at *procWorkers, n int) {
	if k.procs.settings.LockedThreads {
		searchers, _ := k.workers.count()
		n = min(n, runtime.GOMAXPROCS(0)-searchers)
	}
	most := maxPendingWakes
	if at.refilling.Load() {
		most = maxPendingWakesWhenFull
	}
	n = min(n, most-int(at.searchers()))
	for ; n > 0 && k.workers.wake(at); n-- {
	}
}

// isRetryLoop counts a refused Submit. It reports whether the caller seems to retry in
// a loop, on a CPU that the workers need in order to make room.
func (k *waker[T]) isRetryLoop() bool {
	if !k.procs.here().hasSearcher() || k.refusals.Add(1)%retryRun != 0 {
		return false
	}
	now := int64(k.clock.Now())
	return now-k.refused.Swap(now) < int64(retryRun*retryGap)
}

func (k *waker[T]) anyQueued() bool     { return k.shared.any() || k.procs.queued(1) > 0 }
func (k *waker[T]) needsSearcher() bool { return k.shared.any() || k.procs.needsSearcher() }

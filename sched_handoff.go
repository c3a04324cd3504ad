package forage

// When a worker gives up its P
//
// A worker that went from task to task would hold up the goroutines that it has woken,
// and every timer of its P. runtime.Gosched is no remedy: it goes to the global queue,
// and beside busy goroutines the way back takes a whole time slice.
//
// So a worker gives its P only to goroutines that are waiting for that P:
//
//   - To the blocked submitters that it has admitted, before the queue runs out. It
//     leaves their tasks where other Ps can steal them, and sleeps until they have run;
//     see package handoff. So there is always a task for whichever worker ends next,
//     with no more workers than slots.
//   - To searchers that have been overtaken, after each task; see searcherGoesFirst.
//   - To the rest of the P's run queue, when its turn is over. It parks if other
//     searchers wait there, or else sleeps for any submitters that it has woken, or
//     else goes to the back of that queue.
//
// None of this bears on the Searcher invariant. A worker that sleeps for submitters or
// yields counts as a searcher meanwhile, and one that parks takes the usual steps.

import (
	"time"

	"github.com/forage/forage/internal/handoff"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/workers"
)

// A workerWait is why a worker gives up its P although tasks may be queued.
type workerWait uint8

const (
	forNothing    workerWait = iota
	forSubmitters            // it is to sleep until those that it has woken have run
	forTask                  // it is to park, because other searchers are waiting to run
	onStandby                // it is to park as the standby of its P; see sched_standby.go
)

// nextOrGiveWay is next for a worker that has submitters to admit, or may have to let
// others go first. The caller has pinned p, and nextOrGiveWay unpins it.
func (w *worker[T]) nextOrGiveWay(p *proc[T]) (task T, ok bool) {
	s := w.sched
	// KeepSlots wakes blocked submitters with no hand-off, which a contended P cannot afford.
	if s.line.BacklogInUse() && !(p.workers.Contended.Load() && s.line.Waiting() > 0) {
		if task, ok = w.keepSlots(p, s.line); ok {
			return task, true
		}
		p = s.procs.pin()
	}
	p.left--
	p.finish()
	p.unpin()
	w.ended, w.at = 0, &p.workers
	if s.gate.Wanted() {
		w.admitWaiters(p)
	}
	if w.wait = w.chooseWait(p, false); w.wait != forNothing {
		return task, false
	}
	p = s.procs.pin()
	task, ok = p.pop(false, false)
	p.unpin()
	if ok {
		w.at = &p.workers
		w.found(false)
	}
	return task, ok
}

// chooseWait decides whether the worker stops before its next task on p.
//
// One searcher is not enough to take over at the end of a turn. It would wake this worker
// as its successor, and the two would keep the P to themselves through the runnext slot.
// So would the worker and a submitter, if it slept for that one where it could park.
func (w *worker[T]) chooseWait(p *proc[T], turnOver bool) workerWait {
	switch {
	case w.submitterGoesFirst(p):
		return forSubmitters
	case turnOver && p.workers.Searchers() > 1, w.searcherGoesFirst(&p.workers):
		return forTask
	case turnOver && w.woken.Len() > 0:
		return forSubmitters
	}
	return forNothing
}

// admitWaiters gives the slot that the worker has freed on p to those who wait for it. It
// wakes no worker for the first task that is admitted, since this one is about to look.
// But another task may have been counting on this worker, so it sets mustRecheck.
func (w *worker[T]) admitWaiters(p *proc[T]) {
	s := w.sched
	if s.settings.LockedThreads { // With those, sleeping costs more than it gains.
		s.gate.Serve(p.rank)
		return
	}
	h := s.gate.ServeWorker(p.rank)
	task, ok := h.Task()
	w.mustRecheck = ok || h.Ready
	if ok {
		if here, _ := s.pushLocal(false, task); here == nil {
			s.EnqueueShared(task)
		}
	}
	if !h.HasSubmitter() {
		return
	}
	p.workers.WasFull.Set(true)
	if w.woken == nil {
		w.woken = &handoff.Woken{Parker: prim.NewParker()}
	}
	h.Wake(w.woken)
}

// submitterGoesFirst reports whether a woken submitter is waiting for p's P, and should
// have it now. It should once no other submitter is blocked, the shared queues and
// the backlog are empty, and this deque is down to one task for each P, provided that a task is in flight
// elsewhere. Otherwise no other worker can run out of tasks meanwhile.
//
// Admitting several submitters in a row saves goroutine switches, but each pushes the
// one before from runnext to the back of the run queue. The runtime counts the
// goroutines that it takes from there, and after 61 gives the P to one from the global
// queue. Where that has lately cost a time slice, every submitter goes first, so that
// the P is handed on only through runnext, which the runtime does not count.
func (w *worker[T]) submitterGoesFirst(p *proc[T]) bool {
	s := w.sched
	switch {
	case w.woken.Len() == 0:
		return false
	case s.line.Waiting() > 0:
		return p.workers.Contended.Load()
	case s.shared.any(), s.line.BacklogInUse():
		return false
	}
	here := p.load()
	return here.len() <= s.procs.Len() && s.gate.Lent().Load() > int64(here.len())+here.permits()
}

// searcherGoesFirst reports whether the worker should park, and leave the next task to the
// searcher that was woken for it.
//
// A worker that runs those tasks itself finds the queue empty while their searchers are
// still in the run queue, and wakes the caller, who wakes that worker again. The two then
// keep the P through runnext for a time slice, and other callers wait as long. Once that
// has been seen, each task that is not known to be short gets its own worker.
func (w *worker[T]) searcherGoesFirst(at *workers.Proc) bool {
	return w.sched.shortTasks.Unknown() && at.Overtaken.Load() && at.HasSearcher() &&
		!at.Contended.Load() && w.woken.Len() == 0
}

// A contention remembers whether a P has lately been lost for a time slice while work
// was waiting. Only the proc's owner writes it.
type contention struct {
	lastBusyTick time.Duration // the time of the last tick, if work has been waiting since; else 0
	until        time.Duration
}

// update is called at each tick, and reports whether the P counts as contended.
func (c *contention) update(now time.Duration, busy bool) bool {
	if c.lastBusyTick != 0 && now-c.lastBusyTick >= lostSlice {
		c.until = now + contentionMemory
	}
	c.lastBusyTick = 0
	if busy {
		c.lastBusyTick = now
	}
	return now < c.until
}

// workWaits reports whether a long gap after this tick would be lost time and not idle
// time: several submitters are waiting, or a backlog or the shared queues hold tasks.
func (w *worker[T]) workWaits() bool {
	l := w.sched.line
	return int64(l.Waiting())+w.woken.Len() > 1 || l.BacklogInUse() || w.sched.shared.any()
}

// awaitSubmitters sleeps until the submitters that the worker has woken have run.
func (w *worker[T]) awaitSubmitters() {
	w.endTurn()
	w.woken.Wait()
}

// turnIsOver reports, at a tick, whether the worker should let others have its P. A
// turn is counted from the worker's first tick, which saves reading the clock whenever
// it wakes. Where many searchers wait for the P the turn ends at that first tick, so
// that they get through the run queue as quickly as a goroutine for each task would.
// On a contended P turns are long, because each brings the next lost time slice nearer.
func (w *worker[T]) turnIsOver(now time.Duration) bool {
	contended := w.at.Contended.Load()
	switch {
	case w.turnEnds != 0:
	case contended:
		w.turnEnds = now + contendedTurnLength
	case w.sched.line.BacklogInUse() || w.sched.settings.LockedThreads:
		w.turnEnds = now + longTurnLength
	default:
		w.turnEnds = now + turnLength
	}
	return now >= w.turnEnds || !contended && w.at.Searchers() > enoughSearchers
}

// yieldIfDue lets the rest of the P's run queue go first, unless a caller of this has
// done so within longTurnLength. It is for callers that do a pool's work themselves:
// they never block, and would otherwise keep the P for a time slice.
func (s *scheduler[T]) yieldIfDue() {
	now := s.clock.Now()
	p := s.procs.pin()
	due := now-p.callerYielded >= longTurnLength
	if due {
		p.callerYielded = now
	}
	p.unpin()
	if due {
		prim.YieldLocal(new(prim.Parker))
	}
}

// yield puts the worker at the back of its P's run queue.
func (w *worker[T]) yield() {
	w.endTurn()
	prim.YieldLocal(w.parker())
	w.at = w.sched.procs.here()
}

// endTurn is for a worker that is about to let others have its P. Until it has
// the P again it counts as a searcher, or else each turn could start another worker.
func (w *worker[T]) endTurn() {
	if w.searching == nil {
		w.searching = w.at
		w.at.StartSearching()
	}
	w.at.LastWake.Clear()
	w.turnEnds = 0
}

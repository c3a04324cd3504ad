package forage

import (
	"runtime/debug"
	"runtime/pprof"
	"time"

	"github.com/forage/forage/internal/adaptive"
	"github.com/forage/forage/internal/handoff"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/timing"
)

// A worker is the private state of a goroutine that runs tasks.
type worker[T any] struct {
	sched     *scheduler[T]
	idle      *idleWorker  // made when it first parks
	searching *procWorkers // where it is counted as a searcher, or nil
	at        *procWorkers // the P from which it last looked for a task

	turnEnds time.Duration  // when it must let others have the P; 0 until its first tick
	woken    *handoff.Woken // made when it first admits a submitter
	wait     workerWait     // what it is to wait for before it looks for a task again

	timer    timing.Timer
	wrapped  *wrappedTask  // the running task, if it is wrapped
	adaptive adaptive.Task // the same, for the adaptive limits above it
	ended    time.Duration // when the last task ended, if that can serve as the next one's start; else 0
}

// work is the body of a worker's goroutine, which starts as a searcher counted in at.
func (s *scheduler[T]) work(at *procWorkers) {
	defer s.workers.exited()
	if enter := s.settings.Enter; enter != nil {
		defer enter()()
	}
	if s.opts.name != "" || s.opts.callerLabels || s.labeledSubs.Load() {
		pprof.SetGoroutineLabels(s.labels)
	}
	w, retired := worker[T]{sched: s, searching: at, at: at}, false
	defer func() {
		if !retired {
			w.exitAbnormally(recover())
		}
	}()
	for task, ok := w.find(); ok; {
		if s.workers.oversized.Load() && w.retireIfOversized(task) {
			break
		}
		if !s.mayBeWrapped.Load() {
			s.fn(task)
			task, ok = w.next()
		} else {
			task, ok, retired = w.runAndNext(task)
			if retired {
				return
			}
		}
		if !ok {
			task, ok = w.find()
		}
	}
	retired = true
}

// next frees the slot of the task that has just returned, and takes another if
// one is at hand and nobody else is to have the P first. If it takes none, the caller
// must call find.
func (w *worker[T]) next() (task T, ok bool) {
	s := w.sched
	id := prim.Pin()
	p := s.procs.own(id)
	if p == nil {
		p = s.procs.add(id)
	}
	p.left--
	if p.left <= 0 {
		return w.tick(p)
	}
	if w.woken.Len() > 0 || s.gate.wanted.Load() || w.searcherGoesFirst(&p.workers) {
		return w.nextOrGiveWay(p)
	}
	task, ok = p.pop(true, false)
	p.unpin()
	if s.gate.wanted.Load() { // A submitter has blocked since the check above.
		w.ended = 0
		s.gate.serveFrom(p)
	}
	return task, ok
}

// tick is next for the last task of an interval. It reads the clock, measures the
// tasks, serves starving submitters and lets other goroutines have the P. The caller
// has pinned p, and tick unpins it.
func (w *worker[T]) tick(p *proc[T]) (task T, ok bool) {
	s := w.sched
	p.finish()
	w.ended, w.at = 0, &p.workers
	now := s.clock.Now()
	length := p.classify(now)
	p.endInterval(now)
	p.workers.contended.set(p.contention.update(now, w.workWaits(p)))
	p.unpin()

	switch length {
	case shortLength:
		s.shortTasks.Renew(now)
	case longLength:
		s.shortTasks.Clear()
	}
	queued := (s.gate.wanted.Load() || s.gate.starving(now)) && w.admitWaiters(p)
	over := w.turnIsOver(now)
	if w.wait = w.chooseWait(p, over); w.wait != forNothing {
		return task, false
	}
	if over && s.waker.anyQueued() {
		w.yield()
	}
	task, n, _ := w.search()
	if n > 0 {
		w.found(n > 1)
	}
	if queued {
		s.waker.recheckAt(w.at)
	}
	return task, n > 0
}

// retireIfOversized retires the worker and puts task back, if the pool has too many
// workers to keep the limit. With a backlog, their number is what enforces the limit.
func (w *worker[T]) retireIfOversized(task T) bool {
	s := w.sched
	retired := s.workers.retire(false)
	if retired {
		s.shared.add(task)
		s.waker.tasksMoved()
	}
	return retired
}

// exitAbnormally cleans up after a task that panicked with value, or called Goexit if
// that is nil. It runs above the task's frames, and then the goroutine ends.
func (w *worker[T]) exitAbnormally(value any) {
	sched, opts := w.sched, w.sched.opts
	var s *subPool
	if e := w.wrapped; e != nil {
		s, opts = e.pool.sub, e.pool.line.opts
		s.addExecuting(-1)
		w.adaptive.End(e.pool.taskCtx)
	}
	w.timer.Stop()
	if value != nil {
		sched.counts.panicked.Add(1)
		s.countPanic()
	}
	sched.workers.retire(true)
	if s != nil {
		s.free()
		defer s.complete()
	}
	sched.finish()
	if e := w.wrapped; e != nil {
		e.pool.job.slotFreed()
	}
	s.checkDrained() // Reboot does not wait for the handler.
	sched.waker.recheck()

	switch {
	case value == nil:
	case opts.PanicHandler != nil:
		opts.PanicHandler(value)
	case opts.name != "":
		opts.logger().Printf("worker exits from panic: %v [pool %q]\n%s\n", value, opts.name, debug.Stack())
	default:
		opts.logger().Printf("worker exits from panic: %v\n%s\n", value, debug.Stack())
	}
}

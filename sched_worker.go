package forage

import (
	"runtime/debug"
	"runtime/pprof"
	"time"

	"github.com/forage/forage/internal/adaptive"
	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/handoff"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/timing"
	"github.com/forage/forage/internal/workers"
)

// A worker is the private state of a goroutine that runs tasks.
type worker[T any] struct {
	sched     *scheduler[T]
	mailbox   *mailbox[T]   // made when it first parks
	searching *workers.Proc // where it is counted as a searcher, or nil
	at        *workers.Proc // the P from which it last looked for a task

	justWoken bool // it has ended no task since it was parked

	// mustRecheck says that it may have left a task without a searcher, by admitting one, or
	// by stealing from a deque, which others pass over meanwhile. It must see to that before its
	// next task.
	mustRecheck bool

	turnEnds time.Duration  // when it must let others have the P; 0 until its first tick
	woken    *handoff.Woken // made when it first admits a submitter
	wait     workerWait     // what it is to wait for before it looks for a task again

	timer    timing.Timer
	wrapped  *wrappedTask  // the running task, if it is wrapped
	adaptive adaptive.Task // the same, for the adaptive limits above it
	ended    time.Duration // when the last task ended, if that can serve as the next one's start; else 0
}

// Work is the body of a worker's goroutine, which starts as a searcher counted in at.
func (s *scheduler[T]) Work(at *workers.Proc) {
	defer s.workers.Exited()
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
		if !s.mayBeWrapped.Load() {
			s.fn(task)
			task, ok = w.next()
		} else {
			task, ok = w.runAndNext(task)
		}
		switch {
		case ok:
		case w.wait == onStandby && w.standBy():
			// It parks in this frame, because the CPU mispredicts each return after a goroutine switch.
			w.mailbox.Park()
			task, ok = w.resume()
		default:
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
	if w.justWoken {
		if w.justWoken = false; s.isAlone(p) {
			p.finish()
			p.ranDry = true
			p.unpin()
			w.at, w.wait = &p.workers, onStandby
			if s.gate.Wanted() { // A submitter has blocked since isAlone looked.
				s.gate.Serve(p.rank)
			}
			return task, false
		}
	}
	if p.left <= 1 {
		return w.tick(p)
	}
	if w.woken.Len() > 0 || s.gate.Wanted() || w.searcherGoesFirst(&p.workers) {
		return w.nextOrGiveWay(p)
	}
	p.left--
	task, ok = p.pop(true, false)
	p.unpin()
	if s.gate.Wanted() { // A submitter has blocked since the check above.
		w.ended = 0
		s.gate.Serve(p.rank)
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
	p.workers.Contended.Set(p.contention.update(now, w.workWaits()))
	p.unpin()

	switch length {
	case shortLength:
		s.shortTasks.Renew(now)
	case longLength:
		s.shortTasks.Clear()
	}
	if s.gate.Wanted() || s.gate.Starving(now) {
		w.admitWaiters(p)
	}
	over := w.turnIsOver(now)
	if w.wait = w.chooseWait(p, over); w.wait != forNothing {
		return task, false
	}
	if over && s.queued(1) > 0 {
		w.yield()
	}
	task, n := w.search()
	if n > 0 {
		w.found(n > 1)
	}
	return task, n > 0
}

// keepSlots returns the next task of l's backlog, if that can simply have the slots of the
// one that has just returned. The caller has pinned p, and keepSlots unpins it.
func (w *worker[T]) keepSlots(p *proc[T], l *admit.Line[T]) (task T, ok bool) {
	ok = p.left > 1 && p.load().len() == 0
	if ok {
		p.left--
	}
	p.unpin()
	if !ok {
		return task, false
	}
	w.ended = 0
	return l.KeepSlots()
}

// exitAbnormally cleans up after a task that panicked with value, or called Goexit if
// that is nil. It runs above the task's frames, and then the goroutine ends.
func (w *worker[T]) exitAbnormally(value any) {
	s, l, opts := w.sched, w.sched.line, w.sched.opts
	var job *poolJob
	if e := w.wrapped; e != nil {
		l, opts, job = lineOf[T](e), e.pool.opts, e.pool.job
		w.adaptive.End(e.pool.taskCtx)
	}
	w.timer.Stop()
	if value != nil {
		l.CountPanic()
	}
	s.workers.Retire()
	l.Vacate()
	defer l.Exit()
	s.finish()
	job.slotFreed()
	l.CheckDrained()
	s.recheckAt(s.procs.here()) // A submitter may have counted this worker, and then not its task.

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

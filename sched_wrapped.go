package forage

import (
	"cmp"
	"runtime/pprof"
	"time"
	"unsafe"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/timing"
)

// A wrappedTask is a task with what a worker must do around it: free a sub-pool's
// slots, time it, or put on labels.
//
// It travels in a queue as if it were a func(), so that cells are no wider
// for it and a pool can hold both. A func value points to a closure, whose first
// word is the address of its code. A wrappedTask's first word is 0, which tells
// it from any closure; it is never called.
type wrappedTask struct {
	_          uintptr
	task       func()
	pool       *poolState
	labels     prim.Labels // its submitter's, under WithCallerLabels
	submission timing.Submission
}

// newWrappedTask wraps task, which runs the given code.
func (ps *poolState) newWrappedTask(task func(), code uintptr) *wrappedTask {
	e := &wrappedTask{task: task, pool: ps}
	if ps.opts.callerLabels {
		e.labels = prim.CurrentLabels()
	}
	if ps.timings != nil {
		e.submission = ps.timings.Stamp(code)
	}
	return e
}

// asFunc returns e as a value that can be queued, but not called.
func (e *wrappedTask) asFunc() func() { return *(*func())(unsafe.Pointer(&e)) }

// asWrappedTask undoes asFunc, or returns nil for an ordinary function. T must be
// func(), as it is in any scheduler whose tasks may be wrapped.
func asWrappedTask[T any](task T) *wrappedTask {
	if p := *(*unsafe.Pointer)(unsafe.Pointer(&task)); p != nil && *(*uintptr)(p) == 0 {
		return (*wrappedTask)(p)
	}
	return nil
}

// lineOf returns the line of e's pool. T must be func(), as for asWrappedTask.
func lineOf[T any](e *wrappedTask) *admit.Line[T] {
	return (*admit.Line[T])(unsafe.Pointer(e.pool.line))
}

// runAndNext runs a task that may be wrapped, and then is like next.
func (w *worker[T]) runAndNext(queued T) (task T, ok bool) {
	e := asWrappedTask(queued)
	if e == nil {
		w.runUnwrapped(queued)
		return w.next()
	}
	l := lineOf[T](e)
	w.ended = w.run(e)
	if !l.IsRoot() && l.BacklogInUse() {
		task, ok = w.keepSlots(w.sched.procs.pin(), l)
	}
	if ok {
		e.pool.job.slotFreed()
		return task, true
	}
	l.Vacate()
	task, ok = w.next()
	e.pool.job.slotFreed() // Accepted work may depend on this call, so next must not park.
	l.Exit()
	return task, ok
}

// run calls the task in e, and returns when it ended if it was timed.
func (w *worker[T]) run(e *wrappedTask) (ended time.Duration) {
	ps := e.pool
	callers := prim.HaveLabels && ps.opts.callerLabels
	switch {
	case callers && ps.opts.name != "":
		e.labels.SetWith(cmp.Or(ps.labels, w.sched.labels))
	case callers:
		e.labels.Set()
	case ps.labels != nil:
		pprof.SetGoroutineLabels(ps.labels)
	}
	if ps.timings != nil {
		w.timer.Start(ps.timings, e.submission, ps.name, w.ended)
	}
	w.wrapped = e
	w.adaptive.Start(ps.line.Adaptive(), 1)
	call(e.task)
	w.adaptive.End(ps.taskCtx)
	w.wrapped = nil
	ended = w.timer.Stop()
	if callers || ps.labels != nil {
		pprof.SetGoroutineLabels(w.sched.labels)
	}
	return ended
}

// runUnwrapped runs a task that is not wrapped.
func (w *worker[T]) runUnwrapped(task T) {
	if ps := w.sched.sampler; ps != nil {
		w.timer.Start(ps.timings, timing.Submission{Code: prim.CodeOf(task)}, nil, w.ended)
	}
	w.sched.fn(task)
	w.ended = w.timer.Stop()
}

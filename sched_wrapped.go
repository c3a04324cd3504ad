package forage

import (
	"runtime/pprof"
	"time"
	"unsafe"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/timing"
)

// A wrappedTask is a task with what a worker must do around it: free a sub-pool's
// slots, time it, or put on labels.
//
// It travels in a queue's slot as if it were a func(), so that slots are no wider
// for it and a pool can hold both. A func value points to a closure, whose first
// word is the address of its code. A wrappedTask's first word is 0, which tells
// it from any closure; it is never called.
type wrappedTask struct {
	_          uintptr
	task       func()
	pool       *poolState
	labels     prim.Labels    // its submitter's, under WithCallerLabels
	caller     *backlogWaiter // if set there is no task: a caller of Do is to replace the worker
	submission timing.Submission
}

// newWrappedTask wraps task, which runs the given code.
func (ps *poolState) newWrappedTask(task func(), code uintptr) *wrappedTask {
	e := &wrappedTask{task: task, pool: ps}
	if ps.line.opts.callerLabels {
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

// runAndNext runs a task that may be wrapped, and then is like next. If it reports gone,
// a caller of Do has replaced the worker, which must exit.
func (w *worker[T]) runAndNext(queued T) (task T, ok, gone bool) {
	e := asWrappedTask(queued)
	if e == nil {
		w.runUnwrapped(queued)
		task, ok = w.next()
		return task, ok, false
	}
	ps := e.pool
	var ended time.Duration
	if e.caller == nil {
		ended = w.run(e)
	} else if !prim.IsDone(e.caller.done) && !e.caller.decided.Swap(true) {
		w.sched.workers.exiting.Add(1)
		e.caller.Unpark()
		return task, false, true
	}
	if ps.sub != nil {
		ps.sub.free()
	}
	w.ended = ended
	task, ok = w.next()
	ps.job.slotFreed() // Accepted work may depend on this call, so next must not park.
	ps.sub.complete()
	return task, ok, false
}

// run calls the task in e, and returns when it ended if it was timed.
func (w *worker[T]) run(e *wrappedTask) (ended time.Duration) {
	ps := e.pool
	callers := prim.HaveLabels && ps.line.opts.callerLabels
	if callers {
		e.labels.Set()
	} else if ps.labels != nil {
		pprof.SetGoroutineLabels(ps.labels)
	}
	if ps.timings != nil {
		w.timer.Start(ps.timings, e.submission, ps.name, w.ended)
	}
	w.wrapped = e
	ps.sub.addExecuting(1)
	w.adaptive.Start(ps.line.adaptive, 1)
	call(e.task)
	w.adaptive.End(ps.taskCtx)
	ps.sub.addExecuting(-1)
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

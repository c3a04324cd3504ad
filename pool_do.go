package forage

import (
	"cmp"
	"context"
	"errors"

	"github.com/forage/forage/internal/adaptive"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
	"github.com/forage/forage/internal/timing"
)

var (
	errNilDo   = errors.New("forage: Do called with a nil function")
	errNilCall = errors.New("forage: Call called with a nil function")
)

// Do calls f on the caller's goroutine while holding one of the pool's slots, so
// that the pool serves as a limiter. It waits and fails as [Pool.SubmitContext]
// does, and shares one exact limit with submitted tasks. A nil error means that f
// ran, and any other that it did not.
//
// A panic in f goes to the caller, not to the pool's handler. However f ends, the
// slot is free by the time that Do has. Wait, Release and Stats count f as a task.
// Do starts no goroutine, and allocates only if it has to wait in a backlog, or if an
// adaptive limit times the call.
// On a pool with a name, f runs under its profiler label; see [WithName].
//
// With a backlog, Do takes a place there as a task would, and waits for its turn
// or until ctx is done. Neither Release nor shedding ends that wait.
func (ps *poolState) Do(ctx context.Context, f func()) error {
	switch {
	case ps == nil:
		return errNotMade
	case f == nil:
		return errNilDo
	}
	s := ps.sched
	if !ps.plain && !ps.maySkipDo() || s.backlog.places > 0 || ctxErr(ctx) != nil || !s.beginInline() {
		t := inlineTask{pool: ps}
		return t.do(ctx, prim.CodeOf(f), f)
	}
	if !ps.plain {
		ps.line.adaptive.Skip()
	}
	if ps.doLabels != nil {
		defer swapLabels(ps.doLabels).Set()
	}
	defer s.endInline()
	f()
	return nil
}

// Call is [Pool.Do] for a function that can fail. It passes ctx to f and returns f's
// error, or the pool's if f did not run. An adaptive limit takes an error that wraps
// [ErrPoolOverload] or [context.DeadlineExceeded] as a sign of overload, so f should
// return the former when its backend says that it is too busy.
func (ps *poolState) Call(ctx context.Context, f func(context.Context) error) (err error) {
	switch {
	case ps == nil:
		return errNotMade
	case f == nil:
		return errNilCall
	case ctx == nil:
		ctx = context.Background()
	}
	t := inlineTask{pool: ps}
	refusal := t.do(ctx, prim.CodeOf(f), func() {
		err = f(ctx)
		if err != nil && (errors.Is(err, ErrPoolOverload) || errors.Is(err, context.DeadlineExceeded)) {
			t.adaptive.Overloaded()
		}
	})
	return cmp.Or(refusal, err)
}

// do is Do for every case but the simplest. Timings name the call after code.
func (t *inlineTask) do(ctx context.Context, code uintptr, f func()) error {
	ps := t.pool
	if ps.sub == nil && ps.line.adaptive != nil {
		ps.line.adaptive.ShareCount()
	}
	err := t.begin(ctx, code, true)
	if err != nil {
		return err
	}
	defer t.end(ctx)
	if ps.doLabels != nil {
		defer swapLabels(ps.doLabels).Set()
	}
	f()
	return nil
}

// An inlineTask is a task that no worker runs: a call of Do, or the time between Acquire
// and its release. Only begin writes it before end does.
type inlineTask struct {
	pool     *poolState
	extra    int64        // its slots, less one
	places   *reservation // with a backlog, the workers that it counts as; nil if that is one, by addInline
	timer    timing.Timer
	adaptive adaptive.Task
}

// begin takes t's slots for the given code, or counts the failure.
func (t *inlineTask) begin(ctx context.Context, code uintptr, mayWait bool) error {
	ps, s := t.pool, t.pool.sched
	var submission timing.Submission
	if ps.timings != nil {
		submission = ps.timings.Stamp(code)
	}
	err := ps.takeSlots(ctx, t.extra, mayWait)
	if err == nil {
		if s.backlog.places == 0 {
			s.procs.count(1)
		} else {
			err = t.takeWorkerPlaces(ctx, mayWait)
		}
	}
	if err != nil {
		return ps.countRefusal(err)
	}
	ps.sub.addExecuting(1 + t.extra)
	t.adaptive.Start(ps.line.adaptive, int(1+t.extra))
	if ps.timings != nil {
		t.timer.Start(ps.timings, submission, ps.name, 0)
	}
	return nil
}

// end follows a begin that succeeded under ctx.
func (t *inlineTask) end(ctx context.Context) {
	t.pool.sub.addExecuting(-1 - t.extra)
	t.timer.Stop()
	t.adaptive.End(ctx)
	t.free()
}

// free gives back t's slots and its places among the workers.
func (t *inlineTask) free() {
	ps, s := t.pool, t.pool.sched
	if t.places != nil {
		s.workers.unreserve(t.places)
	} else if s.backlog.places > 0 {
		s.workers.removeInline()
	}
	if t.extra > 0 {
		s.gate.freeExtra(ps.line, t.extra)
	}
	ps.release(s.endInline)
	if s.backlog.places > 0 {
		s.waker.recheck()
	}
}

// endInline frees the slot of a call of Do. Such calls never reach a worker's
// tick, so one in maxInterval checks for short tasks and starving waiters instead.
func (s *scheduler[T]) endInline() {
	p := s.procs.pin()
	p.finish()
	p.calls++
	if p.calls%maxInterval != 0 {
		p.unpin()
		s.slotFreed(p)
		return
	}
	now := s.clock.Now()
	short := reuse.IsShort(maxInterval, now-p.called)
	p.called = now
	p.unpin()
	if short {
		s.shortTasks.Renew(now)
	}
	if s.gate.starving(now) {
		s.gate.serveFrom(p)
	}
	s.slotFreed(p)
}

// A backlogWaiter is a caller of Do that waits in a backlog to replace a worker.
type backlogWaiter struct {
	prim.Parker
	done    <-chan struct{} // of its context
	decided prim.Bool       // set by the worker that it replaces, or by itself when it gives up
}

// awaitWorkerPlace makes a caller that has a permit count as a worker, in the
// backlog's order. If ctx is done first, the permit is freed.
func (ps *poolState) awaitWorkerPlace(ctx context.Context) error {
	s := ps.sched
	s.procs.count(1)
	if !s.waker.anyQueued() && s.workers.addInline() {
		return nil
	}
	g := &backlogWaiter{Parker: prim.NewParker(), done: ctxDone(ctx)}
	s.mayBeWrapped.Store(true)
	ticket := s.enqueueRevocable((&wrappedTask{pool: ps, caller: g}).asFunc())
	if g.ParkUntil(g.done) {
		return nil
	}
	// If a worker has the ticket and the caller is gone, it is an empty task.
	if !ps.revoke(ticket) && g.decided.Swap(true) {
		g.Park()
		return nil
	}
	return ctx.Err()
}

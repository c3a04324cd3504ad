package forage

import (
	"cmp"
	"context"
	"errors"

	"github.com/forage/forage/internal/adaptive"
	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/hook"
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
// Do starts no goroutine, and allocates only for an adaptive limit or a profiler label.
// On a pool with a name, f has that label beside its caller's; see [WithName].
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
	if !ps.plain && !ps.maySkipDo() || admit.Err(ctx) != nil || !s.beginInline() {
		t := inlineTask{pool: ps}
		return t.do(ctx, prim.CodeOf(f), f)
	}
	if !ps.plain {
		ps.line.Adaptive().Skip()
	}
	if ps.opts.name != "" {
		defer ps.addLabel().Set()
	}
	defer s.endInline()
	f()
	return nil
}

// maySkipDo reports whether a call of Do has only to call Skip on the pool's adaptive limit,
// and is otherwise as on a plain pool.
func (ps *poolState) maySkipDo() bool {
	a := ps.line.Adaptive()
	return a != nil && ps.line.IsRoot() && ps.timings == nil && a.MaySkip()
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
	if ps.line.IsRoot() && ps.line.Adaptive() != nil {
		ps.line.Adaptive().ShareCount()
	}
	err := t.begin(ctx, ps.name, code, true)
	if err != nil {
		return err
	}
	defer t.end(ctx)
	if ps.opts.name != "" {
		defer ps.addLabel().Set()
	}
	f()
	return nil
}

// An inlineTask is a task that no worker runs: a call of Do, or the time between Acquire
// and its release. Only begin writes it before end does.
type inlineTask struct {
	pool     *poolState
	extra    int64 // its slots, less one
	timer    timing.Timer
	adaptive adaptive.Task
}

// begin takes t's slots, or counts the failure. Timings call the task name, or else name it
// after code.
func (t *inlineTask) begin(ctx context.Context, name *hook.Name, code uintptr, mayWait bool) error {
	ps, s := t.pool, t.pool.sched
	var submission timing.Submission
	if ps.timings != nil {
		submission = ps.timings.Stamp(code)
	}
	err := admit.Err(ctx)
	if err == nil {
		r := admit.Request[func()]{Kind: admit.Inline, Extra: t.extra, Ctx: ctx, NoWait: !mayWait, NoBacklog: !mayWait}
		_, err = s.admit(ps.line, &r, 1)
	}
	if err != nil {
		return ps.line.CountRefusal(err)
	}
	s.procs.count(1, 0)
	t.adaptive.Start(ps.line.Adaptive(), int(1+t.extra))
	if ps.timings != nil {
		t.timer.Start(ps.timings, submission, name, 0)
	}
	return nil
}

// end follows a begin that succeeded under ctx.
func (t *inlineTask) end(ctx context.Context) {
	t.timer.Stop()
	t.adaptive.End(ctx)
	t.pool.line.Release(t.extra, t.pool.sched.endInline)
}

// beginInline is the fast path of Do. It spends one of this P's permits and counts the
// call, or reports false.
func (s *scheduler[T]) beginInline() bool {
	if s.gate.Wanted() {
		return false
	}
	p := s.procs.pin()
	ok := p.spend()
	if ok {
		prim.Bump(&p.submitted, 1) // It may be seen late, but not after its completion.
	}
	p.unpin()
	return ok
}

// endInline frees the slot of a call of Do. Such calls never reach a worker's
// tick, so one in maxInterval checks for short tasks and starving waiters instead.
func (s *scheduler[T]) endInline() {
	p := s.procs.pin()
	p.finish()
	p.calls++
	if p.calls%maxInterval != 0 {
		p.unpin()
		s.gate.PermitFreed(p.rank)
		return
	}
	now := s.clock.Now()
	short := reuse.IsShort(maxInterval, now-p.called)
	p.called = now
	p.unpin()
	if short {
		s.shortTasks.Renew(now)
	}
	if s.gate.Starving(now) {
		s.gate.Serve(p.rank)
	}
	s.gate.PermitFreed(p.rank)
}

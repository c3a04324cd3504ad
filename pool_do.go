package forage

// Do, Call and Acquire hold slots for work that runs on no worker.

import (
	"cmp"
	"context"
	"errors"
	"fmt"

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
// Do starts no goroutine, and allocates only for an adaptive limit that times the call, or
// to merge profiler labels.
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
	paid, err := 0, admit.Err(ctx)
	if err == nil {
		r := admit.Request[func()]{Kind: admit.Inline, Extra: t.extra, Ctx: ctx, NoWait: !mayWait, NoBacklog: !mayWait}
		paid, err = s.admit(ps.line, &r, 1)
	}
	if err != nil {
		return ps.line.CountRefusal(err)
	}
	if paid > 0 {
		s.procs.count(1, 0)
	}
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

// Acquire waits for n of the pool's slots, and holds them until release is called.
// Any goroutine may call release, and a second call does nothing. On an error no slot
// is held, and release is nil. Use it for work that differs in cost, or that does not
// fit in one function; otherwise [Pool.Do] is cheaper, and cannot leak a slot.
//
// It waits and fails as Do does, in the same line. When its turn comes, those behind
// it wait until n slots are free, so a heavy caller is not starved by light ones, and if
// it gives up they go on at once. It holds no slot while it waits. But a caller that
// holds slots and asks for more can deadlock, as with any semaphore. Under shedding, a
// caller for which slots are being kept free may wait for the interval.
//
// It is an error, at once, if n is below 1, above 1<<32, or above the size of the pool
// or of one above it. If the limit is below n only because it is adaptive, or because
// Tune has since cut it, the caller waits until the pool is empty and runs alone.
//
// ctx ends only the wait. But an adaptive limit takes a deadline that has passed by the
// time of release as a sign of overload, so cancel a ctx that bounds the wait alone.
//
// Wait, ReleaseTimeout and Reboot wait for release. Running, Stats.Busy and shares count
// n slots. The other Stats count one task, which Longest reports with its caller's stack.
// The call takes one place in a backlog.
func (ps *poolState) Acquire(ctx context.Context, n int) (release func(), err error) {
	return ps.acquire(ctx, n, true)
}

// TryAcquire is like [Pool.Acquire], but returns [ErrPoolOverload] instead of waiting,
// whether for slots, behind other callers or in a backlog.
func (ps *poolState) TryAcquire(n int) (release func(), err error) {
	return ps.acquire(context.Background(), n, false)
}

func (ps *poolState) acquire(ctx context.Context, n int, mayWait bool) (release func(), err error) {
	err = ps.checkSlots(int64(n))
	if err != nil {
		return nil, err
	}
	var held struct {
		inlineTask
		released prim.Bool // set by the first call of release
	}
	held.inlineTask = inlineTask{pool: ps, extra: int64(n) - 1}
	name := ps.name
	if ps.timings != nil {
		name = hook.NameOfCaller(2)
	}
	err = held.begin(ctx, name, 0, mayWait)
	if err != nil {
		return nil, err
	}
	return func() {
		if held.released.Swap(true) {
			return
		}
		// Callers often cancel ctx as soon as the wait is over, which is no sign of overload.
		if ps.line.Adaptive() != nil && admit.Err(ctx) == context.DeadlineExceeded {
			held.end(ctx)
		} else {
			held.end(context.Background())
		}
	}, nil
}

// checkSlots returns an error unless n slots of the pool can be asked for.
func (ps *poolState) checkSlots(n int64) error {
	if ps == nil {
		return errNotMade
	}
	size := int64(ps.line.LeastSize())
	switch {
	case n < 1:
		return fmt.Errorf("forage: cannot acquire %d slots; the least is 1", n)
	case size > 0 && n > size:
		return fmt.Errorf("forage: cannot acquire %d slots; the size of the pool, or of one above it, is %d", n, size)
	case n > admit.MaxLimit:
		return fmt.Errorf("forage: cannot acquire %d slots; no pool has more than %d", n, int64(admit.MaxLimit))
	}
	return nil
}

package forage

import (
	"context"
	"errors"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/timing"
)

var errNotMade = errors.New("forage: this pool is a zero value; make one with NewPool or its like")

// A submitter passes tasks of type T to a pool: straight to a scheduler of T, or else
// wrapped as functions, through a poolState. Its methods leave the counting of a
// failure to countRefusal, because a multi-pool may try a second member.
type submitter[T any] struct {
	sched *scheduler[T] // nil if tasks must be wrapped
	state *poolState
	fn    *func(T) // what a function pool's wrapped tasks call; a pointer, so that handles stay comparable
}

// newFuncSubmitter makes a pool that calls fn.
func newFuncSubmitter[T any](size int, fn func(T), options []Option) (submitter[T], poolMethods, error) {
	if fn == nil {
		return submitter[T]{}, poolMethods{}, ErrLackPoolFunc
	}
	opts, err := resolve(size, options)
	if err != nil {
		return submitter[T]{}, poolMethods{}, err
	}
	if opts.wrapsTasks() {
		c := newRoot(size, call, opts)
		return submitter[T]{state: newPoolState(c, nil), fn: &fn}, poolMethods{c}, nil
	}
	c := newRoot(size, fn, opts)
	return submitter[T]{sched: c.sched}, poolMethods{c}, nil
}

// wrap returns what to queue for task.
func (s *submitter[T]) wrap(task T) func() {
	if s.fn == nil {
		return s.state.wrap(any(task).(func()))
	}
	fn := *s.fn
	return s.state.newWrappedTask(func() { fn(task) }, prim.CodeOf(fn)).asFunc()
}

// submitWrapped submits one task through the poolState.
func (s *submitter[T]) submitWrapped(ctx context.Context, task T, mayWait bool) error {
	if s.state == nil {
		return errNotMade
	}
	if s.fn == nil {
		return s.state.wrapAndSubmit(ctx, any(task).(func()), mayWait)
	}
	return s.state.submit(ctx, s.wrap(task), mayWait)
}

// submit submits one task.
func (s *submitter[T]) submit(ctx context.Context, task T, mayWait bool) error {
	switch err := admit.Err(ctx); {
	case err != nil:
		return err
	case s.sched == nil:
		return s.submitWrapped(ctx, task, mayWait)
	case s.sched.submitFast(task):
		return nil
	}
	return s.sched.submitSlow(s.sched.line, &admit.Request[T]{Task: task, Ctx: ctx, NoWait: !mayWait})
}

// submitSlow is Submit or Invoke where submitFast has failed or cannot be used.
func (s *submitter[T]) submitSlow(task T) error {
	if s.sched == nil {
		return s.countRefusal(s.submitWrapped(context.Background(), task, true))
	}
	return s.countRefusal(s.sched.submitSlow(s.sched.line, &admit.Request[T]{Task: task}))
}

func (s *submitter[T]) submitBatch(ctx context.Context, tasks []T) (accepted int, err error) {
	if s.sched != nil {
		return s.sched.submitBatch(ctx, s.sched.line, tasks)
	}
	if s.state == nil {
		return 0, errNotMade
	}
	wrapped := make([]func(), len(tasks)) // Wrap them all now, because their timed wait begins with the call.
	for i, task := range tasks {
		wrapped[i] = s.wrap(task)
	}
	return s.state.sched.submitBatch(ctx, s.state.line, wrapped)
}

// countRefusal counts a failed submission, and returns the error for its caller.
func (s *submitter[T]) countRefusal(err error) error {
	switch {
	case err == nil:
		return nil
	case s.sched != nil:
		return s.sched.line.CountRefusal(err)
	case s.state != nil:
		return s.state.line.CountRefusal(err)
	}
	return err
}

// setMembers tells a new pool that it is one of n members of a multi-pool.
func (s *submitter[T]) setMembers(n int) {
	if s.sched == nil {
		s.state.sched.shared.members = n
	} else {
		s.sched.shared.members = n
	}
}

// load counts the tasks that are accepted and not finished.
func (s *submitter[T]) load() int64 {
	if s.sched == nil {
		return s.state.line.Unfinished()
	}
	return s.sched.line.Unfinished()
}

// wrap returns what to queue for task.
func (ps *poolState) wrap(task func()) func() {
	if ps.plain {
		return task
	}
	return ps.newWrappedTask(task, prim.CodeOf(task)).asFunc()
}

// wrapAndSubmit submits task, wrapped if it needs to be.
func (ps *poolState) wrapAndSubmit(ctx context.Context, task func(), mayWait bool) error {
	s := ps.sched
	if !ps.samples {
		return ps.submit(ctx, ps.wrap(task), mayWait)
	}
	if s.knownShort(s.procs.here()) && !timing.Sample() && s.submitFast(task) {
		return nil
	}
	e := ps.newWrappedTask(task, prim.CodeOf(task))
	e.submission.Sampled = true
	if s.submitFast(e.asFunc()) {
		return nil
	}
	e.submission.Sampled = false
	return s.submitSlow(ps.line, &admit.Request[func()]{Task: e.asFunc(), Ctx: ctx, NoWait: !mayWait})
}

// submit submits what wrap has returned.
func (ps *poolState) submit(ctx context.Context, task func(), mayWait bool) error {
	if ps.submitFast(task) {
		return nil
	}
	return ps.sched.submitSlow(ps.line, &admit.Request[func()]{Task: task, Ctx: ctx, NoWait: !mayWait})
}

// submitFast is the scheduler's, which knows nothing of the slots of subs.
func (ps *poolState) submitFast(task func()) bool {
	return ps.line.IsRoot() && ps.sched.submitFast(task)
}

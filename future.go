package forage

import (
	"context"
	"errors"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
)

// A Future is the result of a function that [Async] runs. It always resolves.
type Future[R any] struct {
	done  chan struct{} // closed after value and err are written
	value R
	err   error
}

var (
	errNilFunc   = errors.New("forage: Async called with a nil function")
	errNilPool   = errors.New("forage: Async called with a nil pool, or one that NewPool did not make")
	errNotFuture = errors.New("forage: Wait called on a Future that Async did not return")
)

// Async runs f(ctx) on p and returns its future. It waits for room as
// [Pool.SubmitContext] does. The future resolves to what f returns, or else to:
//
//   - the pool's error, if p refuses f;
//   - ctx.Err(), if ctx is done before f starts, and then f never does;
//   - a [*PanicError], if f panics, which p's panic handler does not see;
//   - [ErrGoexit], if f calls runtime.Goexit.
//
// The future resolves a moment before the pool's slot is free. One that is
// cancelled in a backlog gives up its place there, and then resolves.
func Async[R any](ctx context.Context, p *Pool, f func(context.Context) (R, error)) *Future[R] {
	future := &Future[R]{done: make(chan struct{})}
	if ctx == nil {
		ctx = context.Background()
	}
	var err error
	switch {
	case !p.made():
		err = errNilPool
	case f == nil:
		err = errNilFunc
	case p.line.MayUseBacklog() && ctx.Done() != nil:
		err = future.queue(ctx, hook.As(p, f).withTaskContext(ctx).poolState, f)
	default:
		ps := p.poolState // The caller may overwrite *p.
		err = hook.As(p, f).withTaskContext(ctx).SubmitContext(ctx, func() { future.run(ctx, ps, f) })
	}
	if err != nil {
		future.fail(err)
	}
	return future
}

// queue submits fn to a backlog, from which ctx can take it back.
func (f *Future[R]) queue(ctx context.Context, ps *poolState, fn func(context.Context) (R, error)) error {
	var stop func() bool
	var submitted prim.Mutex // held until stop is set
	task := ps.wrap(func() {
		submitted.Lock()
		stop()
		f.run(ctx, ps, fn)
	})
	submitted.Lock()
	defer submitted.Unlock()
	entry, err := new(admit.Waiter[func()]), ctx.Err()
	if err == nil {
		err = ps.sched.submitSlow(ps.line, &admit.Request[func()]{Task: task, Ctx: ctx, Entry: entry})
	}
	if err != nil {
		return ps.line.CountRefusal(err)
	}
	stop = context.AfterFunc(ctx, func() {
		if ps.line.Withdraw(entry) {
			f.fail(ctx.Err())
		}
	})
	return nil
}

func (f *Future[R]) fail(err error) {
	f.err = err
	close(f.done)
}

func (f *Future[R]) run(ctx context.Context, ps *poolState, fn func(context.Context) (R, error)) {
	defer func() {
		if value := recover(); value != nil {
			f.err = capture(value)
			ps.line.CountPanic()
		}
		close(f.done)
	}()
	f.err = ctx.Err()
	if f.err == nil {
		f.err = ErrGoexit // unless fn returns or panics
		f.value, f.err = fn(ctx)
	}
}

// Wait returns the result once there is one, or ctx.Err() if ctx is done first.
// That does not cancel the function. Any number of goroutines may call it.
func (f *Future[R]) Wait(ctx context.Context) (R, error) {
	var none R
	if f == nil || f.done == nil {
		return none, errNotFuture
	}
	select {
	case <-f.done:
	case <-admit.Done(ctx):
	}
	select {
	case <-f.done:
		return f.value, f.err
	default:
		return none, ctx.Err()
	}
}

// Done returns a channel that is closed when the future has resolved, and so when
// Wait would not block.
func (f *Future[R]) Done() <-chan struct{} {
	if f == nil || f.done == nil {
		done := make(chan struct{})
		close(done)
		return done
	}
	return f.done
}

package forage

import (
	"context"
	"errors"
)

// A Future is the result of a function that [Async] runs. It always resolves.
type Future[R any] struct {
	done  chan struct{} // closed after value and err are written
	value R
	err   error
}

var errNilFunc = errors.New("forage: Async called with a nil function")

// Async runs f(ctx) on p and returns its future. It waits for room as
// [Pool.SubmitContext] does. The future resolves to what f returns, or else to:
//
//   - the pool's error, if p refuses f;
//   - ctx.Err(), if ctx is done before f starts, and then f never does;
//   - a [*PanicError], if f panics, which p's panic handler does not see;
//   - [ErrGoexit], if f calls runtime.Goexit.
//
// The future resolves a moment before the pool's slot is free, and a cancelled one
// keeps its place in a backlog until a worker reaches it.
func Async[R any](ctx context.Context, p *Pool, f func(context.Context) (R, error)) *Future[R] {
	future := &Future[R]{done: make(chan struct{})}
	if f == nil {
		future.fail(errNilFunc)
		return future
	}
	if ctx == nil {
		ctx = context.Background()
	}
	// Only one of the task, the refusal and the context may resolve the future.
	claim := func() bool { return true }
	if p.opts.backlog > 0 && ctx.Done() != nil {
		// A task can be queued for long, and its future should not wait for that.
		claim = context.AfterFunc(ctx, func() { future.fail(ctx.Err()) })
	}
	err := p.SubmitContext(ctx, func() {
		if claim() {
			future.run(ctx, f)
		}
	})
	if err != nil && claim() {
		future.fail(err)
	}
	return future
}

func (f *Future[R]) fail(err error) {
	f.err = err
	close(f.done)
}

func (f *Future[R]) run(ctx context.Context, fn func(context.Context) (R, error)) {
	defer func() {
		if value := recover(); value != nil {
			f.err = capture(value)
		}
		close(f.done)
	}()
	if f.err = ctx.Err(); f.err == nil {
		f.err = ErrGoexit // unless fn returns or panics
		f.value, f.err = fn(ctx)
	}
}

// Wait returns the result once there is one, or ctx.Err() if ctx is done first.
// That does not cancel the function. Any number of goroutines may call it.
func (f *Future[R]) Wait(ctx context.Context) (R, error) {
	select {
	case <-f.done:
	case <-ctxDone(ctx):
	}
	select {
	case <-f.done:
		return f.value, f.err
	default:
		var none R
		return none, ctx.Err()
	}
}

// Done returns a channel that is closed when the future has resolved.
func (f *Future[R]) Done() <-chan struct{} { return f.done }

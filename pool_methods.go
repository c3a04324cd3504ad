package forage

import (
	"context"
	"time"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/timing"
)

// An anyPool is a poolCore, whatever the type of its tasks.
type anyPool interface {
	running() int
	stats() Stats
	timed() *timing.Pool // nil without timings
	tune(size int)

	// These are the methods of its admit.Line.
	Size() int
	Waiting() int
	IsClosed() bool
	Close() (epoch uint64, ok bool)
	ClosedEpoch() (epoch uint64, closed bool)
	Reopen(epoch uint64)
	AwaitDrained(context.Context, admit.DrainCondition) error
}

// A poolCore is one pool or sub-pool, apart from the ways of submitting to it.
type poolCore[T any] struct {
	*admit.Line[T]
	sched   *scheduler[T]
	opts    *Options
	timings *timing.Pool // nil unless it has timings
}

// newRoot returns a pool that has a scheduler of its own.
func newRoot[T any](size int, fn func(T), opts *Options) *poolCore[T] {
	s := newScheduler(size, fn, opts)
	c := &poolCore[T]{Line: s.line, sched: s, opts: opts}
	if opts.timings {
		c.timings = s.registry.NewRoot(opts.name)
	}
	return c
}

func (c *poolCore[T]) timed() *timing.Pool { return c.timings }

func (c *poolCore[T]) tune(size int) {
	if !c.IsRoot() || !c.opts.PreAlloc && c.Size() > 0 {
		c.Tune(size)
	}
}

func (c *poolCore[T]) running() int {
	if !c.IsRoot() {
		return int(c.InUse())
	}
	workers := &c.sched.workers
	if workers.Full() {
		return int(workers.Live()) // without a scan
	}
	return int(max(c.InUse(), workers.Live()))
}

// poolMethods gives each single pool the methods that do not submit.
//
// Programs embed pools in their own structs, where the shallower of two methods
// wins and two at one depth do not compile. So these lie one level down, as in
// ants, where they also give way to an embedded WaitGroup's Wait. Any deeper, and
// the reference docs would not show them.
type poolMethods struct{ pool anyPool }

// must returns the pool, for a method that has no error to report misuse with.
func (p poolMethods) must() anyPool {
	if p.pool == nil {
		panic(errNotMade)
	}
	return p.pool
}

// Cap returns the size of the pool, or -1 if it is unlimited.
func (p poolMethods) Cap() int { return p.must().Size() }

// Running returns the number of workers, idle ones included. An accepted task
// that may start counts as having one. For tasks, see Stats.
func (p poolMethods) Running() int { return p.must().running() }

// Free returns Cap minus Running, which can be negative after Tune, or -1 if the
// pool is unlimited. Idle workers count against it, so Submit may well succeed
// when it is 0.
func (p poolMethods) Free() int {
	if size := p.Cap(); size > 0 {
		return size - p.Running()
	}
	return -1
}

// Waiting returns the number of submitters that are blocked on a full pool.
func (p poolMethods) Waiting() int { return p.must().Waiting() }

// Tune changes the size of the pool. Growing it admits blocked submitters at
// once. Shrinking it stops no task: new ones wait until enough have ended. Tune
// does nothing if size is below 1, or if the pool is unlimited or has PreAlloc. It
// does put a limit on a sub-pool that has none.
func (p poolMethods) Tune(size int) {
	if size > 0 {
		p.must().tune(size)
	}
}

// IsClosed reports whether the pool has been released and not rebooted.
func (p poolMethods) IsClosed() bool { return p.must().IsClosed() }

// Release closes the pool without waiting. Tasks that it has accepted still run.
// Blocked and later submitters get [ErrPoolClosed].
func (p poolMethods) Release() { p.must().Close() }

// ReleaseTimeout is like Release, but then waits until every task, panic handler
// and worker has ended. It returns [ErrTimeout] if that takes longer than timeout,
// and [ErrPoolClosed], at once, if the pool was closed already. Called from one
// of the pool's tasks or panic handlers, it waits for itself and times out.
func (p poolMethods) ReleaseTimeout(timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := p.ReleaseContext(ctx); err != context.DeadlineExceeded {
		return err
	}
	return ErrTimeout
}

// ReleaseContext is like ReleaseTimeout, but waits until ctx is done and then
// returns ctx.Err(). With a nil ctx it does not wait.
func (p poolMethods) ReleaseContext(ctx context.Context) error {
	if p.pool == nil {
		return errNotMade
	}
	epoch, ok := p.pool.Close()
	if !ok {
		return ErrPoolClosed
	}
	return p.awaitExited(ctx, epoch)
}

// Reboot reopens a closed pool, after waiting for the tasks that it still has.
// It does nothing to an open pool.
func (p poolMethods) Reboot() {
	if epoch, closed := p.must().ClosedEpoch(); closed {
		p.awaitStopped(epoch)
		p.must().Reopen(epoch)
	}
}

// awaitStopped does not wait for panic handlers, so that one may call Reboot.
func (p poolMethods) awaitStopped(epoch uint64) {
	_ = p.must().AwaitDrained(context.Background(), admit.DrainCondition{Released: true, Epoch: epoch})
}

// awaitExited waits for every goroutine, unless ctx is nil.
func (p poolMethods) awaitExited(ctx context.Context, epoch uint64) error {
	if ctx == nil {
		return nil
	}
	return p.must().AwaitDrained(ctx, admit.DrainCondition{Released: true, Epoch: epoch, Exited: true})
}

// Wait returns once no task is queued or running and no panic handler is either,
// or returns ctx.Err() if ctx is done first. It leaves the pool open or closed as
// it is, and may be called any number of times. While others keep submitting
// there may be no such moment; from the pool's own tasks and panic handlers there
// is none.
func (p poolMethods) Wait(ctx context.Context) error {
	if p.pool == nil {
		return errNotMade
	}
	return p.pool.AwaitDrained(ctx, admit.DrainCondition{Exited: true})
}

// Stats returns the pool's counters. It does not slow the pool.
func (p poolMethods) Stats() Stats { return p.must().stats() }

package forage

import (
	"context"
	"time"
)

// Tune changes the size of the pool. Growing it admits blocked submitters at
// once. Shrinking it stops no task: new ones wait until enough have ended. Tune
// does nothing if size is below 1, or if the pool is unlimited or has PreAlloc.
func (c *core[T]) Tune(size int) {
	if size < 1 || c.Cap() < 0 || c.opts.PreAlloc {
		return
	}
	var served waitList[T]
	c.mu.Lock()
	c.shutAll()
	c.resize(size)
	for c.waiters.first != nil && c.payFor(c.waiters.first, &served) {
	}
	c.serve(&served)
	c.idle.mu.Lock()
	c.markCrowded()
	excess := 0
	if c.crowded.Load() {
		excess = min(int(c.surplus()), len(c.idle.sleepers))
	}
	c.dismiss(excess)
	c.mu.Unlock()
	c.dispatch(served)
	c.recheck() // More of a backlog may start now.
}

// IsClosed reports whether the pool has been released and not rebooted.
func (c *core[T]) IsClosed() bool { return c.closed.Load() }

// Release closes the pool without waiting. Tasks that it has accepted still run.
// Blocked and later submitters get [ErrPoolClosed].
func (c *core[T]) Release() { c.close() }

// ReleaseTimeout is like Release, but then waits until every task, panic handler
// and worker has ended. It returns [ErrTimeout] if that takes longer than timeout,
// and [ErrPoolClosed], at once, if the pool was closed already. Called from one
// of the pool's tasks or panic handlers, it waits for itself and times out.
func (c *core[T]) ReleaseTimeout(timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := c.ReleaseContext(ctx); err != context.DeadlineExceeded {
		return err
	}
	return ErrTimeout
}

// ReleaseContext is like ReleaseTimeout, but waits until ctx is done and then
// returns ctx.Err(). With a nil ctx it does not wait.
func (c *core[T]) ReleaseContext(ctx context.Context) error {
	epoch, ok := c.close()
	if !ok {
		return ErrPoolClosed
	}
	return c.awaitGone(ctx, epoch)
}

// Reboot reopens a closed pool, after waiting for the tasks that it still has.
// It does nothing to an open pool.
func (c *core[T]) Reboot() {
	c.mu.Lock()
	epoch, closed := c.epoch, c.closed.Load()
	c.mu.Unlock()
	if closed {
		c.awaitStopped(epoch)
		c.reopen(epoch)
	}
}

// Wait returns once no task is queued or running and no panic handler is either,
// or returns ctx.Err() if ctx is done first. It leaves the pool open or closed as
// it is, and may be called any number of times. While others keep submitting
// there may be no such moment; from the pool's own tasks and panic handlers there
// is none.
func (c *core[T]) Wait(ctx context.Context) error {
	return c.watch(ctx, rest{gone: true})
}

// close closes the pool and reports true, unless it was closed. The epoch names
// this closure, which lasts until a Reboot.
func (c *core[T]) close() (epoch uint64, ok bool) {
	var refused waitList[T]
	c.mu.Lock()
	if epoch = c.epoch; c.closed.Load() {
		c.mu.Unlock()
		return epoch, false
	}
	c.shutAll()
	c.closed.Store(true)
	for w := c.waiters.first; w != nil; w = c.waiters.first {
		c.delist(w)
		w.err = ErrPoolClosed
		refused.add(w)
	}
	c.serve(&refused)
	c.idle.mu.Lock()
	c.disarm()
	c.dismiss(len(c.idle.sleepers))
	c.mu.Unlock()
	c.dispatch(refused)
	c.settle()
	return epoch, true
}

// reopen ends the closure of that epoch, unless somebody else has.
func (c *core[T]) reopen(epoch uint64) {
	c.mu.Lock()
	if c.epoch == epoch {
		c.epoch++
		c.closed.Store(false)
	}
	c.mu.Unlock()
	c.settle()
}

// stopped reports whether the closure of that epoch has seen its last task and
// worker. The caller holds mu.
func (c *core[T]) stopped(epoch uint64) bool {
	if c.epoch != epoch {
		return true
	}
	if !c.empty() {
		return false
	}
	// With no task left, only a wake that holds this lock can still start a worker.
	c.idle.mu.Lock()
	defer c.idle.mu.Unlock()
	return c.idle.workers.Load() == 0
}

// awaitStopped does not wait for panic handlers, so that one may call Reboot.
func (c *core[T]) awaitStopped(epoch uint64) {
	_ = c.watch(context.Background(), rest{released: true, epoch: epoch})
}

// awaitGone waits for every goroutine, unless ctx is nil.
func (c *core[T]) awaitGone(ctx context.Context, epoch uint64) error {
	if ctx == nil {
		return nil
	}
	return c.watch(ctx, rest{released: true, epoch: epoch, gone: true})
}

package errgroup

import (
	"context"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/prim"
)

// A Group is a set of tasks that succeed or fail together.
//
// The zero Group is ready for use, has no limit and cancels nothing. Its
// methods may be called concurrently, and all but Wait from its own tasks. It
// holds up to 2³¹-1 unfinished tasks and must not be copied after first use. It
// may be overwritten as soon as Wait has returned.
type Group struct {
	// Servers make a Group for every request, so it is no larger than
	// x/sync's: 64 bytes. The rest is made or borrowed on demand.

	cancel context.CancelCauseFunc // set by WithContext only

	mu        prim.SpinMutex // guards all below; never held while user code runs
	err       error          // the first failure
	taskQueue                // the unfinished tasks
	waiting   waitList       // callers of Wait; empty unless the group is busy
	limiter   *limiter       // nil until SetLimit or SetPool
}

// WithContext returns a new Group and a context derived from ctx. The context
// is cancelled when a task first fails, with that error as its
// [context.Cause], or else when Wait first returns.
func WithContext(ctx context.Context) (*Group, context.Context) {
	ctx, cancel := context.WithCancelCause(ctx)
	return &Group{cancel: cancel}, ctx
}

// Go runs f on another goroutine. If the group is at its limit, Go blocks until
// f is admitted; blocked calls are admitted in the order they came. A caller that
// is thousands of short tasks ahead pauses until those have started, never until one ends.
//
// An admitted task waits for no other, and runs even if one has failed. The
// first error that a task returns cancels the group's context and is the
// result of Wait.
func (g *Group) Go(f func() error) {
	pool, _ := g.admit(nil, f)
	if pool != nil {
		_ = g.submit(context.Background(), pool, f) // Wait reports it.
	}
}

// GoContext is like Go, but stops waiting for the group's limit or its pool once
// ctx is done, and starts nothing if it is done already. A nil result means that
// f runs. Otherwise f never does, and the result, which is ctx.Err() or the pool's
// refusal, also fails the group as a task's error would: Wait does not report
// success for work that was left out. A nil ctx is never done. A pool with a
// backlog accepts f at once, and f then waits there whatever becomes of ctx.
func (g *Group) GoContext(ctx context.Context, f func() error) error {
	if ctx == nil {
		ctx = context.Background()
	}
	if ctx.Err() == nil {
		pool, ok := g.admit(ctx.Done(), f)
		switch {
		case ok && pool != nil:
			return g.submit(ctx, pool, f)
		case ok:
			return nil
		}
	}
	g.fail(ctx.Err())
	return ctx.Err()
}

// admit waits for a slot, unless done is closed first. It starts f in that slot,
// or returns the pool to which the caller must submit it.
func (g *Group) admit(done <-chan struct{}, f func() error) (pool *forage.Pool, ok bool) {
	g.mu.Lock()
	pool = g.pool()
	switch {
	case g.full():
		return pool, g.unlockAndBlock(done, f, pool != nil)
	case pool != nil:
		g.active++
		g.mu.Unlock()
	default:
		g.active++
		g.dispatchAndUnlock(f, true)
	}
	return pool, true
}

// TryGo is like Go but never blocks, and reports whether f will run. It
// declines if the group is at its limit, so it cannot overtake a blocked Go.
func (g *Group) TryGo(f func() error) bool {
	g.mu.Lock()
	if g.full() {
		g.mu.Unlock()
		return false
	}
	g.active++
	if pool := g.pool(); pool != nil {
		g.mu.Unlock()
		return g.trySubmit(pool, f)
	}
	g.dispatchAndUnlock(f, false)
	return true
}

// Wait blocks until the group has no unfinished task, cancels its context, and
// returns the first error, if any. Any number of goroutines may wait at once.
//
// The group can be used again afterwards, but keeps its error.
func (g *Group) Wait() error {
	g.mu.Lock()
	err, cancel := g.err, g.cancel
	if g.busy() {
		s := newWaiter(nil)
		g.waiting.Push(s)
		g.mu.Unlock()
		err = await(s) // Group.unlock wakes it.
	} else {
		g.mu.Unlock()
	}
	if cancel != nil {
		cancel(err)
	}
	return err
}

// busy reports whether a task is unfinished, or a worker or an admitted caller has
// yet to take the lock. It needs g.mu.
func (g *Group) busy() bool {
	return g.active > 0 || g.limiter != nil && (g.limiter.searching > 0 || g.limiter.resuming > 0)
}

// unlock unlocks g.mu for a caller that may have freed the last slot. Wait's
// callers may overwrite the group at once, so they are woken only after the last
// access to it.
func (g *Group) unlock() {
	if g.busy() {
		g.mu.Unlock()
		return
	}
	waiting, err := g.waiting, g.err
	g.waiting = waitList{}
	g.mu.Unlock()
	for s := waiting.Pop(); s != nil; s = waiting.Pop() {
		s.Value.reply = err
		s.Value.Unpark()
	}
}

// fail records a failure. A task does so while it still holds its slot.
func (g *Group) fail(err error) {
	g.mu.Lock()
	if g.err == nil {
		g.err = err
	}
	first := g.err
	g.mu.Unlock()
	// Later failures cancel too: theirs may be the first slot to be freed.
	if g.cancel != nil {
		g.cancel(first)
	}
}

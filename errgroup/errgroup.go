package errgroup

import (
	"context"

	"github.com/forage/forage/internal/prim"
)

// A Group is a set of tasks that succeed or fail together.
//
// The zero Group is ready for use, has no limit and cancels nothing. Its
// methods may be called concurrently, and all but Wait from its own tasks. It
// holds up to 2³¹-1 unfinished tasks and must not be copied after first use.
type Group struct {
	// Servers make a Group for every request, so it is no larger than
	// x/sync's: 64 bytes. The rest is made or borrowed on demand.

	cancel context.CancelCauseFunc // set by WithContext only

	mu      prim.Mutex // guards all below; never held while user code runs
	err     error      // the first failure
	roster             // the unfinished tasks
	waiting line       // callers of Wait; empty when active is 0
	gate    *gate      // nil until SetLimit or SetPool
}

// WithContext returns a new Group and a context derived from ctx. The context
// is cancelled when a task first fails, with that error as its
// [context.Cause], or else when Wait first returns.
func WithContext(ctx context.Context) (*Group, context.Context) {
	ctx, cancel := context.WithCancelCause(ctx)
	return &Group{cancel: cancel}, ctx
}

// Go runs f on another goroutine. If the group is at its limit, Go blocks until
// f is admitted; blocked calls are admitted in the order they came.
//
// An admitted task waits for no other, and runs even if one has failed. The
// first error that a task returns cancels the group's context and is the
// result of Wait.
func (g *Group) Go(f func() error) {
	g.mu.Lock()
	pool := g.pool()
	switch {
	case g.full():
		g.gate.blocked.unlockAndSleep(&g.mu, request{f, pool != nil}) // until admitBlocked
	case pool != nil:
		g.active++
		g.mu.Unlock()
	default:
		g.active++
		g.dispatchAndUnlock(f)
	}
	if pool != nil {
		g.submit(pool, f)
	}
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
	g.dispatchAndUnlock(f)
	return true
}

// Wait blocks until the group has no unfinished task, cancels its context, and
// returns the first error, if any. Any number of goroutines may wait at once.
//
// The group can be used again afterwards, but keeps its error.
func (g *Group) Wait() error {
	g.mu.Lock()
	err := g.err
	if g.active > 0 {
		err = g.waiting.unlockAndSleep(&g.mu, request{}) // until release
	} else {
		g.mu.Unlock()
	}
	if g.cancel != nil {
		g.cancel(err)
	}
	return err
}

// fail records the failure of a task that still holds its slot.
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

package errgroup

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/osthread"
	"github.com/forage/forage/internal/prim"
)

// SetPool makes the group run its tasks on p, so that many groups can share
// one limit and one set of goroutines. A nil p restores the default. SetPool
// panics if the group has unfinished tasks. The group never releases p.
//
// A task needs room in the group, under SetLimit, and then in p. Go waits for
// p as [forage.Pool.Submit] does. If p refuses, the task does not run and fails
// the group with p's error. TryGo merely reports false if p is full; if p is
// closed it also fails the group.
//
// A task leaves the group a moment before it leaves p, so a non-blocking p can
// refuse a group whose limit is p's size. Use a blocking pool for that.
//
// A task's panic still crashes the process: p's panic handler does not see it.
// A task that leaves its thread locked ends the worker, which p replaces.
//
// A task that runs on p and waits, in Go or Wait, for another task on p keeps
// its own slot meanwhile. If every task on p does so, they deadlock. Nested
// work should use TryGo and run the task itself when declined, or another pool.
func (g *Group) SetPool(p *forage.Pool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.active > 0 {
		panic(fmt.Errorf("errgroup: modify pool while %v goroutines in the group are still active", g.active))
	}
	g.ensureLimiter().pool = p
}

// pool returns the pool given to SetPool, or nil. It needs g.mu.
func (g *Group) pool() *forage.Pool {
	if g.limiter == nil {
		return nil
	}
	return g.limiter.pool
}

// submit gives an admitted task to p, or fails the group with the reason why not.
func (g *Group) submit(ctx context.Context, p *forage.Pool, f func() error) error {
	labels := prim.CurrentLabels()
	prim.Labels{}.Set() // A worker that p starts now would keep them.
	err := hook.As(p, f).SubmitContext(ctx, g.poolTask(task{f, labels}))
	labels.Set()
	if err != nil {
		g.fail(err)
		g.finish()
	}
	return err
}

// trySubmit offers an admitted task to p, and reports whether p took it.
func (g *Group) trySubmit(p *forage.Pool, f func() error) bool {
	labels := prim.CurrentLabels()
	prim.Labels{}.Set()
	err := hook.As(p, f).TrySubmit(g.poolTask(task{f, labels}))
	labels.Set()
	if err == nil {
		return true
	}
	if !errors.Is(err, forage.ErrPoolOverload) {
		g.fail(err)
	}
	g.finish()
	return false
}

// poolTask wraps an admitted task for a pool. The pool's worker is left as it was found,
// or else is ended.
func (g *Group) poolTask(t task) func() {
	return func() {
		returned, workers := false, prim.CurrentLabels()
		// The worker may be locked already, as those of package numa are.
		locks, panicOnFault := osthread.Locks(), debug.SetPanicOnFault(false)
		defer func() {
			if !returned && panicking() {
				crashElsewhere(recover())
			}
			workers.Set()
			debug.SetPanicOnFault(panicOnFault)
			g.finish()
		}()
		t.labels.SetInPool()
		err := t.f()
		if err != nil {
			g.fail(err)
		}
		returned = true
		if !osthread.Visible() || osthread.Locks() > locks {
			runtime.Goexit()
		}
	}
}

// crashElsewhere ends the process for a task that panicked with v. The pool
// would recover a panic on this goroutine, so it is raised on a new one and
// carries this one's stack in its message.
func crashElsewhere(v any) {
	message := fmt.Sprintf("%v [in an errgroup task on a pool]\n\n%s", v, debug.Stack())
	go func() { panic(message) }()
	select {}
}

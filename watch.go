package forage

import (
	"context"
	"slices"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/ring"
)

// A watcher waits for the pool to come to rest. It sets watched and then tests
// its condition; a goroutine that runs out of work or ends makes that known and
// then loads watched. So a worker that has a next task pays nothing for Wait.
type watcher = ring.Node[prim.Parker]

// A rest is a condition to watch for.
type rest struct {
	released bool   // the closure of epoch has seen its last task and worker,
	epoch    uint64 // and not just: no task is in flight
	gone     bool   // nor is any goroutine still leaving
}

// A vigil is all who watch for one rest, which is thus tested once for all.
type vigil struct {
	rest
	watchers ring.List[prim.Parker]
}

// at reports whether the pool is at rest r. The caller holds mu.
func (c *core[T]) at(r rest) bool {
	if r.released && !c.stopped(r.epoch) || !r.released && (c.waiters.first != nil || !c.empty()) {
		return false
	}
	return !r.gone || c.idle.leaving.Load() == 0
}

// watch waits until the pool is at rest r or ctx is done.
func (c *core[T]) watch(ctx context.Context, r rest) error {
	c.mu.Lock()
	c.watched.Swap(true) // not Store, which qemu lets a later load pass
	if c.at(r) {
		c.watched.Store(len(c.vigils) > 0)
		c.mu.Unlock()
		return nil
	}
	i := slices.IndexFunc(c.vigils, func(v *vigil) bool { return v.rest == r })
	if i < 0 {
		i, c.vigils = len(c.vigils), append(c.vigils, &vigil{rest: r})
	}
	v, w := c.vigils[i], &watcher{Value: prim.NewParker()}
	v.watchers.Push(w)
	c.mu.Unlock()
	if w.Value.ParkUntil(ctxDone(ctx)) {
		return nil
	}
	c.mu.Lock()
	listed := w.Listed()
	if listed {
		v.watchers.Remove(w)
		c.endVigils()
	}
	c.mu.Unlock()
	if !listed {
		return nil // The condition was met first.
	}
	return ctx.Err()
}

// settle wakes the watchers whose conditions are met.
func (c *core[T]) settle() {
	if c.watched.Load() {
		c.wakeWatchers()
	}
}

func (c *core[T]) wakeWatchers() {
	c.mu.Lock()
	for _, v := range c.vigils {
		if c.at(v.rest) {
			for !v.watchers.Empty() {
				v.watchers.Pop().Value.Unpark()
			}
		}
	}
	c.endVigils()
	c.mu.Unlock()
}

// endVigils drops those that nobody keeps. The caller holds mu.
func (c *core[T]) endVigils() {
	c.vigils = slices.DeleteFunc(c.vigils, func(v *vigil) bool { return v.watchers.Empty() })
	if len(c.vigils) == 0 {
		c.watched.Store(false)
	}
}

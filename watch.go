package forage

import (
	"context"
	"slices"

	"github.com/forage/forage/internal/prim"
)

// A watcher waits for the pool to come to rest. It sets watched and then tests
// its condition; a goroutine that runs out of work or ends makes that known and
// then loads watched. So a worker that has a next task pays nothing for Wait.
type watcher struct {
	prim.Parker
	met func() bool // called under core.mu
}

// watch waits until met reports true or ctx is done.
func (c *core[T]) watch(ctx context.Context, met func() bool) error {
	c.mu.Lock()
	c.watched.Swap(true) // not Store, which qemu lets a later load pass
	if met() {
		c.watched.Store(len(c.watchers) > 0)
		c.mu.Unlock()
		return nil
	}
	w := &watcher{prim.NewParker(), met}
	c.watchers = append(c.watchers, w)
	c.mu.Unlock()
	if w.ParkUntil(ctxDone(ctx)) {
		return nil
	}
	c.mu.Lock()
	i := slices.Index(c.watchers, w)
	if i >= 0 {
		c.watchers = slices.Delete(c.watchers, i, i+1)
		c.watched.Store(len(c.watchers) > 0)
	}
	c.mu.Unlock()
	if i < 0 {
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
	c.watchers = slices.DeleteFunc(c.watchers, func(w *watcher) bool {
		met := w.met()
		if met {
			w.Unpark()
		}
		return met
	})
	if len(c.watchers) == 0 {
		c.watched.Store(false)
	}
	c.mu.Unlock()
}

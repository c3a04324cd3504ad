//go:build explore

package scenes

import (
	"context"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

func TestExploreSubRelease(t *testing.T) {
	// against submits to a nested sub while the pool that pick chooses is released.
	against := func(name string, pick func(*scene, *subScene) *Pool) {
		t.Run(name, func(t *testing.T) {
			check(t, 2, func(s *scene) {
				s.warm(explore.Choose(2))
				b := s.sub(s.sub(nil, 1), 1)
				var drained explore.Bool
				explore.Go(func() {
					b.offer(b.Submit, func() {
						explore.Assert(!drained.Load(), "a task runs after ReleaseContext")
					}).want(nil, ErrPoolClosed)
				})
				explore.Assert(pick(s, b).ReleaseContext(context.Background()) == nil, "ReleaseContext failed")
				drained.Store(true)
				b.offer(b.Submit, nil).want(ErrPoolClosed)
			})
		})
	}
	against("itself", func(_ *scene, b *subScene) *Pool { return b.Pool })
	against("its parent", func(_ *scene, b *subScene) *Pool { return b.up.Pool })
	against("the root", func(s *scene, _ *subScene) *Pool { return s.Pool })
	t.Run("with a waiter below", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held, b := s.hold(1), s.sub(s.sub(nil, 1), 1)
			s.block(func() { b.offer(b.Submit, nil).want(ErrPoolClosed) })
			explore.Go(b.up.Release)
			b.wait()
			letGo(held)
			s.assertRoom(1)
		})
	})
	t.Run("and Reboot", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			a := s.sub(nil, 1)
			explore.Go(func() { a.offer(a.Submit, nil).want(nil, ErrPoolClosed) })
			a.Release()
			a.Reboot()
			a.submit(nil)
		})
	})
}

func TestExploreSubWait(t *testing.T) {
	t.Run("for a task below", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			held, b := s.hold(1), s.sub(s.sub(nil, 1), 1)
			b.up.wait(b.submit(nil))
			b.offer(b.TrySubmit, nil).want(nil)
			letGo(held)
		})
	})
	t.Run("beside a refusal", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held, a := s.hold(1), s.sub(nil, 1)
			explore.Go(func() { a.offer(a.TrySubmit, nil).want(ErrPoolOverload) })
			a.wait()
			letGo(held)
		})
	})
	// The caller reserves a slot of b, and then finds a closed.
	t.Run("beside a reservation", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			a := s.sub(nil, 1)
			b := s.sub(a, 1)
			a.Release()
			explore.Go(func() { b.offer(b.Submit, nil).want(ErrPoolClosed) })
			b.wait()
		})
	})
	t.Run("of the root", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			a := s.sub(nil, 1)
			s.wait(a.submit(nil))
			a.assertQuiet()
		})
	})
	// One submitter waits for the slot that the other has reserved. No task is in
	// flight, and if Release refuses both, none will end.
	t.Run("of the root against Release", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			a := s.sub(nil, 1)
			for range 2 {
				explore.Go(func() { a.offer(a.Submit, nil).want(nil, ErrPoolClosed) })
			}
			explore.Go(a.Release)
			s.wait()
		})
	})
	// For's invitation is all that the sub has, and no goroutine stands behind it.
	t.Run("for a dropped invitation", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held, a, part := s.hold(1), s.sub(nil, 1), explore.NewLatch(1)
			aside(func() { For(a.Pool, 2, func(int) { part.Wait() }) })
			explore.Go(func() { s.Release(); part.Arrive() })
			a.wait()
			letGo(held)
		})
	})
}

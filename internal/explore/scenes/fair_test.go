//go:build explore

package scenes

import (
	"context"
	"testing"
	"time"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/explore"
)

// A task resubmits itself until a queued one has run, on the only worker that
// the pool has left. If the queued one starves, the run never ends.
func TestExploreNoTaskStarves(t *testing.T) {
	play := func(t *testing.T, pause func(), queue func(s *scene, stop func())) {
		check(t, 0, func(s *scene) {
			s.in.LimitWorkers(2)
			held := s.hold(1)
			var stopped explore.Bool
			var spin func()
			spin = func() {
				pause()
				if !stopped.Load() {
					explore.Assert(s.Submit(spin) == nil, "the pool refused a task")
				}
			}
			s.submit(spin)
			explore.MoveTo(2) // a P that no worker visits
			explore.Yield()
			queue(s, func() { stopped.Store(true) })
			letGo(held)
		})
	}
	// Long tasks make the worker yield.
	behindSpinner := func(name string, queue func(s *scene, stop func())) {
		t.Run(name, func(t *testing.T) {
			t.Run("short", func(t *testing.T) { play(t, explore.Yield, queue) })
			t.Run("long", func(t *testing.T) { play(t, func() { explore.Advance(time.Millisecond) }, queue) })
		})
	}
	behindSpinner("on another P", func(s *scene, stop func()) { s.submit(stop) })
	behindSpinner("in the inject queue", func(s *scene, stop func()) {
		explore.Assert(s.batch(context.Background(), stop) == nil, "the pool refused a task")
	})
	behindSpinner("in the overflow queue", func(s *scene, stop func()) {
		explore.Calmly(func() {
			s.submit(stop)
			for range RingSize {
				s.submit(nil)
			}
		})
	})
}

// A starving waiter may lose the slot that is being freed to a newcomer, but not the one
// after that, though the woken waiter has yet to run. The newcomer calls Do, because a
// task of its own would wait for the worker, who waits for the woken waiter.
func TestExploreNoWaiterStarves(t *testing.T) {
	checkBoth(t, 1, func(s *scene) {
		held := s.hold(1)
		var served explore.Bool
		s.block(func() { s.submit(nil) })
		s.block(func() { s.submit(func() { served.Store(true) }) })
		explore.Advance(2 * admit.StarvationThreshold)
		held.Arrive()
		for range 3 {
			explore.Assert(s.Do(context.Background(), func() {}) == nil, "Do failed")
		}
		explore.Assert(served.Load(), "a starving waiter was overtaken again and again")
	})
}

func TestExploreBlockedAreServedInOrder(t *testing.T) {
	checkBoth(t, 1, func(s *scene) {
		held := s.hold(1)
		var first explore.Bool
		s.block(func() { s.submit(func() { first.Store(true) }) })
		s.block(func() { s.submit(func() { explore.Assert(first.Load(), "a waiter was overtaken by the next") }) })
		held.Arrive()
	})
}

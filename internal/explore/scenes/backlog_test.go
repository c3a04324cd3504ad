//go:build explore

package scenes

import (
	"context"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

func TestExploreSubBacklog(t *testing.T) {
	t.Run("against a completion", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			a := s.sub(nil, 1, WithBacklog(1))
			s.hold(1).Arrive()
			a.wait(a.offer(a.TrySubmit, nil).want(nil))
		})
	})
	t.Run("against Release", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			a := s.sub(nil, 1, WithBacklog(1))
			held := a.hold()
			queued := a.submit(nil)
			held.Arrive()
			s.Release()
			a.wait(queued)
		})
	})
	// The first blocked submitter's task joins the backlog after the second has blocked.
	t.Run("full", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			a := s.sub(nil, 1, WithBacklog(1))
			held := a.hold()
			var started explore.Int[int64]
			nth := func(n int64) func() {
				return func() { explore.Assert(started.Add(1) == n, "task %d started out of order", n) }
			}
			a.submit(nth(1))
			s.block(func() { a.submit(nth(2)) })
			s.block(func() { a.submit(nth(3)) })
			held.Arrive()
		})
	})
	t.Run("a cancelled call frees its place", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			a := s.sub(nil, 1, WithBacklog(1))
			held := a.hold()
			ctx, cancel := context.WithCancel(context.Background())
			aside(func() { explore.Go(func() { a.offer(doOn(ctx, a.Pool), nil).want(context.Canceled) }) })
			cancel()
			a.submit(nil)
			held.Arrive()
		})
	})
}

// A worker passes its slots to the next task of a run, on a root and on a sub.
func TestExploreKeepSlots(t *testing.T) {
	type target struct {
		*Pool
		submit func(func()) *job
	}
	with := func(name string, size int, play func(s *scene, on target, held *explore.Latch)) {
		t.Run(name+" on a root", func(t *testing.T) {
			check(t, size, func(s *scene) { play(s, target{s.Pool, s.submit}, s.hold(size)) }, WithBacklog(5))
		})
		t.Run(name+" on a sub", func(t *testing.T) {
			check(t, size, func(s *scene) {
				a := s.sub(nil, size, WithBacklog(5))
				play(s, target{a.Pool, a.submit}, s.hold(size))
			})
		})
	}
	fill := func(on target, n int, body func(i int)) {
		explore.Calmly(func() {
			for i := range n {
				on.submit(func() { body(i) })
			}
		})
	}
	with("in order", 1, func(s *scene, on target, held *explore.Latch) {
		var started explore.Int[int64]
		inOrder := func(i int) { explore.Assert(started.Add(1) == int64(i)+1, "task %d started out of order", i) }
		fill(on, 5, inOrder)
		held.Arrive()
		on.submit(func() { inOrder(5) })
	})
	with("against Release", 1, func(s *scene, on target, held *explore.Latch) {
		fill(on, 2, func(int) {})
		explore.Go(func() { s.offer(on.TrySubmit, nil).want(nil, ErrPoolClosed) })
		held.Arrive()
		explore.Assert(on.ReleaseContext(context.Background()) == nil, "ReleaseContext failed")
		s.offer(on.TrySubmit, nil).want(ErrPoolClosed)
	})
	with("against another line", 1, func(s *scene, on target, held *explore.Latch) {
		var started explore.Int[int64]
		other := s.sub(nil, 1, WithPriority(1), WithBacklog(1))
		fill(on, 5, func(i int) {
			if started.Add(1); i == 2 {
				other.submit(func() { explore.Assert(started.Load() == 3, "a higher priority was passed over") })
			}
		})
		held.Arrive()
	})
	// The task that shrinks the pool ends beside another, so its slot goes to nobody.
	with("against Tune", 2, func(s *scene, on target, held *explore.Latch) {
		first, shrunk := explore.NewLatch(1), explore.NewLatch(1)
		var started explore.Int[int64]
		fill(on, 5, func(i int) {
			switch started.Add(1); i {
			case 0:
				first.Wait()
			case 2:
				on.Tune(1)
				shrunk.Arrive()
			}
		})
		held.Arrive()
		shrunk.Wait()
		explore.Settle()
		explore.Assert(started.Load() == 3, "two run in a pool of one")
		letGo(first)
	})
}

//go:build explore

package forage

import (
	"context"
	"runtime"
	"testing"

	"github.com/forage/forage/internal/explore"
)

// A tally counts how often each part of a fork-join has run.
type tally []explore.Int[int64]

func (c tally) part(i int) func() { return func() { c[i].Add(1) } }

func (c tally) assertOnce() {
	for i := range c {
		n := c[i].Load()
		explore.Assert(n == 1, "part %d ran %d times", i, n)
	}
}

func TestExploreJoin(t *testing.T) {
	// The second Join may reuse what the first left in a queue.
	t.Run("twice", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			c := make(tally, 4)
			Join(s.Pool, c.part(0), c.part(1))
			c[:2].assertOnce()
			Join(s.Pool, c.part(2), c.part(3))
			c.assertOnce()
			explore.Settle()
			c.assertOnce()
		})
	})
	t.Run("nested in a pool of one", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			c := make(tally, 3)
			Join(s.Pool, c.part(0), func() { Join(s.Pool, c.part(1), c.part(2)) })
			c.assertOnce()
			s.assertRoom(1)
		})
	})
	t.Run("against Release", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			c := make(tally, 2)
			explore.Go(s.Release)
			Join(s.Pool, c.part(0), c.part(1))
			c.assertOnce()
		})
	})
	// Looking for its invitation, the caller takes out a task and puts it back.
	t.Run("beside a task", func(t *testing.T) {
		check(t, 0, func(s *scene) {
			c := make(tally, 1)
			Join(s.Pool, func() { s.submit(nil) }, c.part(0))
			c.assertOnce()
		})
	})
	t.Run("panic", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			c, bad := make(tally, 2), explore.Choose(2)
			parts := [2]func(){c.part(0), c.part(1)}
			parts[bad] = func() { c[bad].Add(1); panic("boom") }
			defer func() {
				e, _ := recover().(*PanicError)
				explore.Assert(e != nil && e.Value == "boom", "Join did not raise its part's panic")
				c.assertOnce()
			}()
			Join(s.Pool, parts[0], parts[1])
		})
	})
	t.Run("Goexit", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			c, bad := make(tally, 2), explore.Choose(2)
			parts := [2]func(){c.part(0), c.part(1)}
			parts[bad] = func() { c[bad].Add(1); runtime.Goexit() }
			explore.Go(func() {
				defer c.assertOnce()
				Join(s.Pool, parts[0], parts[1])
				explore.Assert(false, "Join returned after its part's Goexit")
			})
		})
	})
}

func TestExploreFor(t *testing.T) {
	check(t, 2, func(s *scene) {
		c := make(tally, 3)
		For(s.Pool, len(c), func(i int) { c[i].Add(1) })
		c.assertOnce()
		explore.Settle()
		c.assertOnce()
	})
}

func TestExploreAsync(t *testing.T) {
	check(t, 1, func(s *scene) {
		held := s.hold(1)
		ctx, cancel := explore.WithCancel()
		explore.Go(cancel)
		held.Arrive()
		var ran explore.Bool
		f := Async(ctx, s.Pool, func(context.Context) (int, error) { ran.Store(true); return 7, nil })
		explore.Await(f.Done())
		v, err := f.Wait(context.Background())
		explore.Settle()
		explore.Assert(ran.Load() && v == 7 && err == nil || !ran.Load() && err == context.Canceled,
			"the future gave %d, %v", v, err)
	})
}

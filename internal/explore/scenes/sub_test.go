//go:build explore

package scenes

import (
	"context"
	"slices"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

// A subScene is a sub-pool of a scene, whose tasks check its limit as well.
type subScene struct {
	*Pool
	scene   *scene
	up      *subScene // nil if its parent is the root
	limit   int64
	running explore.Int[int64]
}

// sub makes a sub-pool of up, or of the root if that is nil.
func (s *scene) sub(up *subScene, size int, options ...Option) *subScene {
	a, parent := &subScene{scene: s, up: up, limit: int64(size)}, s.Pool
	if up != nil {
		parent = up.Pool
	}
	explore.Calmly(func() {
		var err error
		a.Pool, err = parent.Sub(size, options...)
		explore.Assert(err == nil, "Sub: %v", err)
	})
	s.subs = append(s.subs, a)
	return a
}

// inside returns body, counted against a and the subs above it.
func (a *subScene) inside(body func()) func() {
	if a == nil {
		return body
	}
	return a.up.inside(func() {
		n := a.running.Add(1)
		explore.Assert(a.limit <= 0 || n <= a.limit, "more tasks run at once than a sub's size allows")
		defer a.running.Add(-1)
		if body != nil {
			body()
		}
	})
}

func (a *subScene) offer(submit func(func()) error, body func()) *job {
	return a.scene.offer(submit, a.inside(body))
}

func (a *subScene) submit(body func()) *job { return a.offer(a.Submit, body).want(nil) }

// hold fills a slot with a task that runs until the latch opens.
func (a *subScene) hold() *explore.Latch {
	l := explore.NewLatch(1)
	aside(func() { a.submit(l.Wait) })
	return l
}

func (a *subScene) wait(jobs ...*job) {
	explore.Assert(a.Wait(context.Background()) == nil, "a sub's Wait failed")
	for _, j := range jobs {
		explore.Assert(j.ended.Load(), "a sub's Wait returned before a task")
	}
}

// assertRoom asserts that the quiet sub takes exactly n more tasks.
func (a *subScene) assertRoom(n int) {
	a.scene.assertTakes(n, func(body func()) *job { return a.offer(a.TrySubmit, body) })
}

// assertQuiet asserts that the sub counts nothing as unfinished.
func (a *subScene) assertQuiet() {
	if st := a.Stats(); a.Running() != 0 || st.Waiting != 0 || st.Submitted != st.Completed {
		explore.Assert(false, "a quiet sub holds %d slots and reports %+v", a.Running(), st)
	}
}

func TestExploreSubLimit(t *testing.T) {
	// One submitter finds a permit on its P, and the other has to go to the gate.
	t.Run("fast path against the gate", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			s.warm(1)
			a := s.sub(nil, 1)
			explore.Go(func() { a.submit(nil) })
			a.submit(nil)
			a.assertRoom(1)
		})
	})
	t.Run("last slot", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			a, held := s.sub(nil, 1), explore.NewLatch(1)
			try := func() { a.offer(a.TrySubmit, held.Wait).want(nil, ErrPoolOverload) }
			explore.Go(try)
			try()
			explore.Settle()
			explore.Assert(a.running.Load() == 1, "the last slot went to neither")
			letGo(held)
		})
	})
	t.Run("block against a completion", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			a := s.sub(nil, 1)
			a.hold().Arrive()
			a.submit(nil)
		})
	})
	t.Run("nested", func(t *testing.T) {
		check(t, 0, func(s *scene) {
			a := s.sub(nil, 1)
			b, c := s.sub(a, 1), s.sub(a, 0)
			explore.Go(func() { b.submit(nil) })
			c.offer(doOn(context.Background(), c.Pool), nil).want(nil)
			b.assertRoom(1)
		})
	})
	// A full sub's waiter sends its neighbours to the gate, but must not stop them.
	t.Run("no refusal with room", func(t *testing.T) {
		check(t, 3, func(s *scene) {
			a := s.sub(nil, 2)
			b, c := s.sub(a, 1), s.sub(a, 1)
			held := b.hold()
			s.block(func() { b.submit(nil) })
			explore.Go(func() { s.offer(s.TrySubmit, held.Wait).want(nil) })
			c.offer(c.TrySubmit, held.Wait).want(nil)
			letGo(held)
		})
	})
	// Whoever waits for the root holds nothing of a, so b's priority can count.
	t.Run("no slot held in line", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held, a := s.hold(1), s.sub(nil, 1)
			b := s.sub(a, 1, WithPriority(1))
			var first explore.Bool
			explore.Go(func() { a.submit(func() { explore.Assert(first.Load(), "a waiter kept a slot from its better") }) })
			explore.Go(func() { b.submit(func() { first.Store(true) }) })
			explore.Settle()
			explore.Assert(a.Running() == 0, "a sub's slot is held by a waiter")
			letGo(held)
		})
	})
	t.Run("cancelled against a grant", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			a := s.sub(nil, 1)
			held := a.hold()
			ctx, cancel := explore.WithCancel()
			s.block(func() { a.offer(doOn(ctx, a.Pool), nil).want(nil, context.Canceled) })
			held.Arrive()
			cancel()
			a.assertRoom(1)
		})
	})
	t.Run("grow", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			a, meet := s.sub(nil, 1), barrier(2)
			aside(func() { a.submit(meet) })
			a.limit = 2
			explore.Go(func() { a.submit(meet) })
			a.Tune(2)
		})
	})
	t.Run("panic", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			var handled explore.Bool
			a := s.sub(nil, 1, WithPanicHandler(func(any) { handled.Store(true) }))
			a.submit(func() { panic("boom") })
			a.wait(a.submit(nil))
			explore.Assert(handled.Load(), "a sub's Wait returned before the panic handler")
		})
	})
	t.Run("guest gives up", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held, a := s.hold(1), s.sub(nil, 1)
			ctx, cancel := explore.WithCancel()
			aside(func() { a.offer(doOn(ctx, a.Pool), nil).want(nil, context.Canceled) })
			held.Arrive()
			cancel()
			a.wait()
			a.assertRoom(1)
		}, WithBacklog(2))
	})
}

func TestExploreSubOrder(t *testing.T) {
	// line blocks a submitter on each sub in turn. As the held slot is passed on,
	// they must be served in the order want.
	line := func(s *scene, held *explore.Latch, want []int, subs ...*subScene) {
		var order []int
		for i, a := range subs {
			s.block(func() { a.submit(func() { order = append(order, i) }) })
		}
		held.Arrive()
		explore.Settle()
		explore.Assert(slices.Equal(order, want), "served in the order %v, want %v", order, want)
	}
	t.Run("fewest slots first", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			loud, quiet := s.sub(nil, 0), s.sub(nil, 0)
			kept := loud.hold()
			line(s, loud.hold(), []int{1, 0}, loud, quiet)
			letGo(kept)
		})
	})
	t.Run("equals take turns", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			a, b := s.sub(nil, 0), s.sub(nil, 0)
			line(s, s.hold(1), []int{0, 2, 1}, a, a, b)
		})
	})
	t.Run("priority", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			low, high := s.sub(nil, 0), s.sub(nil, 1, WithPriority(1))
			line(s, high.hold(), []int{1, 2, 0}, low, high, high)
		})
	})
}

// One caller has reserved the sub's only slot, and will not get the parent's.
func TestExploreSubReservationRefusesNobody(t *testing.T) {
	check(t, 1, func(s *scene) {
		a, held := s.sub(nil, 1), s.hold(1)
		var first *job
		tried, keep := explore.NewLatch(1), explore.NewLatch(1)
		explore.Go(func() { first = a.offer(a.TrySubmit, nil); tried.Arrive() })
		held.Arrive()
		explore.Assert(s.Wait(context.Background()) == nil, "Wait failed")
		second := a.offer(a.TrySubmit, nil)
		s.offer(s.TrySubmit, keep.Wait)
		tried.Wait()
		explore.Assert(first.err == nil || second.err == nil, "an empty sub of an empty pool refused")
		keep.Arrive()
	})
}

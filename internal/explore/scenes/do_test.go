//go:build explore

package scenes

import (
	"context"
	"runtime"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

// doOn returns p's Do in the shape of a submit method.
func doOn(ctx context.Context, p *Pool) func(func()) error {
	return func(f func()) error { return p.Do(ctx, f) }
}

// do calls Do, and checks that the result says whether the function has run.
func (s *scene) do(ctx context.Context, body func()) *job {
	j := s.offer(doOn(ctx, s.Pool), body)
	explore.Assert(j.ended.Load() == (j.err == nil), "Do's result does not say whether f ran")
	return j
}

// mustDo is do for a call that the pool must accept.
func (s *scene) mustDo(body func()) *job { return s.do(context.Background(), body).want(nil) }

// holdByDo fills a slot with a call of Do that lasts until the latch opens.
func (s *scene) holdByDo() *explore.Latch {
	l := explore.NewLatch(1)
	aside(func() { s.mustDo(l.Wait) })
	return l
}

// aside starts f, and waits until it has ended or is blocked.
func aside(f func()) { explore.Calmly(func() { explore.Go(f); explore.Settle() }) }

// letGo opens the latch once nothing else can happen, and lets the pool drain.
func letGo(l *explore.Latch) {
	explore.Settle()
	explore.Calmly(func() { l.Arrive(); explore.Settle() })
}

func TestExploreDo(t *testing.T) {
	t.Run("against Submit", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			s.warm(1)
			explore.Go(func() { s.submit(nil) })
			s.mustDo(nil)
			s.assertRoom(1)
		})
	})
	t.Run("against Do", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			explore.Go(func() { s.mustDo(nil) })
			explore.Go(func() { s.mustDo(nil) })
			s.mustDo(nil)
			s.mustDo(nil)
		})
	})
	t.Run("beside a task", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			meet := barrier(2)
			explore.Go(func() { s.submit(meet) })
			s.mustDo(meet)
		})
	})
	t.Run("against Release", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.warm(1)
			var drained explore.Bool
			explore.Go(func() {
				s.do(context.Background(), func() {
					explore.Assert(!drained.Load(), "f runs after ReleaseContext")
				}).want(nil, ErrPoolClosed)
			})
			s.drain()
			drained.Store(true)
			s.do(context.Background(), nil).want(ErrPoolClosed)
		})
	})
	t.Run("cancelled against a grant", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			held := s.holdByDo()
			ctx, cancel := explore.WithCancel()
			s.block(func() { s.do(ctx, nil).want(nil, context.Canceled) })
			held.Arrive()
			cancel()
			s.assertRoom(1)
		})
	})
	t.Run("grow", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			meet := barrier(2)
			s.limit = 2
			explore.Go(func() { s.mustDo(meet) })
			explore.Go(func() { s.mustDo(meet) })
			s.Tune(2)
		})
	})
	t.Run("shrink", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			s.warm(2)
			held := s.holdByDo()
			explore.Go(func() { s.mustDo(nil) })
			s.Tune(1)
			s.offer(s.TrySubmit, nil).want(ErrPoolOverload)
			letGo(held)
			s.assertRoom(1)
		})
	})
	t.Run("panic and Goexit", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.warm(1)
			for _, exit := range []func(){runtime.Goexit, func() { panic("boom") }} {
				explore.Go(func() {
					defer func() { _ = recover() }()
					j, f := s.task(exit)
					j.decided = true
					explore.Assert(false, "Do returned %v", s.Do(context.Background(), f))
				})
			}
			s.assertRoom(1)
		})
	})
	t.Run("Wait", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.holdByDo().Arrive()
			s.wait(s.jobs[0])
		})
	})
}

// A caller of Do waits in a backlog as a task would.
func TestExploreDoInBacklog(t *testing.T) {
	with := func(name string, size int, play func(*scene)) {
		t.Run(name, func(t *testing.T) { check(t, size, play, WithBacklog(2)) })
	}
	with("against Submit", 1, func(s *scene) {
		s.warm(explore.Choose(2))
		explore.Go(func() { s.submit(nil) })
		s.mustDo(nil)
		s.assertRoom(3)
	})
	with("beside an idle worker", 1, func(s *scene) {
		s.warm(1)
		explore.Go(func() { explore.Assert(s.Running() <= 1, "Running is above the size") })
		s.mustDo(nil)
	})
	with("limit", 2, func(s *scene) {
		s.warm(2)
		held := explore.NewLatch(1)
		explore.Go(func() { s.mustDo(held.Wait) })
		s.submit(held.Wait)
		s.submit(held.Wait)
		letGo(held)
	})
	with("two callers", 1, func(s *scene) {
		explore.Go(func() { s.mustDo(nil) })
		s.mustDo(nil)
	})
	with("beside a task", 2, func(s *scene) {
		s.warm(2)
		meet := barrier(2)
		explore.Go(func() { s.submit(meet) })
		s.mustDo(meet)
	})
	with("in its turn", 1, func(s *scene) {
		held := s.holdByDo()
		first := s.submit(nil)
		held.Arrive()
		s.mustDo(func() { explore.Assert(first.ended.Load(), "Do overtook a queued task") })
	})
	with("the caller gives up", 1, func(s *scene) {
		held := s.hold(1)
		ctx, cancel := explore.WithCancel()
		aside(func() { s.do(ctx, nil).want(nil, context.Canceled) })
		explore.Calmly(func() { s.submit(nil) })
		held.Arrive()
		cancel()
		s.assertRoom(3)
	})
	with("against Release", 1, func(s *scene) {
		held := s.hold(1)
		ctx, cancel := explore.WithCancel()
		aside(func() { s.do(ctx, nil).want(nil, context.Canceled) })
		explore.Go(cancel)
		held.Arrive()
		s.drain()
	})
	with("grow", 1, func(s *scene) {
		meet := barrier(2)
		aside(func() { s.mustDo(meet) })
		s.limit = 2
		explore.Go(func() { s.mustDo(meet) })
		s.Tune(2)
	})
	with("shrink", 2, func(s *scene) {
		task, caller := s.hold(1), s.holdByDo()
		alone := func() { explore.Assert(s.running.Load() == 1, "two run in a pool of one") }
		aside(func() { s.mustDo(alone) })
		s.Tune(1)
		task.Arrive()
		caller.Arrive()
		s.submit(alone)
	})
}

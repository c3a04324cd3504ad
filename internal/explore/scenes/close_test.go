//go:build explore

package scenes

import (
	"context"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

// drain releases the pool and waits for it, after which no task may start.
func (s *scene) drain() {
	err := s.ReleaseContext(context.Background())
	explore.Assert(err == nil, "ReleaseContext: %v", err)
	explore.Assert(s.running.Load() == 0, "a task runs after ReleaseContext")
}

func TestExploreReleaseAgainstSubmit(t *testing.T) {
	for _, tc := range []struct {
		name       string
		size, warm int
	}{{"cold", 2, 0}, {"warm", 2, 1}, {"unlimited", 0, 1}} {
		t.Run(tc.name, func(t *testing.T) {
			check(t, tc.size, func(s *scene) {
				s.warm(tc.warm)
				var drained explore.Bool
				explore.Go(func() {
					s.offer(s.Submit, func() {
						explore.Assert(!drained.Load(), "a task runs after ReleaseContext")
					}).want(nil, ErrPoolClosed)
				})
				if explore.Choose(2) == 0 {
					s.Release()
				} else {
					s.drain()
					drained.Store(true)
				}
				s.offer(s.Submit, nil).want(ErrPoolClosed)
			})
		})
	}
}

func TestExploreReleaseAgainstBlocked(t *testing.T) {
	t.Run("full", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			held, refused := s.hold(1), explore.NewLatch(2)
			submit := func() { s.offer(s.Submit, nil).want(ErrPoolClosed); refused.Arrive() }
			s.block(submit)
			explore.Go(submit)
			s.Release()
			refused.Wait()
			held.Arrive()
		})
	})
	t.Run("completing", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			held := s.hold(1)
			s.block(func() { s.offer(s.Submit, nil).want(nil, ErrPoolClosed) })
			held.Arrive()
			s.drain()
		})
	})
}

// Tasks accepted before Release still get a worker each.
func TestExploreReleaseAgainstBarrier(t *testing.T) {
	check(t, 2, func(s *scene) {
		meet := barrier(2)
		s.submit(meet)
		s.submit(meet)
		s.drain()
	})
}

func TestExploreReleaseTwice(t *testing.T) {
	check(t, 1, func(s *scene) {
		s.submit(nil)
		var other error
		explore.Go(func() { other = s.ReleaseContext(context.Background()) })
		mine := s.ReleaseContext(context.Background())
		explore.Settle()
		explore.Assert(mine == nil && other == ErrPoolClosed || mine == ErrPoolClosed && other == nil,
			"two releases returned %v and %v", mine, other)
	})
}

func TestExploreReboot(t *testing.T) {
	// The panic ends the last task with no worker left, while a wake is under way.
	t.Run("twice against a panic", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			rebooted := explore.NewLatch(1)
			explore.Go(func() { s.offer(s.Submit, func() { panic("boom") }).want(nil, ErrPoolClosed) })
			s.Release()
			explore.Go(func() { s.Reboot(); rebooted.Arrive() })
			s.Reboot()
			rebooted.Wait()
		}, WithPanicHandler(func(any) {}), WithDisablePurge(true))
	})
	// The wake is that of a submitter whose task found a worker without it.
	t.Run("against a panic and a late wake", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held := explore.NewLatch(1)
			aside(func() { s.submit(func() { held.Wait(); panic("boom") }); s.Release() })
			explore.Go(s.in.Wake)
			held.Arrive()
			s.Reboot()
			explore.Settle()
			explore.Assert(s.Running() == 0, "a worker of the released pool outlived Reboot")
		}, WithPanicHandler(func(any) {}))
	})
	t.Run("against Submit", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.warm(1)
			explore.Go(func() { s.offer(s.Submit, nil).want(nil, ErrPoolClosed) })
			s.Release()
			s.Reboot()
			s.submit(nil)
			s.assertRoom(1)
		})
	})
	t.Run("against Release", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			var old *job
			explore.Calmly(func() { old = s.submit(nil); s.Release() })
			explore.Go(func() { s.Reboot(); s.Release() })
			s.Reboot()
			explore.Assert(old.ended.Load(), "Reboot returned before an old task")
			s.offer(s.Submit, nil).want(nil, ErrPoolClosed)
		})
	})
}

// The timer has fired, and may run before Release, after it, or after Reboot.
func TestExploreReleaseAgainstExpiry(t *testing.T) {
	check(t, 1, func(s *scene) {
		s.warm(1)
		explore.Fire()
		if explore.Choose(2) == 0 {
			s.drain()
		} else {
			s.Release()
		}
		s.Reboot()
		s.submit(nil)
		s.assertAllExpire()
	})
}

func (s *scene) wait(jobs ...*job) {
	err := s.Wait(context.Background())
	explore.Assert(err == nil, "Wait: %v", err)
	for _, j := range jobs {
		explore.Assert(j.ended.Load(), "Wait returned before a task")
	}
}

func TestExploreWait(t *testing.T) {
	t.Run("twice", func(t *testing.T) {
		checkBoth(t, 2, func(s *scene) {
			s.wait(s.submit(nil))
			s.wait(s.submit(nil))
		})
	})
	// The count of unfinished tasks never touches zero, on whichever Ps.
	t.Run("nested", func(t *testing.T) {
		checkBoth(t, 0, func(s *scene) {
			var child *job
			s.wait(s.submit(func() { child = s.submit(nil) }))
			explore.Assert(child.ended.Load(), "Wait returned before a task's task")
		})
	})
	t.Run("beside a refusal", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			j := s.submit(nil)
			explore.Go(func() { s.offer(s.TrySubmit, nil).want(nil, ErrPoolOverload) })
			s.wait(j)
		})
	})
	t.Run("cancelled", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			held := s.hold(1)
			ctx, cancel := explore.WithCancel()
			explore.Go(func() {
				err := s.Wait(ctx)
				explore.Assert(err == nil || err == context.Canceled, "Wait: %v", err)
			})
			held.Arrive()
			cancel()
			s.wait(s.jobs[0])
		})
	})
	t.Run("for the handler", func(t *testing.T) {
		var handled *explore.Bool
		checkBoth(t, 1, func(s *scene) {
			handled = new(explore.Bool)
			s.wait(s.submit(func() { panic("boom") }))
			explore.Assert(handled.Load(), "Wait returned before the panic handler")
		}, WithPanicHandler(func(any) { handled.Store(true) }))
	})
}

//go:build explore

package scenes

import (
	"context"
	"slices"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
	"github.com/forage/forage/internal/hook"
)

func TestExploreLastSlot(t *testing.T) {
	check(t, 2, func(s *scene) {
		s.warm(2)
		held := s.hold(1)
		var other *job
		explore.Go(func() { other = s.offer(s.TrySubmit, held.Wait).want(nil, ErrPoolOverload) })
		mine := s.offer(s.TrySubmit, held.Wait).want(nil, ErrPoolOverload)
		explore.Settle()
		explore.Assert((mine.err == nil) != (other.err == nil), "the last slot went to both or to neither")
		explore.Calmly(func() { held.Arrive(); explore.Settle() })
	})
}

// Permits cached on one P must be found by a submitter on another.
func TestExploreNoRefusalWithRoom(t *testing.T) {
	check(t, 3, func(s *scene) {
		s.warm(3)
		held := explore.NewLatch(1)
		explore.Go(func() { s.offer(s.TrySubmit, held.Wait).want(nil) })
		s.offer(s.TrySubmit, held.Wait).want(nil)
		s.offer(s.TrySubmit, held.Wait).want(nil)
		explore.Settle()
		explore.Calmly(func() { held.Arrive(); explore.Settle() })
	})
}

// A refusal marks the pool as full, and the mark must be gone by the time that
// anyone can know of a free slot.
func TestExploreRoomAfterRefusal(t *testing.T) {
	waitAndTry := func(s *scene) {
		explore.Assert(s.Wait(context.Background()) == nil, "Wait failed")
		s.offer(s.TrySubmit, nil).want(nil)
	}
	t.Run("Wait", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held := s.hold(1)
			explore.Calmly(func() { s.offer(s.TrySubmit, nil).want(ErrPoolOverload) })
			held.Arrive()
			waitAndTry(s)
		})
	})
	t.Run("against the completion", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.hold(1).Arrive()
			s.offer(s.TrySubmit, nil).want(nil, ErrPoolOverload)
			waitAndTry(s)
		})
	})
	t.Run("Do", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			var rival *job
			tried := explore.NewLatch(1)
			s.mustDo(func() {
				explore.Go(func() { rival = s.do(context.Background(), nil); tried.Arrive() })
			})
			tried.Wait()
			rival.want(nil, ErrPoolOverload)
			s.offer(s.Submit, nil).want(nil)
		}, WithNonblocking(true))
	})
}

func TestExploreBlockAgainstCompletion(t *testing.T) {
	t.Run("one slot", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			held := s.hold(1)
			explore.Go(func() { s.submit(nil) })
			held.Arrive()
			s.submit(nil)
		})
	})
	// Neither new task ends before both run, so no later completion makes up
	// for a wake-up that the first two lose.
	t.Run("two slots", func(t *testing.T) {
		checkBoth(t, 2, func(s *scene) {
			held, meet := s.hold(2), barrier(2)
			s.block(func() { s.submit(meet) })
			held.Arrive()
			s.submit(meet)
		})
	})
}

func TestExploreMaxBlockingTasks(t *testing.T) {
	checkBoth(t, 1, func(s *scene) {
		held := s.hold(1)
		var refused explore.Int[int64]
		for range 2 {
			explore.Go(func() {
				if s.offer(s.Submit, nil).want(nil, ErrPoolOverload).err != nil {
					refused.Add(1)
				}
			})
		}
		explore.Settle()
		explore.Assert(refused.Load() == 1 && s.Waiting() == 1, "want one refused and one waiting")
		explore.Calmly(func() { held.Arrive(); explore.Settle() })
	}, WithMaxBlockingTasks(1))
}

func TestExploreTune(t *testing.T) {
	t.Run("grow", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			held, meet := s.hold(1), barrier(3)
			s.limit = 3
			s.block(func() { s.submit(meet) })
			explore.Go(func() { s.submit(meet) })
			s.Tune(3)
			meet()
			explore.Calmly(func() { held.Arrive(); explore.Settle() })
		})
	})
	// The racing task may be admitted under either size, but must be counted.
	t.Run("shrink", func(t *testing.T) {
		checkBoth(t, 2, func(s *scene) {
			s.warm(2)
			held, racer := explore.NewLatch(1), explore.NewLatch(1)
			explore.Go(func() { s.offer(s.TrySubmit, held.Wait).want(nil); racer.Arrive() })
			s.Tune(1)
			racer.Wait()
			s.offer(s.TrySubmit, nil).want(ErrPoolOverload)
			explore.Settle()
			explore.Calmly(held.Arrive)
			s.limit = 1
			explore.Calmly(func() { s.assertRoom(1) })
		})
	})
}

func TestExploreCancel(t *testing.T) {
	t.Run("against completion", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			held := s.hold(1)
			ctx, cancel := explore.WithCancel()
			explore.Go(cancel)
			held.Arrive()
			s.offer(s.under(ctx), nil).want(nil, context.Canceled)
			s.assertRoom(1)
		})
	})
	// A wake-up spent on the waiter that gives up must pass to the next.
	t.Run("ahead of a waiter", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			held := s.hold(1)
			ctx, cancel := explore.WithCancel()
			s.block(func() { s.offer(s.under(ctx), nil).want(nil, context.Canceled) })
			s.block(func() { s.submit(nil) })
			held.Arrive()
			cancel()
		})
	})
	t.Run("before the slot is free", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			held := s.hold(1)
			ctx, cancel := explore.WithCancel()
			s.block(func() { s.offer(s.under(ctx), nil).want(context.Canceled) })
			cancel()
			held.Arrive()
			explore.Settle()
			s.assertRoom(1)
		})
	})
	t.Run("ahead of a job", func(t *testing.T) {
		check(t, 1, overtaking(func(s *scene) {
			held := s.hold(1)
			ctx, cancel := explore.WithCancel()
			s.block(func() { s.offer(s.under(ctx), nil).want(context.Canceled) })
			explore.Calmly(func() { hook.PoolOf(s.Pool).NewJob(func() {}).Request(1) })
			s.block(func() { s.submit(nil) })
			cancel()
			held.Arrive()
		}))
	})
	t.Run("against Release", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			held := s.hold(1)
			ctx, cancel := explore.WithCancel()
			explore.Go(cancel)
			explore.Go(s.Release)
			s.offer(s.under(ctx), nil).want(ErrPoolClosed, context.Canceled)
			explore.Settle()
			held.Arrive()
		})
	})
}

// batch submits a task for each body at once, and returns SubmitBatch's error.
func (s *scene) batch(ctx context.Context, bodies ...func()) error {
	n := len(bodies)
	jobs, tasks := make([]*job, n), make([]func(), n)
	for i, body := range bodies {
		jobs[i], tasks[i] = s.task(body)
	}
	accepted, err := s.SubmitBatch(ctx, tasks)
	clear(tasks) // the pool must not have kept the slice
	explore.Assert((accepted == n) == (err == nil), "SubmitBatch's count and error disagree")
	for i, j := range jobs {
		if j.decided = true; i >= accepted {
			j.err = err
		}
	}
	return err
}

func TestExploreSubmitBatch(t *testing.T) {
	whole := func(s *scene, n int, body func()) {
		err := s.batch(context.Background(), slices.Repeat([]func(){body}, n)...)
		explore.Assert(err == nil, "SubmitBatch: %v", err)
	}
	t.Run("barrier", func(t *testing.T) {
		check(t, 3, func(s *scene) { whole(s, 3, barrier(3)) })
	})
	t.Run("larger than the pool", func(t *testing.T) {
		check(t, 2, func(s *scene) { whole(s, 4, nil) })
	})
	t.Run("against Release", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			explore.Go(s.Release)
			err := s.batch(context.Background(), nil, nil, nil)
			explore.Assert(err == nil || err == ErrPoolClosed, "SubmitBatch: %v", err)
		})
	})
}

func TestExploreBacklog(t *testing.T) {
	t.Run("order", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			var order []int
			for i := range 4 {
				s.submit(func() { order = append(order, i) })
			}
			explore.Settle()
			explore.Assert(len(order) == 4 && slices.IsSorted(order), "a pool of one ran %v", order)
		}, WithBacklog(2))
	})
	t.Run("limit", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			held := s.hold(1)
			explore.Go(func() { s.submit(nil) })
			s.submit(nil)
			explore.Settle()
			explore.Assert(s.Stats().Queued == 0, "a task waits though a slot is free")
			explore.Calmly(func() { held.Arrive(); s.assertRoom(3) })
		}, WithBacklog(1))
	})
	// full leaves a pool of n running held tasks, with two more queued behind.
	full := func(s *scene, n int, queued func()) *explore.Latch {
		held := s.hold(n)
		explore.Calmly(func() { s.submit(queued); s.submit(queued); explore.Settle() })
		return held
	}
	t.Run("grow", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held := full(s, 1, barrier(2))
			s.limit = 2
			held.Arrive()
			s.Tune(2)
		}, WithBacklog(2))
	})
	t.Run("shrink", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			var inside explore.Int[int64]
			held := full(s, 2, func() {
				explore.Assert(inside.Add(1) == 1, "queued tasks ran together in a pool of one")
				inside.Add(-1)
			})
			s.Tune(1)
			held.Arrive()
		}, WithBacklog(2))
	})
	t.Run("shrink to order", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			held := s.hold(2)
			held.Arrive()
			s.Tune(1)
			var first explore.Bool
			s.submit(func() { first.Store(true) })
			s.submit(func() { explore.Assert(first.Load(), "a pool of one lost its order") })
		}, WithBacklog(3))
	})
	t.Run("Release", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held := full(s, 1, nil)
			held.Arrive()
			explore.Go(func() { s.offer(s.Submit, nil).want(nil, ErrPoolClosed) })
			s.Release()
		}, WithBacklog(2))
	})
}

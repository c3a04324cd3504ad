//go:build explore

package scenes

import (
	"context"
	"runtime"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

// The worker that ran the first task is on its way to park as the next comes.
func TestExploreParkAgainstSubmit(t *testing.T) {
	checkBoth(t, 0, func(s *scene) {
		ran := explore.NewLatch(1)
		s.submit(ran.Arrive)
		ran.Wait()
		s.submit(nil)
	})
}

func TestExploreTwoSubmitters(t *testing.T) {
	check(t, 2, func(s *scene) {
		s.warm(1)
		explore.Go(func() { s.submit(nil) })
		s.submit(nil)
	})
}

// Tasks that wait for each other need a worker each, and nothing tells the pool.
func TestExploreBarrier(t *testing.T) {
	t.Run("cold", func(t *testing.T) {
		check(t, 3, func(s *scene) {
			meet := barrier(3)
			for range 3 {
				s.submit(meet)
			}
		})
	})
	t.Run("warm", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			s.warm(2)
			meet := barrier(2)
			explore.Go(func() { s.submit(meet) })
			s.submit(meet)
		})
	})
	t.Run("nested", func(t *testing.T) {
		check(t, 3, func(s *scene) {
			meet := barrier(3)
			s.submit(func() { s.submit(meet); s.submit(meet); meet() })
		})
	})
}

// Workers park at one post and are wanted at another.
func TestExploreIdleLists(t *testing.T) {
	t.Run("sleepers elsewhere", func(t *testing.T) {
		checkBoth(t, 2, func(s *scene) {
			s.warm(2)
			meet := barrier(2)
			s.submit(meet)
			s.submit(meet)
		})
	})
	t.Run("a full crew", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			s.warm(2)
			long, short := s.hold(1), s.hold(1)
			short.Arrive()
			s.submit(nil)
			explore.Settle()
			explore.Go(func() { s.submit(long.Arrive) })
		}, WithBacklog(2))
	})
	t.Run("parking against Release", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.hold(1).Arrive()
			s.Release()
		})
	})
	t.Run("parking against expiry", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			held := s.hold(1)
			s.warm(1)
			held.Arrive()
			explore.Fire()
			s.assertAllExpire()
		})
	})
}

// More tasks than a deque holds, so that some travel through the shared queues.
func TestExploreBurst(t *testing.T) {
	check(t, 0, func(s *scene) {
		last := explore.NewLatch(1)
		s.submit(last.Wait)
		for range 4 {
			s.submit(nil)
		}
		s.submit(last.Arrive)
	})
}

func TestExploreExpiryAgainstSubmit(t *testing.T) {
	t.Run("due", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.warm(1)
			if explore.Choose(2) == 1 { // Either of two firings may be the one.
				explore.Calmly(func() { explore.Fire(); explore.Settle() })
			}
			explore.Fire()
			s.submit(nil)
		}, WithNonblocking(true))
	})
	t.Run("any time", func(t *testing.T) {
		checkOn(t, explore.Config{Timers: true}, 2, func(s *scene) {
			s.warm(1)
			s.submit(nil)
			s.assertAllExpire()
		})
	})
}

func TestExplorePanic(t *testing.T) {
	t.Run("blocked submitter", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.submit(func() { panic("boom") })
			s.submit(nil)
			s.assertRoom(1)
		}, WithPanicHandler(func(v any) { explore.Assert(v == "boom", "the handler got %v", v) }))
	})
	t.Run("queued task", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.submit(func() { panic("boom") })
			s.submit(nil)
		}, WithBacklog(1), WithPanicHandler(func(any) {}))
	})
	// The submitter counts the worker before it retires, and the tasks after its task has ended.
	t.Run("against a submitter", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			held := explore.NewLatch(1)
			aside(func() { s.submit(func() { held.Wait(); panic("boom") }) })
			held.Arrive()
			s.submit(nil)
		}, WithPanicHandler(func(any) {}))
	})
	t.Run("handler resubmits", func(t *testing.T) {
		var resubmit func()
		check(t, 1, func(s *scene) {
			resubmit = func() { s.submit(nil) }
			s.submit(func() { panic("boom") })
			s.assertRoom(1)
		}, WithNonblocking(true), WithPanicHandler(func(any) { resubmit() }))
	})
	t.Run("handler exits", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			s.submit(func() { panic("boom") })
			s.submit(nil)
			s.assertRoom(2)
		}, WithPanicHandler(func(any) { runtime.Goexit() }))
	})
}

func TestExploreGoexit(t *testing.T) {
	check(t, 1, func(s *scene) {
		s.submit(runtime.Goexit)
		s.submit(nil)
		s.assertRoom(1)
	}, WithDisablePurge(true))
}

// Two workers share out the inject queue, where the last task frees the first.
func TestExploreBatchPop(t *testing.T) {
	check(t, 0, func(s *scene) {
		s.warm(2)
		last := explore.NewLatch(1)
		err := s.batch(context.Background(), last.Wait, nil, nil, nil, last.Arrive)
		explore.Assert(err == nil, "SubmitBatch: %v", err)
	})
}

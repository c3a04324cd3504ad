//go:build explore

package scenes

import (
	"runtime"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

// A worker sleeps for the submitter that it has admitted. The task that it leaves in
// the queue must start, though the only other task waits for that one.
func TestExploreHandOff(t *testing.T) {
	admitted := func(s *scene) (free, held *explore.Latch) {
		held, free = s.hold(1), s.hold(1)
		return free, held
	}
	t.Run("the submitter wakes the worker", func(t *testing.T) {
		checkBoth(t, 2, func(s *scene) {
			free, held := admitted(s)
			s.block(func() { s.submit(held.Arrive) })
			free.Arrive()
		})
	})
	t.Run("two submitters", func(t *testing.T) {
		checkBoth(t, 2, func(s *scene) {
			held, meet := s.hold(2), barrier(2)
			s.block(func() { s.submit(meet) })
			s.block(func() { s.submit(meet) })
			held.Arrive()
		})
	})
	t.Run("against cancellation", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			free, held := admitted(s)
			ctx, cancel := explore.WithCancel()
			s.block(func() {
				if s.offer(s.under(ctx), held.Arrive).err != nil {
					held.Arrive()
				}
			})
			free.Arrive()
			cancel()
		})
	})
	t.Run("against Release", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			free, held := admitted(s)
			s.block(func() {
				if s.offer(s.Submit, held.Arrive).err != nil {
					held.Arrive()
				}
			})
			free.Arrive()
			s.Release()
		})
	})
	// Two slots come free, and only one worker: the other is held by no task.
	t.Run("beside a task that counts on the worker", func(t *testing.T) {
		check(t, 3, func(s *scene) {
			meet := barrier(3)
			s.submit(nil)
			explore.Calmly(func() { explore.Assert(s.Do(t.Context(), func() {}) == nil, "Do failed") })
			for range 3 {
				s.submit(meet)
			}
		})
	})
}

// With a backlog, the submitter is given a place there and not the slot.
func TestExploreHandOffWithBacklog(t *testing.T) {
	against := func(name string, short bool, event func(*scene)) {
		t.Run(name, func(t *testing.T) {
			check(t, 2, func(s *scene) {
				held, free := s.hold(1), s.hold(1)
				explore.Calmly(func() {
					if !short {
						s.in.ForgetShortTasks()
					}
					s.submit(nil)
				})
				s.block(func() {
					if s.offer(s.Submit, held.Arrive).err != nil {
						held.Arrive()
					}
				})
				free.Arrive()
				event(s)
			}, WithBacklog(1))
		})
	}
	against("short tasks", true, func(*scene) {})
	against("tasks in order", false, func(*scene) {})
	against("against Release", true, func(s *scene) { s.drain() })
	against("against Wait", false, func(s *scene) { s.wait() })
}

// A worker that has woken a submitter ends, and so never waits for it.
func TestExploreHandOffBeforeGoexit(t *testing.T) {
	checkBoth(t, 1, func(s *scene) {
		held := s.hold(1)
		s.block(func() { s.submit(runtime.Goexit) })
		s.block(func() { s.submit(nil) })
		held.Arrive()
		s.wait()
	})
}

// The pool shrinks while a worker sleeps with tasks in the backlog.
func TestExploreHandOffAgainstTune(t *testing.T) {
	check(t, 2, func(s *scene) {
		held := s.hold(2)
		explore.Calmly(func() { s.submit(nil) })
		s.block(func() { s.submit(nil) })
		held.Arrive()
		s.Tune(1)
	}, WithBacklog(1))
}

// Workers park at the end of their turns with tasks queued. Those block, and so need
// a worker each after all.
func TestExploreTurnEnds(t *testing.T) {
	check(t, 4, func(s *scene) {
		explore.Calmly(func() {
			s.in.ForgetShortTasks()
			compute, meet := func() { explore.Advance(TurnLength) }, barrier(2)
			for _, task := range []func(){compute, compute, meet, meet} {
				s.submit(task)
			}
		})
		explore.Settle()
	})
}

// A worker parks after a task to let an overtaken searcher have the next. That one may be
// parking at the same moment, and the tasks that follow need a worker each.
func TestExploreOvertakenSearcher(t *testing.T) {
	check(t, 3, func(s *scene) {
		s.warm(2)
		explore.Calmly(func() {
			s.in.ForgetShortTasks()
			s.submit(nil)
			s.in.Here().Overtaken.Set(true)
		})
		meet := barrier(2)
		s.submit(meet)
		s.submit(meet)
	})
}

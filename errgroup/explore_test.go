//go:build explore

package errgroup

import (
	"errors"
	"testing"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
	"github.com/forage/forage/internal/explore/exploretest"
	"github.com/forage/forage/internal/prim"
)

// A scene is a group whose tasks check the limit and count their runs.
type scene struct {
	Group
	limit            int64
	running, entered prim.Int64
	ended            prim.Int64
}

// check explores main with tasks of which nothing is known, and with short ones.
func check(t *testing.T, limit int, main func(*scene)) {
	for name, short := range map[string]bool{"unknown": false, "short": true} {
		t.Run(name, func(t *testing.T) {
			exploretest.Check(t, explore.Config{}, func() {
				s := &scene{limit: int64(limit)}
				clear(shortFuncs[:])
				explore.Calmly(func() {
					explore.Advance(time.Microsecond)
					s.SetLimit(limit)
					if short {
						shortTasksOf(s.task(nil)).Renew(clock.Now())
					}
				})
				main(s)
				explore.Settle()
				explore.Assert(s.taskQueue == taskQueue{tail: s.tail, sharing: s.sharing}, "the queue is not empty: %+v", s.taskQueue)
			})
		})
	}
}

// task returns a task that calls body, if any, and may run only once. Inlined,
// each call would have code of its own, and so its own record of short tasks.
//
//go:noinline
func (s *scene) task(body func() error) func() error {
	ran := false
	return func() (err error) {
		n := s.running.Add(1)
		explore.Assert(s.limit < 0 || n <= s.limit, "%d tasks run at a limit of %d", n, s.limit)
		explore.Assert(!ran, "a task ran twice")
		ran = true
		if body != nil {
			err = body()
		}
		s.running.Add(-1)
		s.ended.Add(1)
		return err
	}
}

// wait checks that Wait returns want, and only after n tasks.
func (s *scene) wait(n int64, want error) {
	err := s.Wait()
	ended := s.ended.Load()
	explore.Assert(err == want && ended == n, "Wait returned %v after %d tasks of %d", err, ended, n)
}

func TestExploreExactlyOnce(t *testing.T) {
	check(t, -1, func(s *scene) {
		for range 5 {
			s.Go(s.task(nil))
		}
		s.wait(5, nil)
	})
}

// Whichever two tasks block, the others run, with nobody in Wait.
func TestExploreSearcherRule(t *testing.T) {
	check(t, -1, func(s *scene) {
		first, held := explore.Choose(4), prim.NewParker()
		second := prim.NewParker()
		for i := range 5 {
			s.Go(s.task(func() error {
				s.entered.Add(1)
				switch i {
				case first:
					held.Park()
				case first + 1:
					second.Park()
				}
				return nil
			}))
		}
		explore.Settle()
		explore.Assert(s.entered.Load() == 5, "a task waits behind a blocked one")
		explore.Calmly(func() {
			held.Unpark()
			second.Unpark()
			s.wait(5, nil)
		})
	})
}

func TestExploreLimitWithRacingCallers(t *testing.T) {
	for name, limit := range map[string]int{"one": 1, "two": 2} {
		t.Run(name, func(t *testing.T) {
			check(t, limit, func(s *scene) {
				done, n := prim.NewParker(), int64(3)
				prim.Go(func() {
					s.Go(s.task(nil))
					if s.TryGo(s.task(nil)) {
						n++
					}
					done.Unpark()
				})
				s.Go(s.task(nil))
				s.Go(s.task(nil))
				done.Park()
				s.wait(n, nil)
			})
		})
	}
}

func TestExploreBlockedCallsKeepOrder(t *testing.T) {
	check(t, 1, func(s *scene) {
		held := prim.NewParker()
		nth := func(n int64) func() error {
			return s.task(func() error {
				explore.Assert(s.ended.Load() == n, "task %d ran out of turn", n)
				return nil
			})
		}
		explore.Calmly(func() {
			s.Go(s.task(func() error { held.Park(); return nil }))
			for n := range int64(2) {
				prim.Go(func() { s.Go(nth(n + 1)) })
				explore.Settle()
			}
		})
		held.Unpark()
		if !s.TryGo(nth(3)) {
			s.Go(nth(3))
		}
		s.wait(4, nil)
	})
}

func TestExploreWaitersAndNestedFailure(t *testing.T) {
	failure := errors.New("failure")
	check(t, -1, func(s *scene) {
		s.Go(s.task(func() error {
			s.Go(s.task(func() error { return failure }))
			s.Go(s.task(nil))
			return nil
		}))
		done := prim.NewParker()
		prim.Go(func() { s.wait(3, failure); done.Unpark() })
		s.wait(3, failure)
		done.Park()
	})
}

func TestExploreCancelPrecedesTheFreeSlot(t *testing.T) {
	failure := errors.New("failure")
	check(t, 2, func(s *scene) {
		var cancelled prim.Bool
		s.cancel = func(error) { cancelled.Store(true) }
		s.Go(s.task(func() error { return failure }))
		s.Go(s.task(func() error { return failure }))
		s.Go(s.task(func() error {
			explore.Assert(cancelled.Load(), "a failed task's slot was freed before cancel")
			return nil
		}))
		s.wait(3, failure)
	})
}

func TestExploreRacingErrorsAgreeWithTheCause(t *testing.T) {
	check(t, -1, func(s *scene) {
		var cause prim.Pointer[error]
		s.cancel = func(err error) { cause.CompareAndSwap(nil, &err) }
		s.Go(s.task(func() error { return errors.New("one") }))
		s.Go(s.task(func() error { return errors.New("another") }))
		err := s.Wait()
		explore.Assert(err != nil && err == *cause.Load(), "Wait returned %v, not the cause", err)
	})
}

func TestExploreLiftingTheLimit(t *testing.T) {
	check(t, 1, func(s *scene) {
		s.limit = -1
		held := prim.NewParker()
		s.Go(s.task(func() error { held.Park(); return nil }))
		prim.Go(func() { s.SetLimit(-1) })
		s.Go(s.task(nil))
		s.Go(s.task(func() error { held.Unpark(); return nil }))
		s.wait(3, nil)
	})
}

// Each task either runs or is refused, and a refusal comes out of Wait.
func TestExplorePoolRacesRelease(t *testing.T) {
	check(t, 1, func(s *scene) {
		p, err := forage.NewPool(1, forage.WithDisablePurge(true))
		explore.Assert(err == nil, "NewPool: %v", err)
		s.SetPool(p)
		prim.Go(p.Release)
		s.Go(s.task(nil))
		s.Go(s.task(nil))
		err = s.Wait()
		ended := s.ended.Load()
		explore.Assert(err == nil && ended == 2 || err == forage.ErrPoolClosed && ended < 2,
			"Wait returned %v after %d tasks", err, ended)
		explore.Settle()
		explore.Assert(s.ended.Load() == ended, "a task ran after Wait")
	})
}

// The first task turns out long, and the others wait for each other.
func TestExploreTasksTurnLong(t *testing.T) {
	check(t, -1, func(s *scene) {
		meet := explore.NewLatch(4)
		for range 4 {
			s.Go(s.task(func() error {
				explore.Advance(time.Millisecond)
				meet.Arrive()
				meet.Wait()
				return nil
			}))
		}
		s.wait(4, nil)
	})
}

func TestExploreOverwriteAfterWait(t *testing.T) {
	check(t, -1, func(s *scene) {
		s.Go(s.task(nil))
		s.wait(1, nil)
		s.Group = Group{}
	})
	t.Run("with a blocked caller", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held := explore.NewLatch(1)
			explore.Calmly(func() {
				s.Go(s.task(func() error { held.Wait(); return nil }))
				prim.Go(func() { s.Go(s.task(nil)) })
				explore.Settle()
			})
			held.Arrive()
			s.wait(2, nil)
			s.Group = Group{}
		})
	})
	t.Run("with a caller that could give up", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held := explore.NewLatch(1)
			ctx, _ := explore.WithCancel()
			explore.Calmly(func() {
				s.Go(s.task(func() error { held.Wait(); return nil }))
				prim.Go(func() { explore.Assert(s.GoContext(ctx, s.task(nil)) == nil, "GoContext failed") })
				explore.Settle()
			})
			held.Arrive()
			s.wait(2, nil)
			s.Group = Group{}
		})
	})
}

// A worker sleeps for the caller that it has admitted, and the other worker may take
// that caller's task and end the group meanwhile.
func TestExploreHandOff(t *testing.T) {
	check(t, 2, func(s *scene) {
		held := explore.NewLatch(1)
		explore.Calmly(func() {
			for range 2 {
				s.Go(s.task(func() error { held.Wait(); return nil }))
			}
			explore.Settle()
		})
		prim.Go(held.Arrive)
		s.Go(s.task(nil))
		s.Go(s.task(nil))
		s.wait(4, nil)
		explore.Assert(!s.searching(), "Wait returned while a worker had yet to take the lock")
		s.Group = Group{}
	})
}

// A caller that has paused goes on although every task blocks.
func TestExplorePause(t *testing.T) {
	check(t, -1, func(s *scene) {
		held := explore.NewLatch(1)
		for range 6 {
			s.Go(s.task(func() error { held.Wait(); return nil }))
		}
		explore.Calmly(func() {
			held.Arrive()
			s.wait(6, nil)
		})
	})
}

func TestExploreGoContextAgainstAFreeSlot(t *testing.T) {
	check(t, 1, func(s *scene) {
		ctx, cancel := explore.WithCancel()
		s.Go(s.task(nil))
		prim.Go(cancel)
		n, err := int64(2), s.GoContext(ctx, s.task(nil))
		if err == nil {
			n++
		}
		s.Go(s.task(nil))
		s.wait(n, err)
	})
}

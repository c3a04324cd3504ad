//go:build explore

package scenes

import (
	"context"
	"runtime"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

// A turnout counts how often each part of a fork-join has run.
type turnout []explore.Int[int64]

func (c turnout) part(i int) func() { return func() { c[i].Add(1) } }

func (c turnout) assertOnce() {
	for i := range c {
		n := c[i].Load()
		explore.Assert(n == 1, "part %d ran %d times", i, n)
	}
}

func TestExploreJoin(t *testing.T) {
	// The second Join may reuse what the first left in a queue.
	t.Run("twice", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			c := make(turnout, 4)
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
			c := make(turnout, 3)
			Join(s.Pool, c.part(0), func() { Join(s.Pool, c.part(1), c.part(2)) })
			c.assertOnce()
			s.assertRoom(1)
		})
	})
	t.Run("against Release", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			c := make(turnout, 2)
			explore.Go(s.Release)
			Join(s.Pool, c.part(0), c.part(1))
			c.assertOnce()
		})
	})
	// Looking for its request, the caller takes out a task and puts it back.
	t.Run("beside a task", func(t *testing.T) {
		check(t, 0, func(s *scene) {
			c := make(turnout, 1)
			Join(s.Pool, func() { s.submit(nil) }, c.part(0))
			c.assertOnce()
		})
	})
	t.Run("panic", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			c, bad := make(turnout, 2), explore.Choose(2)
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
			c, bad := make(turnout, 2), explore.Choose(2)
			parts := [2]func(){c.part(0), c.part(1)}
			parts[bad] = func() { c[bad].Add(1); runtime.Goexit() }
			explore.Go(func() {
				defer c.assertOnce()
				Join(s.Pool, parts[0], parts[1])
				explore.Assert(false, "Join returned after its part's Goexit")
			})
		})
	})
	t.Run("panic during Goexit", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			c, bad := make(turnout, 2), explore.Choose(2)
			parts := [2]func(){c.part(0), c.part(1)}
			parts[bad] = func() { c[bad].Add(1); defer panic("boom"); runtime.Goexit() }
			explore.Go(func() {
				defer func() {
					explore.Assert(recover() != nil, "Join did not raise its part's panic")
					c.assertOnce()
				}()
				Join(s.Pool, parts[0], parts[1])
			})
		})
	})
}

// loop runs For with one part for each count, and calls then, if set, in each.
func (c turnout) loop(s *scene, then func(i int)) {
	defer c.assertOnce()
	For(s.Pool, len(c), func(i int) {
		if c[i].Add(1); then != nil {
			then(i)
		}
	})
}

// meeting returns a body in which parts a and b wait for each other, so that the
// loop ends only if it gets help.
func meeting(a, b int) func(int) {
	meet := barrier(2)
	return func(i int) {
		if i == a || i == b {
			meet()
		}
	}
}

// In this build a goroutine's first part comes alone, and then half of what is
// left. So of five parts, the caller can get 1 and 2 as a run.
func TestExploreJoinLoop(t *testing.T) {
	t.Run("single parts", func(t *testing.T) {
		check(t, 2, func(s *scene) {
			c := make(turnout, 3)
			c.loop(s, nil)
			s.assertRoom(2)
			c.assertOnce()
		})
	})
	t.Run("steal against the owner", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			c := make(turnout, 5)
			c.loop(s, nil)
			explore.Settle()
			c.assertOnce()
		})
	})
	t.Run("blocked in a run", func(t *testing.T) {
		check(t, 1, func(s *scene) { make(turnout, 5).loop(s, meeting(1, 2)) })
	})
	t.Run("workers request workers", func(t *testing.T) {
		check(t, 3, func(s *scene) {
			meet := barrier(4)
			make(turnout, 4).loop(s, func(int) { meet() })
		})
	})
	t.Run("Goexit in a run", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			explore.Go(func() {
				make(turnout, 5).loop(s, func(i int) {
					if i == 1 {
						runtime.Goexit()
					}
				})
				explore.Assert(false, "For returned after its part's Goexit")
			})
		})
	})
}

func TestExploreJoinStanding(t *testing.T) {
	t.Run("against a completion", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.hold(1).Arrive()
			make(turnout, 2).loop(s, meeting(0, 1))
		})
	})
	t.Run("withdrawn against a completion", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.hold(1).Arrive()
			make(turnout, 2).loop(s, nil)
			s.assertRoom(1)
		})
	})
	t.Run("behind a submitter", func(t *testing.T) {
		checkBoth(t, 1, func(s *scene) {
			held := s.hold(1)
			s.block(func() { s.submit(nil) })
			held.Arrive()
			make(turnout, 2).loop(s, meeting(0, 1))
		})
	})
	t.Run("against Release", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held := s.hold(1)
			explore.Go(func() { s.Release(); held.Arrive() })
			make(turnout, 2).loop(s, nil)
		})
	})
	t.Run("in a backlog", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held := s.hold(1)
			explore.Go(func() { s.submit(nil); held.Arrive() })
			make(turnout, 2).loop(s, nil)
			s.assertRoom(3)
		}, WithBacklog(2))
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

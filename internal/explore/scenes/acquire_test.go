//go:build explore

package scenes

import (
	"context"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

// holding returns a way to run a task under n slots, which the scene's limit counts.
func (s *scene) holding(acquire func(int) (func(), error), n int) func(func()) error {
	return func(task func()) error {
		release, err := acquire(n)
		if err == nil {
			s.running.Add(int64(n - 1))
			task()
			s.running.Add(int64(1 - n))
			release()
		}
		return err
	}
}

func acquireOn(ctx context.Context, p *Pool) func(int) (func(), error) {
	return func(n int) (func(), error) { return p.Acquire(ctx, n) }
}

func TestExploreAcquire(t *testing.T) {
	ctx := context.Background()
	with := func(name string, size int, play func(*scene), options ...Option) {
		t.Run(name, func(t *testing.T) { check(t, size, play, options...) })
	}
	againstDo := func(s *scene) {
		explore.Go(func() { s.mustDo(nil) })
		s.offer(s.holding(acquireOn(ctx, s.Pool), 2), nil).want(nil)
		s.assertRoom(2)
	}
	with("against Do", 2, againstDo)
	with("against a cancellation", 2, func(s *scene) {
		held := s.holdByDo()
		ctx, cancel := explore.WithCancel()
		s.block(func() { s.offer(s.holding(acquireOn(ctx, s.Pool), 2), nil).want(nil, context.Canceled) })
		s.block(func() { s.mustDo(nil) })
		explore.Go(cancel)
		held.Arrive()
		s.assertRoom(2)
	})
	with("against Tune", 2, func(s *scene) {
		held := s.holdByDo()
		s.block(func() { s.offer(s.holding(acquireOn(ctx, s.Pool), 2), nil).want(nil) })
		held.Arrive()
		s.Tune(1)
		s.assertRoom(1)
	})
	with("in a sub", 3, func(s *scene) {
		a := s.sub(nil, 2)
		explore.Go(func() { a.offer(doOn(ctx, a.Pool), nil).want(nil) })
		a.offer(s.holding(acquireOn(ctx, a.Pool), 2), func() {
			explore.Assert(a.running.Load() == 1, "a task ran beside one that has every slot of the sub")
		}).want(nil)
		s.assertRoom(3)
	})
	with("try behind a stalled caller", 3, func(s *scene) {
		a := s.sub(nil, 2)
		held := a.hold()
		s.block(func() { a.offer(s.holding(acquireOn(ctx, a.Pool), 2), nil).want(nil) })
		a.offer(a.TrySubmit, nil).want(ErrPoolOverload)
		letGo(held)
	})
	with("with a backlog", 2, func(s *scene) {
		s.submit(nil)
		s.offer(s.holding(acquireOn(ctx, s.Pool), 2), nil).want(nil)
	}, WithBacklog(2))
	with("try with a backlog", 2, func(s *scene) {
		explore.Go(func() { s.submit(nil) })
		s.offer(s.holding(s.TryAcquire, 2), nil).want(nil, ErrPoolOverload)
	}, WithBacklog(2))
}

// A task is submitted while a call of TryAcquire is taking a slot, and the
// caller then waits for it.
func TestExploreTryAcquireAgainstSubmit(t *testing.T) {
	check(t, 2, func(s *scene) {
		ran := explore.NewLatch(1)
		explore.Go(func() { s.submit(ran.Arrive) })
		release, err := s.TryAcquire(1)
		explore.Assert(err == nil, "TryAcquire: %v", err)
		ran.Wait()
		release()
	}, WithBacklog(2))
}

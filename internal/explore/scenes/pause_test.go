//go:build explore

package scenes

import (
	"context"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

// In this build a submitter pauses at its second spill. No task ends until it has gone on.
func TestExplorePauseBehindQueuedTasks(t *testing.T) {
	with := func(name string, submit func(s *scene, task func())) {
		t.Run(name, func(t *testing.T) {
			check(t, 0, func(s *scene) {
				held := explore.NewLatch(1)
				submit(s, held.Wait)
				letGo(held)
			})
		})
	}
	with("Submit", func(s *scene, task func()) {
		explore.Calmly(func() {
			for range 6 {
				s.submit(task)
			}
		})
		s.submit(task)
	})
	with("SubmitBatch", func(s *scene, task func()) {
		explore.Assert(s.batch(context.Background(), task, task, task, task) == nil, "SubmitBatch failed")
		explore.Calmly(func() { explore.Assert(s.Stats().Queued < 4, "the submitter did not wait for its batch") })
	})
	with("cancelled", func(s *scene, task func()) {
		ctx, cancel := explore.WithCancel()
		explore.Go(cancel)
		_ = s.batch(ctx, task, task, task, task)
	})
}

// The searcher for which a refused caller pauses may find a task or park at any moment.
func TestExplorePauseBeforeARefusal(t *testing.T) {
	t.Run("the searcher finds a task", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			held := explore.NewLatch(1)
			s.submit(held.Wait)
			s.offer(s.TrySubmit, nil).want(ErrPoolOverload)
			letGo(held)
		})
	})
	t.Run("the searcher parks", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.warm(1)
			held := s.holdByDo()
			s.in.Wake()
			s.offer(s.TrySubmit, nil).want(ErrPoolOverload)
			letGo(held)
		})
	})
	t.Run("two callers", func(t *testing.T) {
		check(t, 1, func(s *scene) {
			s.submit(nil)
			explore.Go(func() { s.offer(s.TrySubmit, nil).want(nil, ErrPoolOverload) })
			s.offer(s.TrySubmit, nil).want(nil, ErrPoolOverload)
		})
	})
}

// A searcher parks because a thief is in its way, and the thief leaves a task behind.
func TestExploreParkBehindAThief(t *testing.T) {
	checkOn(t, explore.Config{Procs: 3}, 2, func(s *scene) {
		s.warm(2)
		meet := barrier(2)
		explore.Calmly(func() {
			s.in.ForgetShortTasks()
			s.submit(meet)
			s.submit(meet)
		})
	})
}

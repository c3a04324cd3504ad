//go:build explore

package scenes

import (
	"context"
	"slices"
	"testing"
	"time"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

// Tasks that are not known to be short have a worker each by the time that they
// are accepted. That holds only while no thief is stopped, behind which a worker would park.
func TestExploreRampUp(t *testing.T) {
	submitAll := func(s *scene, held func()) {
		for range 3 {
			s.submit(held)
		}
	}
	with := func(name string, forget func(*scene), submit func(*scene, func())) {
		t.Run(name, func(t *testing.T) {
			check(t, 3, func(s *scene) {
				s.warm(1)
				forget(s)
				held := explore.NewLatch(1)
				explore.Calmly(func() { submit(s, held.Wait) })
				s.assertAwake(3)
				explore.Calmly(func() { held.Arrive(); explore.Settle() })
			})
		})
	}
	with("unknown tasks", func(s *scene) { s.in.ForgetShortTasks() }, submitAll)
	with("after a pause", func(*scene) { explore.Advance(time.Millisecond) }, submitAll)
	with("a batch", func(s *scene) { s.in.ForgetShortTasks() }, func(s *scene, held func()) {
		explore.Assert(s.batch(context.Background(), held, held, held) == nil, "SubmitBatch failed")
	})
}

// assertAwake asserts that n workers are in a task or on their way to one.
func (s *scene) assertAwake(n int) {
	explore.Calmly(func() { explore.Assert(s.Stats().Busy == n, "a task has no worker on its way") })
}

// Tasks that were taken to be short turn out long. The first successor must notice.
func TestExploreTasksTurnLong(t *testing.T) {
	long := func(s *scene) {
		meet := barrier(4)
		task := func() { explore.Advance(100 * time.Microsecond); meet() }
		explore.Assert(s.batch(context.Background(), slices.Repeat([]func(){task}, 4)...) == nil, "SubmitBatch failed")
		explore.Settle()
	}
	t.Run("all run", func(t *testing.T) { check(t, 4, long) })
	t.Run("is revoked", func(t *testing.T) {
		check(t, 7, func(s *scene) {
			explore.Calmly(func() {
				held := explore.NewLatch(1)
				for range 7 {
					s.submit(func() { explore.Advance(100 * time.Microsecond); held.Wait() })
				}
				explore.Settle()
				explore.Assert(!s.in.HasShortTasks(), "long tasks are still taken to be short")
				held.Arrive()
				explore.Settle()
			})
		})
	})
}

// Tasks may become known to be short, or cease to be, at any moment of a backlog's life.
func TestExploreBacklogChangesPace(t *testing.T) {
	check(t, 2, func(s *scene) {
		held := s.hold(1)
		explore.Go(s.in.ForgetShortTasks)
		for range 3 {
			s.submit(nil)
		}
		explore.Settle()
		explore.Assert(s.Stats().Queued == 0, "a task waits though a slot is free")
		explore.Calmly(func() { held.Arrive(); explore.Settle() })
	}, WithBacklog(3))
}

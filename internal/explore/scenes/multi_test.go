//go:build explore

package scenes

import (
	"context"
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
	"github.com/forage/forage/internal/explore/exploretest"
)

func TestExploreMultiPool(t *testing.T) {
	with := func(name string, procs int, play func(*MultiPool)) {
		t.Run(name, func(t *testing.T) {
			exploretest.Check(t, explore.Config{Procs: procs}, func() {
				m, err := NewMultiPool(2, 1, RoundRobin)
				explore.Assert(err == nil, "NewMultiPool: %v", err)
				play(m)
				explore.Settle()
				explore.Calmly(func() { _ = m.ReleaseContext(context.Background()) })
			})
		})
	}
	// The task on the second member submits to the first, which Wait has passed.
	with("Wait", 2, func(m *MultiPool) {
		submit := func(task func()) { explore.Assert(m.Submit(task) == nil, "an open pool refused a task") }
		explore.Calmly(func() { submit(func() {}); explore.Settle() })
		var ended explore.Bool
		submit(func() { submit(func() { ended.Store(true) }) })
		explore.Assert(m.Wait(context.Background()) == nil, "Wait failed")
		explore.Assert(ended.Load(), "Wait returned before a task's task")
	})
	// A push counts its task before it spends the permit, so Wait can find the count
	// complete and the first member empty. One P has that permit at hand.
	with("Wait during a push", 1, func(m *MultiPool) {
		submit := func(task func()) { explore.Assert(m.Submit(task) == nil, "an open pool refused a task") }
		var ended explore.Bool
		pushing, held := explore.NewLatch(1), explore.NewLatch(1)
		aside(func() { submit(func() {}) })
		aside(func() { submit(func() { held.Wait(); pushing.Arrive(); submit(func() { ended.Store(true) }) }) })
		held.Arrive()
		pushing.Wait()
		explore.Assert(m.Wait(context.Background()) == nil, "Wait failed")
		explore.Assert(ended.Load(), "Wait returned before a task's task")
	})
	with("Reboot against Release", 2, func(m *MultiPool) {
		var runs explore.Int[int64]
		var err error
		cycle := func() { _ = m.ReleaseContext(context.Background()); m.Reboot() }
		explore.Go(func() { err = m.Submit(func() { runs.Add(1) }) })
		explore.Go(cycle)
		cycle()
		explore.Settle()
		explore.Assert(err == nil && runs.Load() == 1 || err == ErrPoolClosed && runs.Load() == 0, "a task was lost or ran though refused")
		for i := range 2 {
			explore.Assert(IsMemberClosed(m, i) == m.IsClosed(), "a member is open and its multi-pool closed, or the reverse")
		}
	})
}

//go:build !explore

package errgroup_test

import (
	"math"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLimitOfZeroAdmitsNothing(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g := m.limited(0)
		assert.False(t, g.TryGo(failWith(errSecond)))
		admitted := aside(func() { g.Go(failWith(errFirst)) })
		assert.False(t, admitted.Load())
		assert.NoError(t, g.Wait())

		g.SetLimit(1)
		assert.Same(t, errFirst, g.Wait(), "a new limit admits the blocked call")
	})
}

func TestNegativeLimitLiftsItWhileActive(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g, all := m.limited(1), meet(5)
		g.Go(all)
		for range 3 {
			require.False(t, aside(func() { g.Go(all) }).Load())
		}
		g.SetLimit(-1)
		assert.True(t, g.TryGo(all))
		assert.NoError(t, g.Wait())
	})
}

func TestChangingTheLimitWhileActivePanics(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g, h := m.limited(2), make(hold)
		g.Go(h.task)
		g.Go(h.task)
		for _, n := range []int{0, 1, 2, 3} {
			assert.PanicsWithError(t, "errgroup: modify limit while 2 goroutines in the group are still active",
				func() { g.SetLimit(n) })
		}
		assert.False(t, g.TryGo(succeed), "the old limit stands")
		close(h)
		assert.NoError(t, g.Wait())

		g.SetLimit(3)
		all := meet(3)
		for range 3 {
			g.Go(all)
		}
		assert.NoError(t, g.Wait())
	})
}

func TestFirstLimitWhileTasksRun(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g, h := m.group(), make(hold)
		for range 3 {
			g.Go(h.task)
		}
		g.SetLimit(2)
		admitted := aside(func() { g.Go(succeed) })
		h.end(nil)
		assert.False(t, admitted.Load(), "two still run")
		h.end(nil)
		assert.True(t, admitted.Load())
		h.end(nil)
		assert.NoError(t, g.Wait())
	})
}

func TestHugeLimitIsNotCut(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g := m.limited(math.MaxInt/2 + 1) // its low 32 bits are zero, where int has 64
		assert.True(t, g.TryGo(succeed))
		assert.NoError(t, g.Wait())
	})
}

func TestBlockedCallsAreServedInOrder(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g, h := m.limited(1), make(hold)
		g.Go(h.task)
		var want, got []int
		for i := range 100 {
			want = append(want, i)
			aside(func() { g.Go(func() error { got = append(got, i); return nil }) })
		}
		close(h)
		assert.NoError(t, g.Wait())
		assert.Equal(t, want, got)
	})
}

func TestTryGoCannotOvertake(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g, h := m.limited(1), make(hold)
		g.Go(h.task)
		served, seen := 0, 0
		for range 50 {
			aside(func() { g.Go(func() error { served++; return nil }) })
		}
		close(h)
		for !g.TryGo(func() error { seen = served; return nil }) {
			runtime.Gosched()
		}
		assert.NoError(t, g.Wait())
		assert.Equal(t, 50, seen)
	})
}

func TestLimitIsNeverExceeded(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		for _, limit := range []int{1, 2, 7} {
			g := m.limited(limit)
			var running gauge
			task := func() error {
				running.enter()
				defer running.leave()
				runtime.Gosched()
				return nil
			}
			var callers sync.WaitGroup
			for range 10 {
				callers.Go(func() {
					for range 100 {
						g.Go(task)
						g.TryGo(task)
					}
				})
			}
			callers.Wait()
			assert.NoError(t, g.Wait())
			assert.LessOrEqual(t, running.peak.Load(), int64(limit))
		}
	})
}

func TestSlotIsFreeAsSoonAsItsTaskReturns(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g, h := m.limited(10), make(hold)
		for range 9 {
			g.Go(succeed)
		}
		g.Go(h.task) // most likely on the goroutine that ran the others
		synctest.Wait()
		for range 9 {
			assert.True(t, g.TryGo(h.task))
		}
		assert.False(t, g.TryGo(h.task))
		close(h)
		assert.NoError(t, g.Wait())
	})
}

func TestEverySlotIsFreeWhenWaitReturns(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g := m.group()
		for round := range 1000 {
			limit := 1 + round%4
			g.SetLimit(limit) // panics if a slot is held
			for range limit {
				require.True(t, g.TryGo(succeed))
			}
			require.NoError(t, g.Wait())
		}
	})
}

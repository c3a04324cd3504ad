package contract

// The behaviour of ants: Running, Free, Waiting, Tune and expiry.

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestRunningCountsATaskWhenSubmitReturns(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const size = 100
		p := k.open(t, size)
		g := newGate(t)
		require.Zero(t, p.Running())
		for n := 1; n <= size; n++ {
			require.NoError(t, p.Submit(g.task))
			require.Equal(t, n, p.Running())
			require.Equal(t, size-n, p.Free())
		}
	})
}

func TestRunningCountsIdleWorkersUntilTheyExpire(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for option, expiry := range map[time.Duration]time.Duration{0: time.Second, time.Minute: time.Minute} {
			p := k.open(t, 10, forage.WithExpiryDuration(option))
			warm(t, p, 3)
			time.Sleep(expiry - 1)
			synctest.Wait()
			require.Equal(t, []int{3, 7}, []int{p.Running(), p.Free()})
			time.Sleep(expiry + 1)
			synctest.Wait()
			require.Equal(t, []int{0, 10}, []int{p.Running(), p.Free()})
			requireRoom(t, p, 10)
		}
	})
}

func TestRunningFallsToWhatATrickleNeeds(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 20)
		warm(t, p, 20)
		for range 300 {
			require.NoError(t, p.Submit(nothing))
			time.Sleep(10 * time.Millisecond)
		}
		require.Equal(t, 1, p.Running())
	})
}

func TestRunningIsNoMoreThanWasNeededAtOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, needed := range []int{1, 2, 5} {
			p := k.open(t, 1000)
			for range scaled(300) {
				for range needed {
					require.NoError(t, p.Submit(nothing))
				}
				synctest.Wait()
				require.LessOrEqual(t, p.Running(), needed)
			}
		}
	})
}

func TestRunningStaysWithinTheSize(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 3)
		var g gauge
		submit := func() {
			for range scaled(1000) {
				assert.NoError(t, p.Submit(g.task))
				assert.LessOrEqual(t, p.Running(), 3)
			}
		}
		together(0, submit, submit, submit)
	})
}

func TestRunningFallsToZeroOnlyByReleaseUnderDisablePurge(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 4, forage.WithDisablePurge(true), forage.WithExpiryDuration(time.Millisecond))
		warm(t, p, 4)
		time.Sleep(time.Hour)
		require.Equal(t, 4, p.Running())
		p.Release()
		synctest.Wait()
		require.Zero(t, p.Running())
	})
}

func TestFreeIsNegativeAfterShrinking(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 5)
		g := occupy(t, p, 5)
		p.Tune(2)
		require.Equal(t, []int{2, 5, -3}, []int{p.Cap(), p.Running(), p.Free()})
		g.let(5)
		require.LessOrEqual(t, p.Running(), 2, "workers past the size leave when their task ends")
	})
}

func TestWaitingCountsBlockedSubmittersOnly(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, forage.WithBacklog(2))
		g := occupy(t, p, 3)
		begin(func() error { return p.Wait(t.Context()) })
		require.Zero(t, p.Waiting())
		for range 3 {
			beginSubmit(p, g.task)
		}
		for n := 3; n >= 0; n-- {
			require.Equal(t, n, p.Waiting())
			g.let(1)
		}
	})
}

func TestMaxBlockingTasksBoundsWaitersExactly(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const bound, callers = 3, 10
		p := k.open(t, 1, forage.WithMaxBlockingTasks(bound))
		for range scaled(100) {
			g := occupy(t, p, 1)
			var refused atomic.Int64
			for range callers {
				go func() {
					if p.Submit(g.task) == forage.ErrPoolOverload {
						refused.Add(1)
					}
				}()
			}
			synctest.Wait()
			require.Equal(t, bound, p.Waiting())
			require.EqualValues(t, callers-bound, refused.Load())

			g.let(1)
			beginSubmit(p, g.task).requireBlocked(t) // in the place that was left
			g.open()
			synctest.Wait()
			require.EqualValues(t, 1+bound+1, g.entered.Load())
		}
	})
}

func TestNonblockingAndNegativeMaxBlockingTasksNeverBlock(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, options := range []forage.Options{
			{Nonblocking: true},
			{MaxBlockingTasks: -1},
			{Nonblocking: true, MaxBlockingTasks: 5},
		} {
			p := k.open(t, 1, forage.WithOptions(options))
			require.NoError(t, p.Submit(newGate(t).task))
			beginSubmit(p, never(t)).requireReturned(t, forage.ErrPoolOverload)
		}
	})
}

func TestTuneIsIgnored(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		unlimited := k.open(t, -1)
		unlimited.Tune(1)
		require.Equal(t, -1, unlimited.Cap())
		require.Equal(t, 5, occupy(t, unlimited, 5).held())

		fixed, plain := k.open(t, 3, forage.WithPreAlloc(true)), k.open(t, 3)
		fixed.Tune(1)
		fixed.Tune(9)
		plain.Tune(0)
		plain.Tune(-1)
		for _, p := range []*subject{fixed, plain} {
			require.Equal(t, 3, p.Cap())
			requireRoom(t, p, 3)
		}
	})
}

func TestTuneWorksOnAClosedPool(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		p.Release()
		p.Tune(4)
		require.Equal(t, 4, p.Cap())
		same(t, forage.ErrPoolClosed, p.Submit(never(t)))
		p.Reboot()
		requireRoom(t, p, 4)
	})
}

func TestTuneGrowingByKAdmitsKWaiters(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		g := occupy(t, p, 1)
		for range 10 {
			beginSubmit(p, g.task)
		}
		for _, size := range []int{2, 5, 20} {
			p.Tune(size)
			require.Equal(t, min(size, 11), g.held())
			require.Equal(t, max(11-size, 0), p.Waiting())
		}
	})
}

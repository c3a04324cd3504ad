package contract

// Faults of ants v2.12.1 that forage must not have. The rest of them are
// covered where their subject is: TestSizeIsNotCutTo32Bits,
// TestZeroAndNilArgumentsAreDelivered, TestLeastTasksIgnoresIdleWorkers,
// TestMultiPoolTimeoutKeepsItsCause and the TestNothing tests.

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestFaultSubmitRacingReleaseStaysBlocked(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		p := k.open(t, 1)
		submit := func() { assert.Equal(t, forage.ErrPoolClosed, p.Submit(never(t))) }
		for round := range scaled(1000) {
			g := occupy(t, p, 1)
			together(round, submit, p.Release, submit)
			g.open()
			p.Reboot()
		}
	})
}

func TestFaultTuneRacingSubmitLosesTheWakeUp(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		p := k.open(t, 1)
		occupy(t, p, 1)
		for round := range scaled(1000) {
			p.Tune(1)
			together(round, func() { assert.NoError(t, p.Submit(nothing)) }, func() { p.Tune(2) })
		}
	})
}

func TestFaultSubmitBlocksOnAPoolEmptiedByAPanic(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		p := k.open(t, 1, forage.WithDisablePurge(true), forage.WithPanicHandler(func(any) {}))
		for range scaled(1000) {
			require.NoError(t, p.Submit(explode))
			require.NoError(t, p.Submit(runtime.Goexit))
		}
	})
}

func TestFaultTuneLeavesAWarmPoolAtItsOldSize(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 16)
		warm(t, p, 16)
		p.Tune(2)
		g := newGate(t)
		for range 16 {
			go func() { assert.NoError(t, p.Submit(g.task)) }()
		}
		require.Equal(t, 2, g.held())
		require.Equal(t, 14, p.Waiting())
		g.let(16)
		require.Equal(t, 2, g.most())
	})
}

func TestFaultATaskOutlivesReleaseTimeout(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 4)
		for round := range scaled(1000) {
			var released atomic.Bool
			submit := func() {
				_ = p.Submit(func() {
					runtime.Gosched()
					assert.False(t, released.Load())
				})
			}
			together(round, submit, submit, func() {
				assert.NoError(t, p.ReleaseTimeout(time.Hour))
				released.Store(true)
			})
			synctest.Wait()
			p.Reboot()
		}
	})
}

func TestFaultTheHandlerOutlivesReleaseTimeout(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		var g *gate
		p := k.open(t, 1, forage.WithPanicHandler(func(any) { g.task() }))
		g = newGate(t)
		require.NoError(t, p.Submit(explode))
		require.Equal(t, 1, g.held())
		release := begin(func() error { return p.ReleaseTimeout(time.Hour) })
		release.requireBlocked(t)
		g.open()
		release.requireReturned(t, nil)
	})
}

func TestFaultTwoReleaseTimeoutsBothSucceed(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		for round := range scaled(1000) {
			var results journal[error]
			release := func() { results.add(p.ReleaseTimeout(time.Hour)) }
			require.NoError(t, p.Submit(nothing))
			together(round, release, release)
			require.ElementsMatch(t, []error{nil, forage.ErrPoolClosed}, results.list())
			p.Reboot()
		}
	})
}

// Whichever comes last, the pool is then wholly open or wholly closed.
func TestFaultRebootRacesReleaseAndExitingWorkers(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		p := k.openShape(t, shape{2, 2, forage.RoundRobin})
		for round := range scaled(500) {
			g := occupy(t, p, 2)
			if round%2 == 0 {
				p.Release()
			}
			together(round/2, p.Reboot, func() { _ = p.ReleaseTimeout(time.Hour) }, g.open, p.Reboot, p.Release)
			if p.IsClosed() {
				same(t, forage.ErrPoolClosed, p.Submit(never(t)))
				p.Reboot()
			}
			requireRoom(t, p, p.Cap())
		}
	})
}

func TestFaultNonblockingRefusesWhileWorkersExpire(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const size, expiry = 4, time.Millisecond
		p := k.open(t, size, forage.WithNonblocking(true), forage.WithExpiryDuration(expiry))
		for round := range scaled(500) {
			warm(t, p, size) // fails on a refusal
			time.Sleep(time.Duration(1+round%2) * expiry)
		}
	})
}

// The bubble's clock would stand still if the call were spinning.
func TestFaultReleaseTimeoutSpins(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		require.NoError(t, p.Submit(func() { time.Sleep(10_000 * time.Hour) }))
		require.NoError(t, p.ReleaseTimeout(20_000*time.Hour))
	})
}

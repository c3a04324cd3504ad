//go:build !explore

package errgroup_test

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/errgroup"
)

// knownShort returns a group, and a task that it takes for short for as long as the
// bubble's clock stands still. The task calls body.
func knownShort(t *testing.T, body func()) (*errgroup.Group, func() error) {
	errgroup.SkipUnlessSharing(t)
	task := func() error { body(); return nil }
	errgroup.MarkShort(task)
	return new(errgroup.Group), task
}

// withCallers runs test in a bubble for each number of callers and of Ps. The test is given a
// function that makes 20,000 calls, from all the callers at once.
func withCallers(t *testing.T, test func(t *testing.T, callers int64, flood func(call func()))) {
	for _, procs := range []int{1, 2} {
		for _, callers := range []int64{1, 8, 100} {
			flood := func(call func()) {
				var wg sync.WaitGroup
				for range callers {
					wg.Go(func() {
						for range 20_000 / callers {
							call()
						}
					})
				}
				wg.Wait()
			}
			t.Run(fmt.Sprintf("%d callers on %d Ps", callers, procs), func(t *testing.T) {
				setProcs(t, procs)
				synctest.Test(t, func(t *testing.T) { test(t, callers, flood) })
			})
		}
	}
}

func TestCallersDoNotOutrunTheQueue(t *testing.T) {
	withCallers(t, func(t *testing.T, callers int64, flood func(func())) {
		var queued gauge
		var g *errgroup.Group
		g, task := knownShort(t, func() { queued.record(errgroup.Queued(g)) })
		flood(func() { g.Go(task) })
		require.NoError(t, g.Wait())
		assert.LessOrEqual(t, queued.peak.Load(), 2000+62*callers)
	})
}

// On one P, a task starts between two calls only if the caller has given up the P.
func TestACallerDoesNotYieldToItsGoroutines(t *testing.T) {
	setProcs(t, 1)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var (
		g        errgroup.Group
		started  atomic.Bool
		switches int
	)
	held := make(chan struct{})
	long := func() error { started.Store(true); <-held; return nil }
	errgroup.MarkLong(long)
	began := time.Now()
	for range 8000 {
		g.Go(long)
		if started.Swap(false) {
			switches++
		}
	}
	preemptions := int(time.Since(began) / (5 * time.Millisecond))
	close(held)
	require.NoError(t, g.Wait())
	assert.LessOrEqual(t, switches, 20+preemptions)
}

func TestAPauseNeedsNoTaskToEnd(t *testing.T) {
	setProcs(t, 1)
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int64
		held := make(chan struct{})
		g, task := knownShort(t, func() { started.Add(1); <-held })
		for range 5000 {
			g.Go(task)
		}
		assert.Greater(t, started.Load(), int64(2000), "the caller has paused")
		close(held)
		assert.NoError(t, g.Wait())
		assert.EqualValues(t, 5000, started.Load())
	})
}

func TestTasksThatPauseInGoAreWoken(t *testing.T) {
	const tasks = 30_000
	synctest.Test(t, func(t *testing.T) {
		var ran atomic.Int64
		var g *errgroup.Group
		var task func() error
		g, task = knownShort(t, func() {
			if ran.Add(1) <= tasks/3 {
				for range 3 {
					g.Go(task)
				}
			}
		})
		g.Go(task)
		assert.NoError(t, g.Wait())
		assert.EqualValues(t, tasks+1, ran.Load())
	})
}

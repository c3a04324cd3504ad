package contract

// How For and Join share a pool's slots. The times are synctest's.

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

const partLength = 2 * time.Millisecond

// beginLongFor starts a loop that fills p, and returns once its workers hold batches.
// The rest of its parts take no time once the test has ended.
func beginLongFor(t *testing.T, p *forage.Pool) *gauge {
	var parts gauge
	ctx, done := t.Context(), make(chan struct{})
	go func() {
		defer close(done)
		forage.For(p, 9000, func(int) {
			if ctx.Err() == nil {
				parts.enter()
				time.Sleep(partLength)
				parts.leave()
			}
		})
	}()
	t.Cleanup(func() { <-done })
	time.Sleep(20*partLength + partLength/2)
	return &parts
}

func TestForGivesSlotsToOthers(t *testing.T) {
	for name, option := range map[string]forage.Option{
		"plain":    forage.WithBacklog(0),
		"backlog":  forage.WithBacklog(4),
		"shedding": forage.WithShedding(0, 0),
		"timings":  forage.WithTimings(true),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool, _ := openPool(t, 8, option)
				urgent, err := pool.Sub(1, forage.WithPriority(1))
				require.NoError(t, err)
				parts := beginLongFor(t, pool)
				for range 5 {
					require.EqualValues(t, 9, parts.now.Load(), "the caller and every slot")
					start := time.Now()
					require.NoError(t, urgent.Do(t.Context(), nothing))
					require.LessOrEqual(t, time.Since(start), partLength)
					time.Sleep(partLength + partLength/2)
				}
			})
		})
	}
}

func TestForFollowsTune(t *testing.T) {
	for _, onSub := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			pool, _ := openPool(t, 8)
			if onSub {
				sub, err := pool.Sub(8)
				require.NoError(t, err)
				pool = sub
			}
			parts := beginLongFor(t, pool)
			for _, size := range []int{1, 6, 3} {
				pool.Tune(size)
				time.Sleep(partLength + time.Microsecond) // to look while no part is ending
				require.EqualValues(t, size+1, parts.now.Load())
			}
		})
	}
}

// A worker that never yielded would be preempted in a part, and the worker that got
// its P would request another.
func TestForGainsNoWorkersForPartsThatCompute(t *testing.T) {
	setProcs(t, 1)
	fewest := 1000
	for try := 0; try < 5 && fewest > 8; try++ { // The kernel can make any part look blocked.
		pool, _ := openPool(t, 1000)
		var parts gauge
		forage.For(pool, 30_000, func(int) {
			parts.enter()
			for start := time.Now(); time.Since(start) < 10*time.Microsecond; {
			}
			parts.leave()
		})
		fewest = min(fewest, parts.most())
	}
	require.LessOrEqual(t, fewest, 8, "parts begun and not ended at one time")
}

func TestForGetsHelpBehindALongQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, p := openPool(t, 8, forage.WithBacklog(10_000))
		running := occupy(t, p, 8)
		for range 5000 {
			require.NoError(t, p.Submit(nothing))
		}
		forage.For(pool, 8, func(int) {})
		require.Equal(t, 5000, p.Stats().Queued, "a loop that needed no help left a request")

		parts := newGate(t)
		go forage.For(pool, 8, func(int) { parts.task() })
		synctest.Wait()
		running.let(8)
		require.Equal(t, 8, parts.held())
	})
}

func TestJoinUsesASlotThatComesFreeLater(t *testing.T) {
	for _, backlog := range []int{0, 5} {
		for _, onSub := range []bool{false, true} {
			t.Run(fmt.Sprint("backlog ", backlog, " sub ", onSub), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					pool, p := openPool(t, 2, forage.WithBacklog(backlog), forage.WithNonblocking(true))
					if onSub {
						sub, err := pool.Sub(0)
						require.NoError(t, err)
						pool = sub
					}
					for range 3 { // Each round's Joins must leave their places to the next.
						running, parts := occupy(t, p, 2), newGate(t)
						require.Equal(t, 16, leaves(pool, 4, nothing))
						for range 2 {
							go forage.Join(pool, parts.task, parts.task)
						}
						require.Equal(t, 2, parts.held())
						require.Zero(t, p.Waiting())
						running.let(2)
						require.Equal(t, 4, parts.held())
						parts.let(4)
						drain(t, p)
					}
					require.Zero(t, p.Stats().Rejected)
				})
			})
		}
	}
}

func TestFewJoinsWaitOnAFullPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, p := openPool(t, 2)
		g := occupy(t, p, 2)
		nested := func() {
			g.open()
			synctest.Wait()
			assert.EqualValues(t, 2+2, p.Stats().Submitted, "the two tasks, and one Join for each slot")
		}
		for range 6 {
			inner := nested
			nested = func() { forage.Join(pool, inner, nothing) }
		}
		nested()
	})
}

// Workers yield in the middle of their batches, while others steal from them.
func TestForRunsEachIndexOnceAgainstYields(t *testing.T) {
	setProcs(t, 4)
	pool, _ := openPool(t, 3, forage.WithTimings(true))
	for range scaled(20) {
		runs := make([]atomic.Int32, 20_000)
		forage.For(pool, len(runs), func(i int) {
			if runs[i].Add(1); i%500 == 0 {
				runtime.Gosched()
			}
		})
		requireEachOnce(t, runs)
	}
}

// The caller is in its first part, which waits for the second, as the pool is released.
func TestAForOrJoinInLineAtReleaseGetsAWorkerAfterReboot(t *testing.T) {
	for name, call := range map[string]func(p *forage.Pool, part func()){
		"For":  func(p *forage.Pool, part func()) { forage.For(p, 2, func(int) { part() }) },
		"Join": func(p *forage.Pool, part func()) { forage.Join(p, part, part) },
	} {
		for _, onSub := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " on a sub ", onSub), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					root, _ := openPool(t, 1)
					pool, free, g := root, holdSlot(t, root), newGate(t)
					if onSub {
						pool = backlogSub(t, root, 1, 0)
					}
					go call(pool, g.task)
					require.Equal(t, 1, g.held())
					root.Release()
					free()
					root.Reboot()
					require.Equal(t, 2, g.held())
				})
			})
		}
	}
}

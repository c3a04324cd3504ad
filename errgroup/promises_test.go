//go:build !explore

package errgroup_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/forage/forage/errgroup"
)

func setProcs(t *testing.T, n int) {
	old := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

// goroutine returns the caller's id.
func goroutine() string {
	var header [64]byte
	return string(bytes.Fields(header[:runtime.Stack(header[:], false)])[1])
}

func TestExactlyOnce(t *testing.T) {
	const callers, each = 8, 1000
	setProcs(t, 2)
	inBothModes(t, func(t *testing.T, m mode) {
		for _, limit := range []int{-1, 1, 3, 200} {
			g := m.limited(limit)
			want, got := make([]int, callers*each), make([]int, callers*each)
			var wg sync.WaitGroup
			for c := range callers {
				wg.Go(func() {
					for i := c * each; i < (c+1)*each; i++ {
						task := func() error { got[i]++; return nil }
						if i%2 == 0 {
							g.Go(task)
							want[i] = 1
						} else if g.TryGo(task) {
							want[i] = 1
						}
						if i%each == each/2 {
							runtime.GOMAXPROCS(1 + c%4)
						}
					}
				})
			}
			wg.Wait()
			require.NoError(t, g.Wait())
			require.Equal(t, want, got, "limit %d", limit)
		}
	})
}

func TestAdmittedTasksAllMeetAtABarrier(t *testing.T) {
	most := 20_000
	if testing.Short() {
		most = 2000
	}
	for _, procs := range []int{1, 4} {
		t.Run(fmt.Sprint(procs, "procs"), func(t *testing.T) {
			setProcs(t, procs)
			inBothModes(t, func(t *testing.T, m mode) {
				start := time.Now()
				for _, n := range []int{1, 2, 3, 200, most} {
					g, all := m.limited(n), meet(n)
					for range n {
						g.Go(all)
					}
					require.NoError(t, g.Wait())
				}
				assert.Zero(t, time.Since(start), "a task waited for a timer")
			})
		})
	}
}

func TestTasksStartWithoutWait(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g, h := m.group(), make(hold)
		var ran atomic.Int64
		for i := range 1000 {
			g.Go(func() error {
				if ran.Add(1); i%100 == 0 {
					return h.task()
				}
				return nil
			})
		}
		synctest.Wait()
		assert.EqualValues(t, 1000, ran.Load())
		close(h)
	})
}

func TestNoTaskRunsOnItsCaller(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g, caller := m.limited(2), goroutine()
		for range 100 {
			g.Go(func() error {
				assert.NotEqual(t, caller, goroutine())
				return nil
			})
		}
		assert.NoError(t, g.Wait())
	})
}

// The race detector checks the happens-before edges that this relies on.
func TestLimitOfOneKeepsOrder(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g := m.limited(1)
		sent := make([]int, 3000)
		var got []int
		for i := range sent {
			sent[i] = i + 1
			g.Go(func() error { got = append(got, sent[i]); return nil })
		}
		assert.NoError(t, g.Wait())
		assert.Equal(t, sent, got)
	})
}

// Spare queue segments and waiters pass from group to group, and must carry
// nothing that belongs to a bubble.
func TestBubbleAfterBubble(t *testing.T) {
	use := func(t *testing.T) {
		g := mode{}.limited(3)
		var ran atomic.Int64
		for range 20 {
			g.Go(func() error { ran.Add(1); runtime.Gosched(); return nil })
		}
		assert.NoError(t, g.Wait())
		assert.EqualValues(t, 20, ran.Load())
	}
	for range 20 {
		use(t)
		synctest.Test(t, use)
		synctest.Test(t, use)
	}
}

func TestGroupsShareNoGoroutine(t *testing.T) {
	var groups [4]errgroup.Group
	var owners sync.Map
	for i := range 1000 {
		g := &groups[i%len(groups)]
		g.Go(func() error {
			owner, _ := owners.LoadOrStore(goroutine(), g)
			assert.Same(t, g, owner)
			return nil
		})
	}
	for i := range groups {
		assert.NoError(t, groups[i].Wait())
	}
}

func TestNoGoroutineStays(t *testing.T) {
	for _, wait := range []bool{false, true} {
		before := goleak.IgnoreCurrent()
		g, all := mode{}.limited(50), meet(50)
		for i := range 1000 {
			if i < 50 {
				g.Go(all)
			} else {
				g.Go(succeed)
			}
		}
		if wait {
			assert.NoError(t, g.Wait())
		}
		// Only running goroutines may remain, so this ends however slow they are.
		for deadline := time.Now().Add(time.Minute); goleak.Find(before) != nil && time.Now().Before(deadline); {
		}
		goleak.VerifyNone(t, before)
		runtime.KeepAlive(g)
	}
}

func TestFinishedClosuresAreCollectable(t *testing.T) {
	setProcs(t, 1) // so that the worker that began with the first task holds the last
	synctest.Test(t, func(t *testing.T) {
		for _, limit := range []int{-1, 1, 3} {
			g, h := mode{}.limited(limit), make(hold)
			var loads []weak.Pointer[[1024]byte]
			for range 20 {
				load := new([1024]byte)
				loads = append(loads, weak.Make(load))
				g.Go(func() error { load[0]++; return nil })
			}
			g.Go(h.task)
			synctest.Wait()
			runtime.GC() // once, so that spare segments and waiters survive
			for i, load := range loads {
				assert.True(t, load.Value() == nil, "limit %d, task %d", limit, i)
			}
			close(h)
			assert.NoError(t, g.Wait())
		}
	})
}

func TestShortTasksShareGoroutines(t *testing.T) {
	errgroup.SkipUnlessSharing(t)
	setProcs(t, 1)
	synctest.Test(t, func(t *testing.T) { // where every task is short
		var g errgroup.Group
		ranOn := make([]string, 1000)
		for range 2 { // The first round shows that they are short.
			for i := range ranOn {
				g.Go(func() error { ranOn[i] = goroutine(); return nil })
			}
			assert.NoError(t, g.Wait())
		}
		slices.Sort(ranOn)
		assert.Less(t, len(slices.Compact(ranOn)), 100)
	})
}

// On one P, a goroutine that yields gets the CPU back after a bounded number of
// tasks. In a bubble they are short on any machine, and so share workers.
func TestBusyGroupYieldsToBystanders(t *testing.T) {
	errgroup.SkipUnlessSharing(t)
	setProcs(t, 1)
	synctest.Test(t, busyGroupYields)
}

func busyGroupYields(t *testing.T) {
	var g errgroup.Group
	var ran atomic.Int64
	var stop atomic.Bool
	var again func() error
	again = func() error {
		if ran.Add(1); !stop.Load() {
			g.Go(again)
		}
		return nil
	}
	for range 16 {
		g.Go(again)
	}
	const turns = 50
	for range turns {
		runtime.Gosched()
	}
	perTurn := ran.Load() / turns
	stop.Store(true)
	assert.NoError(t, g.Wait())
	assert.Less(t, perTurn, int64(20_000), "the runtime looks at its global queue after 61 turns of 128 tasks")
}

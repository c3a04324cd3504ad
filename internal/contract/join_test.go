package contract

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

// eachState runs test in a bubble for pools in every state that could trap a fork-join.
func eachState(t *testing.T, test func(*testing.T, *forage.Pool)) {
	for _, c := range []struct {
		name                    string
		size, backlog, occupied int
		closed                  bool
	}{
		{name: "one", size: 1},
		{name: "four", size: 4},
		{name: "unlimited", size: -1},
		{name: "full", size: 2, occupied: 2},
		{name: "backlog", size: 2, backlog: 1000},
		{name: "full with a backlog", size: 2, backlog: 1000, occupied: 2},
		{name: "closed", size: 2, closed: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool, p := openPool(t, c.size, forage.WithBacklog(c.backlog),
					forage.WithPanicHandler(func(v any) { t.Error("the pool's handler got", v) }))
				occupy(t, p, c.occupied)
				if c.closed {
					p.Release()
				}
				test(t, pool)
			})
		})
	}
}

// leaves counts the leaves of a binary tree. Its plain variables let the race
// detector check that a part happens before Join returns.
func leaves(p *forage.Pool, depth int, leaf func()) int {
	if depth == 0 {
		leaf()
		return 1
	}
	var left, right int
	forage.Join(p, func() { left = leaves(p, depth-1, leaf) }, func() { right = leaves(p, depth-1, leaf) })
	return left + right
}

func TestJoinRunsEachPartOnce(t *testing.T) {
	eachState(t, func(t *testing.T, p *forage.Pool) {
		noTimePasses(t)
		for _, pause := range []func(){nothing, runtime.Gosched} {
			var ran atomic.Int64
			require.Equal(t, 1<<10, leaves(p, 10, func() { ran.Add(1); pause() }))
			synctest.Wait()
			require.EqualValues(t, 1<<10, ran.Load())
		}
	})
}

func TestForRunsEachIndexOnce(t *testing.T) {
	eachState(t, func(t *testing.T, p *forage.Pool) {
		noTimePasses(t)
		forage.For(p, 0, func(int) { never(t)() })
		forage.For(p, -1, func(int) { never(t)() })
		for _, n := range []int{1, 2, 3, 100, 10_007} {
			sums := make([]int, n)
			forage.For(p, n, func(i int) { sums[i] += i })
			require.Equal(t, upTo(n), sums)
		}
		runs := make([]atomic.Int32, 30*30)
		forage.For(p, 30, func(i int) {
			forage.For(p, 30, func(j int) { runtime.Gosched(); runs[30*i+j].Add(1) })
		})
		requireEachOnce(t, runs)
	})
}

func TestJoinNestsInsideAPoolOfOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, backlog := range []int{0, 100} {
			p, _ := openPool(t, 1, forage.WithBacklog(backlog))
			var counts [4]int
			require.NoError(t, p.Submit(func() {
				forage.For(p, len(counts), func(i int) { counts[i] = leaves(p, 6, nothing) })
			}))
			drain(t, p)
			require.Equal(t, [4]int{64, 64, 64, 64}, counts)
		}
	})
}

func TestJoinAndForUseTheCallerAndThePool(t *testing.T) {
	setProcs(t, 4)
	synctest.Test(t, func(t *testing.T) {
		p, _ := openPool(t, 1)
		var ids journal[string]
		nap := func() { ids.add(goroutineID()); time.Sleep(time.Second) }
		start := time.Now()
		forage.Join(p, nap, nap)
		require.Equal(t, time.Second, time.Since(start))
		require.Contains(t, ids.list(), goroutineID())

		drain(t, p)
		var g gauge
		forage.For(p, 20, func(int) { g.enter(); nap(); g.leave() })
		require.Equal(t, 2, g.most(), "the caller and the pool's one worker")
	})
}

func TestJoinNeverRunsUnrelatedTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := openPool(t, 1, forage.WithBacklog(100))
		caller := goroutineID()
		var unrelated journal[string]
		// The caller has nothing to do for a minute, and the queue is not empty.
		forage.Join(p, func() {
			time.Sleep(time.Second)
			for range 10 {
				assert.NoError(t, p.Submit(func() { unrelated.add(goroutineID()) }))
			}
		}, func() { time.Sleep(time.Minute) })
		drain(t, p)
		require.Len(t, unrelated.list(), 10)
		require.NotContains(t, unrelated.list(), caller)
	})
}

// Breadth first, every inner node would be open before the first leaf ran.
func TestJoinRecursesInBoundedMemory(t *testing.T) {
	setProcs(t, 2)
	for _, c := range []struct{ size, backlog int }{{4, 0}, {-1, 0}, {2, 1 << 30}} {
		pool, _ := openPool(t, c.size, forage.WithBacklog(c.backlog))
		const depth = 14
		var open gauge
		var descend func(level int)
		descend = func(level int) {
			if level < depth {
				open.enter()
				half := func() { descend(level + 1) }
				forage.Join(pool, half, half)
				open.leave()
			}
		}
		descend(0)
		require.Less(t, open.most(), 1<<depth/4, "Joins open at once in a pool of %d", c.size)
	}
}

// A part that its caller took back must not keep a place in the queue. With
// one P the caller cannot be moved away from the deque that has the part.
func TestJoinLeavesTheBacklogFree(t *testing.T) {
	setProcs(t, 1)
	synctest.Test(t, func(t *testing.T) {
		for _, size := range []int{2, 1} {
			pool, p := openPool(t, size, forage.WithBacklog(10))
			occupy(t, p, size)
			require.Equal(t, 64, leaves(pool, 6, nothing))
			require.Zero(t, totals(p).Queued, "in a pool of %d", size)
			requireRoom(t, p, 10)
		}
	})
}

func TestJoinRacesReleaseRebootAndTune(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		noTimePasses(t)
		pool, p := openPool(t, 3)
		for round := range scaled(500) {
			join := func() { assert.Equal(t, 16, leaves(pool, 4, runtime.Gosched)) }
			together(round, join, join, func() {
				p.Tune(1 + round%3)
				p.Release()
				p.Reboot()
			})
			requireRoom(t, p, p.Cap())
		}
	})
}

package contract

// A backlog is the same queue on a root and on a sub, whatever else happens to the pool.

import (
	"context"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// An openBacklog returns a root or a sub that has a backlog.
type openBacklog func(t *testing.T, size, backlog int, options ...forage.Option) *forage.Pool

func backlogsLive(t *testing.T, test func(t *testing.T, open openBacklog)) {
	t.Run("root", func(t *testing.T) {
		test(t, func(t *testing.T, size, backlog int, options ...forage.Option) *forage.Pool {
			p, _ := openPool(t, size, append(options, forage.WithBacklog(backlog))...)
			return p
		})
	})
	t.Run("sub", func(t *testing.T) {
		test(t, func(t *testing.T, size, backlog int, options ...forage.Option) *forage.Pool {
			root, _ := openPool(t, 0)
			return backlogSub(t, root, size, backlog, options...)
		})
	})
}

func backlogsInBubbles(t *testing.T, test func(t *testing.T, open openBacklog)) {
	backlogsLive(t, func(t *testing.T, open openBacklog) { synctest.Test(t, func(t *testing.T) { test(t, open) }) })
}

// mostOvertaken returns the greatest number of later tasks that started before some task.
func mostOvertaken(order []int) (most int) {
	for at, task := range order {
		later := 0
		for _, earlier := range order[:at] {
			if earlier > task {
				later++
			}
		}
		most = max(most, later)
	}
	return most
}

func TestBacklogKeepsItsOrderWhenSlotsAreTakenAway(t *testing.T) {
	for name, takeAway := range map[string]func(*testing.T, *forage.Pool){
		"Tune": func(_ *testing.T, p *forage.Pool) { p.Tune(2) },
		"Acquire": func(t *testing.T, p *forage.Pool) {
			go func() {
				release, err := p.Acquire(t.Context(), 3)
				if assert.NoError(t, err) {
					release()
				}
			}()
		},
	} {
		t.Run(name, func(t *testing.T) {
			backlogsInBubbles(t, func(t *testing.T, open openBacklog) {
				p := open(t, 4, 100)
				for i := range 4 { // No two tasks end at once, so the order is exact.
					require.NoError(t, p.Submit(func() { time.Sleep(time.Second + time.Duration(i)) }))
				}
				var started journal[int]
				for i := range 20 {
					require.NoError(t, p.Submit(func() { started.add(i); time.Sleep(time.Second) }))
				}
				synctest.Wait()
				takeAway(t, p)
				synctest.Wait()
				drain(t, p)
				require.Equal(t, upTo(20), started.list())
			})
		})
	}
}

func TestTryAcquireDoesNotReorderAPoolOfOne(t *testing.T) {
	setProcs(t, 4)
	backlogsLive(t, func(t *testing.T, open openBacklog) {
		p := open(t, 1, 100)
		var stop atomic.Bool
		var tries sync.WaitGroup
		tries.Go(func() {
			for !stop.Load() {
				if release, err := p.TryAcquire(1); err == nil {
					release()
				}
			}
		})
		var order []int
		tasks := scaled(10_000)
		for _, task := range numbered(tasks, func(i int) { order = append(order, i) }) {
			assert.NoError(t, p.Submit(task))
		}
		stop.Store(true)
		tries.Wait()
		drain(t, p)
		require.Equal(t, upTo(tasks), order)
	})
}

func TestTryAcquireDoesNotPassAcceptedTasks(t *testing.T) {
	backlogsInBubbles(t, func(t *testing.T, open openBacklog) {
		for n := 1; n <= 3; n++ {
			p, g := open(t, 4, 200), newGate(t)
			release, err := p.Acquire(t.Context(), 4)
			require.NoError(t, err)
			for range 100 {
				require.NoError(t, p.Submit(g.task))
			}
			release()
			_, err = p.TryAcquire(n)
			same(t, forage.ErrPoolOverload, err)
			g.open()
		}
	})
}

// The tasks sleep in a bubble. In real time, the runtime may preempt a worker between taking
// a task and its first statement, which no pool can tell from a task that has started.
func TestBacklogKeepsItsOrderWhateverRanBefore(t *testing.T) {
	backlogsInBubbles(t, func(t *testing.T, open openBacklog) {
		for _, c := range []struct{ size, before int }{{8, 0}, {8, 5000}, {100, 5000}} {
			p := open(t, c.size, 1000)
			for range c.before {
				require.NoError(t, p.Submit(nothing))
			}
			var started journal[int]
			for _, task := range numbered(1000, func(i int) { started.add(i); time.Sleep(100 * time.Microsecond) }) {
				require.NoError(t, p.Submit(task))
			}
			drain(t, p)
			assert.LessOrEqual(t, mostOvertaken(started.list()), c.size+32, "%+v", c)
		}
	})
}

func TestDoStartsNoGoroutineInABacklog(t *testing.T) {
	backlogsInBubbles(t, func(t *testing.T, open openBacklog) {
		const callers, calls = 8, 1000
		p := open(t, 2, 4)
		var all sync.WaitGroup
		for range callers {
			all.Go(func() {
				for range calls {
					assert.NoError(t, p.Do(context.Background(), func() { time.Sleep(time.Millisecond) }))
				}
			})
		}
		created := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
		metrics.Read(created)
		if created[0].Value.Kind() == metrics.KindBad {
			all.Wait()
			t.Skip("this version of Go does not count goroutines")
		}
		before := created[0].Value.Uint64()
		all.Wait()
		metrics.Read(created)
		assert.Less(t, created[0].Value.Uint64()-before, uint64(100), "the runtime starts a few of its own")
	})
}

func TestAnAdaptiveLimitGoesWithABacklog(t *testing.T) {
	backlogsInBubbles(t, func(t *testing.T, open openBacklog) {
		p, g := open(t, 4, 6, forage.WithAdaptiveLimit(1)), newGate(t)
		for range 10 {
			require.NoError(t, p.TrySubmit(g.task))
		}
		same(t, forage.ErrPoolOverload, p.TrySubmit(never(t)))
		require.Equal(t, p.Stats().Limit, g.held())
		g.open()
		drain(t, p)
		require.EqualValues(t, 10, p.Stats().Completed)
	})
}

func TestSubmittedDoesNotFallAsDoLeavesABacklog(t *testing.T) {
	setProcs(t, 1)
	synctest.Test(t, func(t *testing.T) {
		p := orPanic(forage.NewPool(1, forage.WithBacklog(10)))
		defer p.Release()
		release := orPanic(p.Acquire(t.Context(), 1))
		go p.Do(t.Context(), func() {})
		synctest.Wait()
		before := p.Stats().Submitted
		release()
		assert.GreaterOrEqual(t, p.Stats().Submitted, before)
		synctest.Wait()
	})
}

// The pool is at rest, with one task blocked, so two calls of Stats must agree.
func TestStatsCountsTasksThatKeptTheirSlots(t *testing.T) {
	setProcs(t, 1)
	synctest.Test(t, func(t *testing.T) {
		p := orPanic(forage.NewPool(1, forage.WithBacklog(1000)))
		defer p.Release()
		first, second := make(chan struct{}), make(chan struct{})
		defer close(second)
		require.NoError(t, p.Submit(func() { <-first }))
		for i := range 500 {
			require.NoError(t, p.Submit(func() {
				if i == 100 {
					<-second
				}
			}))
		}
		close(first)
		synctest.Wait()
		a, b := p.Stats(), p.Stats()
		assert.EqualValues(t, 101, a.Completed, "the first call")
		assert.EqualValues(t, 101, b.Completed, "the second call")
	})
}

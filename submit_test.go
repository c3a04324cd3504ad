package forage_test

// SubmitContext, TrySubmit and SubmitBatch, and their Invoke twins.

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestSubmitContextGivesUpWaiting(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, forage.WithMaxBlockingTasks(1))
		g := occupy(t, p, 1)
		for range 3 { // each call leaves its place among the waiters
			start := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			same(t, context.DeadlineExceeded, p.SubmitContext(ctx, never(t)))
			cancel()
			require.Equal(t, time.Second, time.Since(start))
			require.Zero(t, p.Waiting())
		}
		g.open()
		requireRoom(t, p, 1)
	})
}

func TestSubmitContextGovernsOnlyTheWait(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, forage.WithBacklog(1))
		g := occupy(t, p, 1)
		ctx, cancel := context.WithCancel(t.Context())
		require.NoError(t, p.SubmitContext(ctx, g.task))
		cancel()
		g.let(1)
		require.Equal(t, 1, g.held(), "the queued task runs")
	})
}

func TestADoneContextRunsNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 2)
		same(t, context.Canceled, p.SubmitContext(cancelled(), never(t)))
		n, err := p.SubmitBatch(cancelled(), []func(){never(t)})
		same(t, context.Canceled, err)
		require.Zero(t, n)
		requireRoom(t, p, 2)
	})
}

func TestContextFormsObeyTheBlockingOptions(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, option := range []forage.Option{forage.WithNonblocking(true), forage.WithMaxBlockingTasks(1)} {
			p := k.open(t, 1, option)
			occupy(t, p, 1)
			beginSubmit(p, nothing)
			same(t, forage.ErrPoolOverload, p.SubmitContext(t.Context(), never(t)))
			n, err := p.SubmitBatch(t.Context(), []func(){never(t)})
			same(t, forage.ErrPoolOverload, err)
			require.Zero(t, n)
		}
	})
}

func TestSubmitContextLeavesTheOtherWaitersInOrder(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		g := occupy(t, p, 1)
		ctx, cancel := context.WithCancel(t.Context())
		var order journal[int]
		for i := range 7 { // the first, the last and some between will leave
			ctx := []context.Context{ctx, t.Context(), t.Context()}[i%3]
			begin(func() error { return p.SubmitContext(ctx, func() { order.add(i) }) })
		}
		cancel()
		synctest.Wait()
		beginSubmit(p, func() { order.add(7) })
		require.Equal(t, 5, p.Waiting())
		g.let(1)
		require.Equal(t, []int{1, 2, 4, 5, 7}, order.list())
	})
}

// Whoever wins, the result tells whether the task runs, and the slot that the
// first waiter may turn down reaches the second.
func TestSubmitContextCancellationRacesRoom(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		p := k.open(t, 1)
		for round := range scaled(500) {
			g := occupy(t, p, 1)
			ctx, cancel := context.WithCancel(t.Context())
			var ran atomic.Bool
			first := begin(func() error { return p.SubmitContext(ctx, func() { ran.Store(true) }) })
			second := beginSubmit(p, nothing)
			together(round, cancel, []func(){g.open, func() { p.Tune(2) }}[round/2%2])
			second.requireReturned(t, nil)
			if ran.Load() {
				first.requireReturned(t, nil)
			} else {
				first.requireReturned(t, context.Canceled)
			}
			g.open()
			p.Tune(1)
			requireRoom(t, p, 1)
		}
	})
}

func TestSubmitContextCancellationRacesRelease(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		for round := range scaled(300) {
			g := occupy(t, p, 1)
			ctx, cancel := context.WithCancel(t.Context())
			together(round, cancel, p.Release, func() {
				assert.Contains(t, []error{context.Canceled, forage.ErrPoolClosed}, p.SubmitContext(ctx, never(t)))
			})
			require.Zero(t, p.Waiting())
			g.open()
			p.Reboot()
		}
	})
}

func TestTrySubmitNeverBlocks(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 2)
		g := occupy(t, p, 2)
		begin(func() error { return p.TrySubmit(never(t)) }).requireReturned(t, forage.ErrPoolOverload)
		g.let(1)
		require.NoError(t, p.TrySubmit(g.task))
		require.Equal(t, 2, g.held())
	})
}

// numbered returns n tasks that each call f with their number.
func numbered(n int, f func(int)) []func() {
	tasks := make([]func(), n)
	for i := range tasks {
		tasks[i] = func() { f(i) }
	}
	return tasks
}

func TestSubmitBatchTakesAnyLength(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		for _, size := range []int{3, 500, -1} {
			p := k.open(t, size)
			for _, length := range []int{0, 1, 3, 4, 257, 2000} {
				runs := make([]atomic.Int32, length)
				var g gauge
				n, err := p.SubmitBatch(t.Context(), numbered(length, func(i int) { g.task(); runs[i].Add(1) }))
				require.NoError(t, err)
				require.Equal(t, length, n)
				drain(t, p)
				requireEachOnce(t, runs)
				if size > 0 {
					require.LessOrEqual(t, g.most(), size)
				}
			}
		}
	})
}

func TestSubmitBatchStartsEveryAcceptedTask(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const size = 300
		p := k.open(t, size)
		g := newGate(t)
		batch := begin(func() error {
			_, err := p.SubmitBatch(t.Context(), slices.Repeat([]func(){g.task}, size+2))
			return err
		})
		require.Equal(t, size, g.held())
		require.Equal(t, 1, p.Waiting())
		g.let(1)
		require.Equal(t, size, g.held(), "one free slot is enough to go on")
		batch.requireBlocked(t)
		g.let(1)
		batch.requireReturned(t, nil)
	})
}

func TestSubmitBatchReportsTheAcceptedPrefix(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, want := range []error{context.Canceled, forage.ErrPoolClosed, forage.ErrPoolOverload} {
			p := k.open(t, 4, forage.WithNonblocking(want == forage.ErrPoolOverload))
			g := occupy(t, p, 1)
			ctx, cancel := context.WithCancel(t.Context())
			var ran journal[int]
			var accepted int
			batch := begin(func() (err error) {
				accepted, err = p.SubmitBatch(ctx, numbered(10, func(i int) { ran.add(i); g.task() }))
				return err
			})
			if want == forage.ErrPoolClosed {
				p.Release()
				synctest.Wait()
			}
			cancel()
			batch.requireReturned(t, want)
			g.open()
			drain(t, p)
			require.Equal(t, 3, accepted)
			require.ElementsMatch(t, upTo(3), ran.list())
			p.Reboot()
			requireRoom(t, p, 4)
		}
	})
}

func TestSubmitBatchRacesCancellationAndRelease(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 3)
		for round := range scaled(300) {
			ctx, cancel := context.WithCancel(t.Context())
			var ran journal[int]
			n, err := p.SubmitBatch(ctx, numbered(20, func(i int) {
				if ran.add(i); i == round%20 {
					[]func(){cancel, p.Release}[round/20%2]()
				}
			}))
			drain(t, p)
			cancel()
			require.Equal(t, n == 20, err == nil, "%d accepted, with the error %v", n, err)
			require.Equal(t, upTo(n), slices.Sorted(slices.Values(ran.list())))
			p.Reboot()
			requireRoom(t, p, 3)
		}
	})
}

func TestSubmitBatchDoesNotKeepTheSlice(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, forage.WithBacklog(1000))
		g := occupy(t, p, 1)
		var ran journal[int]
		tasks := numbered(1000, ran.add)
		_, err := p.SubmitBatch(t.Context(), tasks)
		require.NoError(t, err)
		for i := range tasks {
			require.NotNil(t, tasks[i], "nor does it write to it")
			tasks[i] = never(t)
		}
		g.open()
		drain(t, p)
		require.Equal(t, upTo(1000), ran.list())
	})
}

func TestSubmitBatchKeepsOrderInAPoolOfOne(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, backlog := range []int{0, 7, 1000} {
			p := k.open(t, 1, forage.WithBacklog(backlog))
			var order []int
			for run := range slices.Chunk(numbered(600, func(i int) { order = append(order, i) }), 50) {
				require.NoError(t, p.Submit(run[0]))
				_, err := p.SubmitBatch(t.Context(), run[1:])
				require.NoError(t, err)
			}
			drain(t, p)
			require.Equal(t, upTo(600), order, "backlog %d", backlog)
		}
	})
}

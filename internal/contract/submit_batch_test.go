package contract

// SubmitBatch and InvokeBatch.

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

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

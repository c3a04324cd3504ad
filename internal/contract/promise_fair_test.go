package contract

// Promise 4, nobody starves, and promise 5, order.

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// churn keeps n self-resubmitting tasks in p until stop is called, and counts their runs.
func churn(t *testing.T, p *subject, n int) (runs *atomic.Int64, stop func()) {
	runs = new(atomic.Int64)
	var stopped atomic.Bool
	var again func()
	again = func() {
		if runs.Add(1); !stopped.Load() {
			assert.NoError(t, p.Submit(again))
		}
	}
	for range n {
		require.NoError(t, p.Submit(again))
	}
	return runs, func() {
		stopped.Store(true)
		drain(t, p)
	}
}

// await requires that done is closed, or sent to, on the real clock.
func await(t *testing.T, done <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(patience):
		require.FailNow(t, what+" starved")
	}
}

func TestNobodyStarvesBehindResubmittingTasks(t *testing.T) {
	for _, procs := range []int{1, 2} {
		setProcs(t, procs)
		eachKindLive(t, func(t *testing.T, k kind) {
			p := k.open(t, -1)
			_, stop := churn(t, p, 16)
			defer stop()
			ran := make(chan struct{}, 1)
			task := func() { ran <- struct{}{} }
			for range 5 {
				require.NoError(t, p.Submit(task))
				await(t, ran, "a task")
				_, err := p.SubmitBatch(context.Background(), []func(){nothing, task})
				require.NoError(t, err)
				await(t, ran, "a batch")
			}
		})
	}
}

// On one P the bystander, which is in the runtime's global queue, runs after 61 turns of
// the workers. Their tasks are counted instead of timed. If it took the runtime's
// preemption to stop a worker, that would have run for 10 ms, and well past the bound.
func TestNobodyStarvesBesideABusyPool(t *testing.T) {
	setProcs(t, 1)
	eachKindLive(t, func(t *testing.T, k kind) {
		runs, stop := churn(t, k.open(t, -1), 200)
		defer stop()
		const turns = 40
		for runs.Load() == 0 {
			runtime.Gosched()
		}
		before := runs.Load()
		for range turns {
			runtime.Gosched()
		}
		require.Less(t, (runs.Load()-before)/turns, int64(120_000), "tasks run between two turns of the bystander")
	})
}

func TestBlockedSubmittersAreServedInArrivalOrder(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 2)
		g := occupy(t, p, 2)
		var order journal[int]
		for i := range 30 {
			task := func() { order.add(i) }
			if i%2 == 0 {
				beginSubmit(p, task)
			} else {
				begin(func() error { return p.SubmitContext(t.Context(), task) })
			}
		}
		require.Equal(t, 30, p.Waiting())
		g.let(1) // one slot serves them all
		require.Equal(t, upTo(30), order.list())
	})
}

func TestBlockedSubmitterIsServedAmongCallersThatNeverWait(t *testing.T) {
	eachKindLive(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		var stop atomic.Bool
		grab := func() {
			for !stop.Load() {
				_ = p.TrySubmit(runtime.Gosched)
				runtime.Gosched()
			}
		}
		together(0, grab, grab, func() {
			defer stop.Store(true)
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			for range 20 {
				assert.NoError(t, p.SubmitContext(ctx, nothing))
			}
		})
	})
}

// The tests below share plain variables on purpose: under -race a missing
// happens-before edge is a report.

func TestOrderSubmitHappensBeforeTheTask(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, size := range []int{2, -1} {
			p := k.open(t, size)
			cells := make([]int, 2000)
			for i := range cells {
				cells[i] = i / 2
				task := func() { cells[i] = 2*cells[i] + i%2 }
				if i < 1500 {
					require.NoError(t, p.Submit(task))
					continue
				}
				_, err := p.SubmitBatch(t.Context(), []func(){task})
				require.NoError(t, err)
			}
			drain(t, p)
			require.Equal(t, upTo(len(cells)), cells)
		}
	})
}

func TestOrderInAPoolOfOne(t *testing.T) {
	setProcs(t, 4)
	eachKind(t, func(t *testing.T, k kind) {
		for _, backlog := range []int{0, 3, 1000} {
			p := k.open(t, 1, forage.WithBacklog(backlog))
			n := scaled(3000)
			var seen [3][]int
			total := 0
			submit := func(s int) func() {
				return func() {
					for i := range n {
						assert.NoError(t, p.Submit(func() { seen[s] = append(seen[s], i); total++ }))
						if i%17 == 0 {
							runtime.Gosched() // and maybe move to another P
						}
					}
				}
			}
			together(0, submit(0), submit(1), submit(2))
			drain(t, p)
			require.Equal(t, [3][]int{upTo(n), upTo(n), upTo(n)}, seen, "backlog %d", backlog)
			require.Equal(t, 3*n, total)
		}
	})
}

// The submitter never synchronises with a task: it only lets the clock run.
func TestOrderInAPoolOfOneAcrossWorkers(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, forage.WithPanicHandler(func(any) {}))
		var seen []int
		endings := []func(){nothing, runtime.Goexit, func() { panic("boom") }}
		for i := range 60 {
			require.NoError(t, p.Submit(func() { seen = append(seen, i); endings[i%3]() }))
			if i%4 == 0 {
				time.Sleep(time.Minute) // the worker expires
			}
		}
		drain(t, p)
		require.Equal(t, upTo(60), seen)
	})
}

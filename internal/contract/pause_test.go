package contract

// A caller that is ahead of the workers lets them run.

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/errgroup"
	"github.com/forage/forage/keyed"
)

// eachWayIn runs test on one P for every way of submitting to a pool with no limit. There
// the caller keeps the workers from running until it pauses. submit submits task so many times.
func eachWayIn(t *testing.T, test func(t *testing.T, submit func(task func(), times int))) {
	setProcs(t, 1)
	with := func(name string, open func(t *testing.T) func(func()) error) {
		t.Run(name, func(t *testing.T) {
			submit := open(t)
			test(t, func(task func(), times int) {
				for range times {
					if err := submit(task); err != nil {
						t.Error(err)
					}
				}
			})
		})
	}
	for _, k := range kinds {
		with(k.name, func(t *testing.T) func(func()) error { return k.open(t, 0).Submit })
	}
	with("non-blocking", func(t *testing.T) func(func()) error {
		return kinds[0].open(t, 1<<18, forage.WithNonblocking(true)).TrySubmit
	})
	with("with a backlog", func(t *testing.T) func(func()) error {
		return kinds[0].open(t, 1<<18, forage.WithBacklog(10)).Submit
	})
	with("timed", func(t *testing.T) func(func()) error { return kinds[0].open(t, 0, withTimings).Submit })
	with("sub", func(t *testing.T) func(func()) error { return subOf(t, kinds[0].open(t, 0), 0).Submit })
	with("SubmitBatch", func(t *testing.T) func(func()) error {
		p := kinds[0].open(t, 0)
		return func(task func()) error {
			_, err := p.SubmitBatch(t.Context(), []func(){task})
			return err
		}
	})
	with("Async", func(t *testing.T) func(func()) error {
		p, _ := openPool(t, 0)
		return func(task func()) error {
			forage.Async(t.Context(), p, func(context.Context) (int, error) { task(); return 0, nil })
			return nil
		}
	})
	with("keyed", func(t *testing.T) func(func()) error {
		p, _ := openPool(t, 0)
		q, keys := keyed.New[int64](p, 0), new(atomic.Int64)
		return func(task func()) error { return q.Submit(t.Context(), keys.Add(1), task) }
	})
	with("SetPool", func(t *testing.T) func(func()) error {
		p, _ := openPool(t, 0)
		var g errgroup.Group
		g.SetPool(p)
		return func(task func()) error {
			g.Go(func() error { task(); return nil })
			return nil
		}
	})
}

func TestACallerDoesNotOutrunTheWorkers(t *testing.T) {
	eachWayIn(t, func(t *testing.T, submit func(func(), int)) {
		for _, callers := range []int{1, 8} {
			var unstarted, most atomic.Int64
			var all sync.WaitGroup
			task := func() {
				most.Store(max(most.Load(), unstarted.Add(-1)))
				all.Done()
			}
			loop := func() {
				for range 20_000 / callers {
					all.Add(1)
					unstarted.Add(1)
					submit(task, 1)
				}
			}
			all.Add(1)
			submit(func() { defer all.Done(); loop() }, 1) // The first caller is a task.
			for range callers - 1 {
				all.Go(loop)
			}
			all.Wait()
			assert.Less(t, most.Load(), int64(1000+128*callers), "with %d callers", callers)
		}
	})
}

func TestAPauseWaitsForNoTaskToEnd(t *testing.T) {
	eachWayIn(t, func(t *testing.T, submit func(func(), int)) {
		const tasks = 2000
		var held sync.RWMutex
		var ended sync.WaitGroup
		submitted := make(chan struct{})
		ended.Add(tasks)
		go func() {
			held.Lock()
			defer held.Unlock()
			submit(func() { held.RLock(); defer held.RUnlock(); ended.Done() }, tasks)
			close(submitted)
		}()
		await(t, submitted, "a caller that holds a lock which every task needs")
		ended.Wait()
	})
}

func TestRunningFollowsTheWorkersOfACallerThatDoesNotWait(t *testing.T) {
	setProcs(t, 1)
	p := kinds[0].open(t, 0)
	for range 50_000 {
		if p.Submit(nothing) != nil || p.Running() > 2000 {
			require.Failf(t, "the queue is not bounded", "Running is %d", p.Running())
		}
	}
}

func TestAFullPoolLetsItsQueuedTasksRunBeforeItRefuses(t *testing.T) {
	setProcs(t, 1)
	eachKindAndSub(t, func(t *testing.T, open opener) {
		for _, size := range []int{1, 2, 16} {
			p := open(t, size, forage.WithNonblocking(true))
			refused := 0
			for _, submit := range slices.Repeat([]func(func()) error{p.Submit, p.TrySubmit}, 500) {
				if submit(nothing) != nil {
					refused++
				}
			}
			// The runtime may preempt a worker in its task, and under -race it shuffles its queues.
			assert.Less(t, refused, 30, "size %d", size)
		}
	})
}

// If the call gave up its P, the goroutine that is waiting for that would run.
func TestAPoolOfBlockedTasksRefusesAtOnce(t *testing.T) {
	setProcs(t, 1)
	for _, turnover := range []bool{false, true} {
		t.Run(fmt.Sprint("turnover ", turnover), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const calls = 1000
				p := kinds[0].open(t, 4, forage.WithNonblocking(true))
				g, yielded := occupy(t, p, 4), 0
				for range calls {
					if turnover { // Each refusal then follows a task that has yet to start.
						g.let(1)
						require.NoError(t, p.Submit(g.task))
					}
					var ran atomic.Bool
					go ran.Store(true)
					err := p.Submit(never(t))
					if ran.Load() {
						yielded++
					}
					same(t, forage.ErrPoolOverload, err)
					synctest.Wait()
				}
				assert.Less(t, yielded, calls/50)
			})
		})
	}
}

// On one P the caller is back only once the task has ended or been preempted.
func TestACallerSeldomPausesBehindLongTasks(t *testing.T) {
	setProcs(t, 1)
	p := kinds[0].open(t, 1, forage.WithNonblocking(true))
	long := func() {
		for start := time.Now(); time.Since(start) < 500*time.Microsecond; {
		}
	}
	paused := 0
	for range 100 {
		require.NoError(t, p.Submit(long))
		if p.Submit(nothing) == nil {
			paused++
		}
		drain(t, p)
		runtime.Gosched()
	}
	assert.Less(t, paused, 15)
}

func TestContextDoneDuringAPause(t *testing.T) {
	setProcs(t, 1)
	for name, call := range map[string]func(*forage.Pool, context.Context, func()) error{
		"SubmitContext": (*forage.Pool).SubmitContext,
		"Do":            (*forage.Pool).Do,
	} {
		t.Run(name, func(t *testing.T) {
			p := orPanic(forage.NewPool(1, forage.WithNonblocking(true)))
			defer p.Release()
			ctx, cancel := context.WithCancel(t.Context())
			require.NoError(t, p.Submit(cancel)) // The context is done before the only slot is free.
			assert.Error(t, call(p, ctx, func() {}))
		})
	}
}

func TestKeyedDoesNotPauseUnderItsLock(t *testing.T) {
	setProcs(t, 1)
	p := orPanic(forage.NewPool(0))
	defer p.Release()
	q := keyed.New[int](p, 0)
	var paused atomic.Bool
	for i := range 5000 {
		require.NoError(t, q.Submit(t.Context(), i, func() {
			if i%500 != 0 {
				return
			}
			buf := make([]byte, 4<<20)
			for g := range strings.SplitSeq(string(buf[:runtime.Stack(buf, true)]), "\n\n") {
				if strings.Contains(g, "ParkUntil") && strings.Contains(g, "submitIdle") {
					paused.Store(true)
				}
			}
		}))
	}
	require.NoError(t, p.Wait(t.Context()))
	assert.False(t, paused.Load(), "a caller slept under a shard's lock")
}

func TestACallerDoesNotOutrunTheWorkersAfterABacklogHasBeenUsed(t *testing.T) {
	setProcs(t, 1)
	const size = 100_000
	p := orPanic(forage.NewPool(size, forage.WithBacklog(1)))
	defer p.Release()
	release := orPanic(p.Acquire(t.Context(), size))
	require.NoError(t, p.Submit(func() {}))
	release()
	var ran atomic.Int64
	var peak int64
	for i := range int64(200_000) {
		require.NoError(t, p.Submit(func() { ran.Add(1) }))
		peak = max(peak, i-ran.Load())
	}
	assert.Less(t, peak, int64(2000))
}

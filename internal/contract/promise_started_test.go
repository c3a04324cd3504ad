package contract

// Promise 2, accepted means started: without a backlog, an accepted task waits
// neither for another task nor for a timer.

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// meetAtBarrier submits n tasks of which none can end before all have started.
func meetAtBarrier(t *testing.T, p *subject, n int) {
	g := newGate(t)
	for range n {
		if err := p.Submit(g.task); err != nil {
			t.Fatal(err)
		}
	}
	require.Equal(t, n, g.held())
	g.open()
	drain(t, p)
}

func TestAcceptedMeansStartedAtABarrier(t *testing.T) {
	for _, procs := range []int{1, 2, 8} {
		t.Run(fmt.Sprint("procs=", procs), func(t *testing.T) {
			setProcs(t, procs)
			eachKind(t, func(t *testing.T, k kind) {
				noTimePasses(t)
				for _, n := range []int{1, 2, 3, 33, 257} {
					p := k.open(t, n)
					meetAtBarrier(t, p, n)
					meetAtBarrier(t, p, n) // on parked workers
				}
				meetAtBarrier(t, k.open(t, -1), 300)
			})
		})
	}
}

func TestAcceptedMeansStartedForTwentyThousand(t *testing.T) {
	for _, procs := range []int{1, 4} {
		t.Run(fmt.Sprint("procs=", procs), func(t *testing.T) {
			setProcs(t, procs)
			synctest.Test(t, func(t *testing.T) {
				noTimePasses(t)
				_, p := openPool(t, scaled(20_000))
				meetAtBarrier(t, p, p.Cap())
			})
		})
	}
}

func TestAcceptedMeansStartedWhenTheParentWaits(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		const depth = 200
		p := k.open(t, depth)
		var reached atomic.Int64
		var descend func()
		descend = func() {
			if reached.Add(1) > depth {
				return
			}
			done := make(chan struct{})
			if assert.NoError(t, p.Submit(func() { descend(); close(done) })) {
				<-done
			}
		}
		descend()
		require.EqualValues(t, depth+1, reached.Load())
	})
}

func TestAcceptedMeansStartedAmongShortTasks(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		p := k.open(t, -1)
		g := newGate(t)
		var short atomic.Int64
		submit := func() {
			for i := range 1000 {
				task := func() { short.Add(1) }
				if i%50 == 0 {
					task = g.task
				}
				assert.NoError(t, p.Submit(task))
			}
		}
		together(0, submit, submit, submit)
		require.Equal(t, 3*20, g.held())
		require.EqualValues(t, 3*980, short.Load())
	})
}

// The tasks never block, and never leave the pool's workers a turn to look for work.
func TestAcceptedMeansStartedBehindEndlessLoops(t *testing.T) {
	setProcs(t, 1)
	eachKindLive(t, func(t *testing.T, k kind) {
		const n = 3
		p := k.open(t, n)
		var started atomic.Int64
		for range n {
			require.NoError(t, p.Submit(func() {
				for started.Add(1); started.Load() < n; {
				}
			}))
		}
		drain(t, p)
	})
}

func TestAcceptedMeansStartedBehindALockedThread(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 2)
		g := newGate(t)
		require.NoError(t, p.Submit(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			assert.NoError(t, p.Submit(g.task))
			g.task()
		}))
		require.Equal(t, 2, g.held())
	})
}

func TestSubmitNeverRunsTheTaskOnTheCaller(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, size := range []int{1, -1} {
			p := k.open(t, size)
			caller := goroutineID()
			var done sync.WaitGroup
			task := func() {
				assert.NotEqual(t, caller, goroutineID())
				done.Done()
			}
			done.Add(1 + 2*10 + 300)
			require.NoError(t, p.TrySubmit(task))
			for range 10 {
				require.NoError(t, p.Submit(task))
				require.NoError(t, p.SubmitContext(context.Background(), task))
			}
			_, err := p.SubmitBatch(context.Background(), slices.Repeat([]func(){task}, 300))
			require.NoError(t, err)
			done.Wait()
		}
	})
}

package contract

// Promise 6, nothing is left behind, and promise 7, pools share nothing. The
// bounds on memory are in memory_test.go.

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/forage/forage"
)

func TestNothingLeftByImport(t *testing.T) {
	child := inChild(t, func() { fmt.Println(goleak.Find()) })
	require.Equal(t, process{stdout: "<nil>\n"}, child)
}

func TestNothingLeftByNewPool(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		before := bubbleGoroutines()
		k.open(t, -1)
		k.open(t, 100, forage.WithPreAlloc(true))
		p := k.open(t, 100)
		require.Equal(t, before, bubbleGoroutines())
		p.Release()
		p.Reboot()
		require.Equal(t, before, bubbleGoroutines())
	})
}

func TestNothingLeftAfterExpiry(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		before := bubbleGoroutines()
		p := k.open(t, 10)
		for range 3 {
			warm(t, p, 10)
			require.Equal(t, before+10, bubbleGoroutines(), "an idle pool has its workers and nothing else")
			time.Sleep(2 * forage.DefaultCleanIntervalTime)
			require.Equal(t, before, bubbleGoroutines())
		}
	})
}

func TestNothingLeftAfterReleaseTimeout(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		before := bubbleGoroutines()
		for _, keep := range []bool{false, true} {
			p := k.open(t, 10, forage.WithDisablePurge(keep), forage.WithExpiryDuration(time.Hour))
			warm(t, p, 10)
			require.NoError(t, p.Submit(func() { time.Sleep(time.Second) }))
			require.NoError(t, p.ReleaseTimeout(time.Minute))
			require.Zero(t, p.Running())
			require.Equal(t, before, bubbleGoroutines())
		}
	})
}

// A bubble's clock moves only while all its goroutines are blocked, and stops
// at every timer. A pool that spun, or ticked each microsecond, would never
// see the year out.
func TestNothingRunsInAnIdleOrBlockedPool(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const year = 365 * 24 * time.Hour
		p := k.open(t, 4, forage.WithExpiryDuration(time.Microsecond))
		warm(t, p, 4)
		time.Sleep(year)
		require.Zero(t, p.Running())

		g := occupy(t, p, 4)
		g.let(1)
		time.Sleep(year)
		require.Equal(t, 3, p.Running())

		require.NoError(t, p.Submit(g.task))
		blocked := beginSubmit(p, nothing)
		waiting := begin(func() error { return p.Wait(t.Context()) })
		time.Sleep(year)
		g.open()
		blocked.requireReturned(t, nil)
		waiting.requireReturned(t, nil)
	})
}

// A payload is too large for the allocator to pack it with other objects.
type payload [64]byte

// A tracker makes tasks, and tells whether what they captured is still reachable.
type tracker struct {
	payloads journal[weak.Pointer[payload]]
}

func (tr *tracker) task(then func()) func() {
	load := new(payload)
	tr.payloads.add(weak.Make(load))
	return func() { load[0]++; then() }
}

func (tr *tracker) reachable() (n int) {
	synctest.Wait()
	runtime.GC()
	for _, w := range tr.payloads.list() {
		if w.Value() != nil {
			n++
		}
	}
	return n
}

func TestNothingKeepsAFinishedTask(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		var tr tracker
		options := []forage.Option{forage.WithDisablePurge(true), forage.WithPanicHandler(func(any) {})}
		for _, p := range []*subject{
			k.open(t, 2, options...),
			k.open(t, -1, options...),
			k.open(t, 2, append(options, forage.WithBacklog(1000))...),
		} {
			require.NoError(t, p.Submit(tr.task(func() { panic("boom") })))
			batch := make([]func(), 600) // enough to overflow a deque
			for i := range batch {
				batch[i] = tr.task(nothing)
				require.NoError(t, p.Submit(tr.task(nothing)))
			}
			_, err := p.SubmitBatch(t.Context(), batch)
			require.NoError(t, err)
			require.NoError(t, p.Submit(tr.task(func() { _ = p.TrySubmit(tr.task(nothing)) })))
		}
		require.Zero(t, tr.reachable())
	})
}

func TestNothingKeepsARefusedTask(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		var tr tracker
		p := k.open(t, 1)
		occupy(t, p, 1)
		same(t, forage.ErrPoolOverload, p.TrySubmit(tr.task(never(t))))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		same(t, context.DeadlineExceeded, p.SubmitContext(ctx, tr.task(never(t))))
		require.Zero(t, tr.reachable())

		blocked := begin(func() error { return p.Submit(tr.task(never(t))) })
		require.Equal(t, 1, tr.reachable(), "a task that may yet run")
		p.Release()
		blocked.requireReturned(t, forage.ErrPoolClosed)
		same(t, forage.ErrPoolClosed, p.Submit(tr.task(never(t))))
		require.Zero(t, tr.reachable())
	})
}

// The runtime ends the process if a channel or timer of one bubble is used in
// another, or outside.
func TestPoolsShareNothingBubbleAfterBubble(t *testing.T) {
	exercise := func(t *testing.T, k kind) {
		p := k.open(t, 2, forage.WithExpiryDuration(time.Microsecond))
		var ran atomic.Int64
		submit := func() {
			for range 20 {
				assert.NoError(t, p.SubmitContext(t.Context(), func() { runtime.Gosched(); ran.Add(1) }))
			}
		}
		together(0, submit, submit, submit, submit)
		if pool, ok := p.controls.(*forage.Pool); ok {
			forage.For(pool, 10, func(int) { forage.Join(pool, runtime.Gosched, runtime.Gosched) })
			_, err := forage.Async(t.Context(), pool, answer).Wait(t.Context())
			require.NoError(t, err)
		}
		require.NoError(t, p.ReleaseTimeout(patience))
		require.EqualValues(t, 80, ran.Load())
	}
	for range 2 {
		eachKindLive(t, exercise)
		eachKind(t, exercise)
	}
}

func TestPoolsShareNoWorkers(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		var workers [2]journal[string]
		pools := [2]*subject{k.open(t, 2), k.open(t, 2)}
		for i := range 100 {
			require.NoError(t, pools[i%2].Submit(func() { workers[i%2].add(goroutineID()) }))
		}
		synctest.Wait()
		require.Len(t, workers[0].list(), 50)
		for _, id := range workers[0].list() {
			require.NotContains(t, workers[1].list(), id)
		}
	})
}

func TestPoolsKeepWorkersThatLockedTheirThread(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		const size = 3
		p := k.open(t, size, forage.WithDisablePurge(true))
		var locked, later journal[string]
		g := newGate(t)
		for range size {
			require.NoError(t, p.Submit(func() {
				runtime.LockOSThread()
				locked.add(goroutineID())
				g.task()
			}))
		}
		require.Equal(t, size, g.held())
		g.open()
		for range 5 {
			time.Sleep(time.Hour)
			for range 20 {
				require.NoError(t, p.Submit(func() { later.add(goroutineID()) }))
			}
		}
		drain(t, p)
		require.Len(t, later.list(), 100)
		require.Subset(t, locked.list(), later.list())
	})
}

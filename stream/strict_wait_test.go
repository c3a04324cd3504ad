package stream_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/stream"
)

// onStrictPools runs test in both forms, on a strict pool of one and on a sub of one.
func onStrictPools(t *testing.T, test func(*testing.T, form, *forage.Pool), options ...forage.Option) {
	t.Run("root", func(t *testing.T) {
		bothForms(t, func(t *testing.T, run form) { test(t, run, newPool(t, 1, append(options, strict)...)) })
	})
	t.Run("sub", func(t *testing.T) {
		bothForms(t, func(t *testing.T, run form) {
			sub, err := newPool(t, 4, strict).Sub(1, options...)
			require.NoError(t, err)
			test(t, run, sub)
		})
	})
}

// begin runs f on a goroutine, and returns when all goroutines are blocked.
func begin(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	synctest.Wait()
	return result
}

func TestAWaitingStrictStreamIsOneBlockedSubmitter(t *testing.T) {
	onStrictPools(t, func(t *testing.T, run form, p *forage.Pool) {
		free := occupy(t, p)
		ctx, cancel := context.WithCancel(t.Context())
		cancelled := begin(func() error { return run(ctx, p, endless, same) })
		served := begin(func() error { return run(t.Context(), p, upTo(100), same) })
		require.Equal(t, 2, p.Waiting())
		assert.Equal(t, forage.ErrPoolOverload, p.Submit(func() {}))
		assert.Equal(t, forage.ErrPoolOverload, run(t.Context(), p, upTo(1), same))

		cancel()
		assert.Equal(t, context.Canceled, <-cancelled)
		assert.Equal(t, 1, p.Waiting())
		free()
		assert.NoError(t, <-served)
		stats := p.Stats()
		assert.Zero(t, stats.Waiting)
		assert.EqualValues(t, 2, stats.RejectedFull)
		assert.EqualValues(t, 1, stats.RejectedCancelled)
	}, forage.WithMaxBlockingTasks(2))
}

func TestAWaitingStrictStreamIsShed(t *testing.T) {
	onStrictPools(t, func(t *testing.T, run form, p *forage.Pool) {
		occupy(t, p)
		var calls gauge
		start := time.Now()
		assert.Equal(t, forage.ErrPoolOverload, run(t.Context(), p, endless, calls.watch(same)))
		assert.Equal(t, time.Second, time.Since(start))
		assert.Zero(t, calls.read().total)
		assert.EqualValues(t, 1, p.Stats().RejectedShed)
	}, forage.WithShedding(time.Millisecond, time.Second))
}

func TestAStrictStreamThatLosesItsSlotIsShedAfterItsResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, 1, strict, forage.WithShedding(time.Second, time.Minute))
		time.AfterFunc(2500*time.Millisecond, func() { occupy(t, p) })
		time.AfterFunc(4*time.Second, func() { assert.Equal(t, 1, p.Waiting()) })
		got, err := collect(stream.Map(t.Context(), p, endless, sleeping(time.Second)))
		assert.Equal(t, forage.ErrPoolOverload, err)
		assert.Equal(t, slices.Collect(upTo(3)), got)
		assert.EqualValues(t, 1, p.Stats().RejectedShed)
	})
}

func TestAStrictStreamThatHoldsASlotIsNotABlockedSubmitter(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		p := newPool(t, 2, strict, forage.WithShedding(0, 0))
		occupy(t, p)
		result := begin(func() error { return run(t.Context(), p, upTo(5), sleeping(time.Second)) })
		assert.Zero(t, p.Waiting())
		assert.NoError(t, <-result)
		assert.Zero(t, p.Stats().Rejected)
	})
}

func TestANonblockingStrictPoolRefusesTheLaterStream(t *testing.T) {
	onStrictPools(t, func(t *testing.T, run form, p *forage.Pool) {
		first := begin(func() error { return run(t.Context(), p, upTo(100), sleeping(300*time.Microsecond)) })
		for range 10 {
			assert.Equal(t, forage.ErrPoolOverload, run(t.Context(), p, upTo(1), same))
		}
		assert.NoError(t, <-first)
		for range 100 {
			require.NoError(t, run(t.Context(), p, upTo(20), same), "no stream is refused for the slot of the one before")
		}
		assert.EqualValues(t, 10, p.Stats().Rejected)
	}, forage.WithNonblocking(true))
}

func TestAStrictStreamWaitsInTheBacklogOfASub(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		sub, err := newPool(t, 4, strict).Sub(1, forage.WithBacklog(1))
		require.NoError(t, err)
		assertLine := func(queued, waiting int) {
			t.Helper()
			synctest.Wait()
			stats := sub.Stats()
			assert.Equal(t, []int{queued, waiting}, []int{stats.Queued, stats.Waiting})
		}
		start := func() (context.CancelFunc, <-chan error) {
			ctx, cancel := context.WithCancel(t.Context())
			return cancel, begin(func() error { return run(ctx, sub, upTo(3), sleeping(time.Second)) })
		}
		free := occupy(t, sub)
		cancelFirst, first := start()
		cancelSecond, second := start()
		_, third := start()
		_, fourth := start()
		assertLine(1, 3)
		cancelFirst()
		assert.Equal(t, context.Canceled, <-first)
		assertLine(1, 2)
		cancelSecond()
		assert.Equal(t, context.Canceled, <-second)
		assertLine(1, 1)

		sub.Release()
		assert.Equal(t, forage.ErrPoolClosed, <-fourth)
		assertLine(1, 0)
		free()
		assert.Equal(t, forage.ErrPoolClosed, <-third, "it had been accepted for one turn")
		assertLine(0, 0)
	})
}

func TestStrictStreamsGetTheSharesOfTheirSubs(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		root := newPool(t, 1, strict)
		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		var calls [2]gauge
		var streams sync.WaitGroup
		for i, share := range []int{1, 3} {
			sub, err := root.Sub(0, forage.WithShare(share))
			require.NoError(t, err)
			streams.Go(func() {
				assert.Equal(t, context.DeadlineExceeded, run(ctx, sub, endless, calls[i].watch(sleeping(10*time.Millisecond))))
			})
		}
		streams.Wait()
		assert.InDelta(t, 100, calls[0].read().total, 10)
		assert.InDelta(t, 300, calls[1].read().total, 10)
	})
}

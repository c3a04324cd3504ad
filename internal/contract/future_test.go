package contract

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func answer(context.Context) (int, error) { return 42, nil }

// answerAfter returns answer, preceded by f.
func answerAfter(f func()) func(context.Context) (int, error) {
	return func(ctx context.Context) (int, error) { f(); return answer(ctx) }
}

func resolved[R any](f *forage.Future[R]) bool {
	synctest.Wait()
	select {
	case <-f.Done():
		return true
	default:
		return false
	}
}

// failure returns the error of a future that must have resolved without a value.
func failure(t *testing.T, f *forage.Future[int]) error {
	t.Helper()
	require.True(t, resolved(f))
	v, err := f.Wait(t.Context())
	require.Zero(t, v)
	return err
}

func TestFutureGivesItsResultToEveryCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, _ := openPool(t, 1)
		g := newGate(t)
		type key struct{}
		f := forage.Async(context.WithValue(t.Context(), key{}, "value"), pool, func(ctx context.Context) (any, error) {
			g.task()
			return ctx.Value(key{}), errBoom
		})
		require.False(t, resolved(f))
		wait := func() {
			v, err := f.Wait(t.Context())
			assert.Equal(t, "value", v)
			assert.Same(t, errBoom, err)
		}
		together(0, wait, wait, g.open, wait)
		wait()
		require.True(t, resolved(f))
	})
}

func TestFutureWaitGivesUpWithoutHarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, _ := openPool(t, 1)
		f := forage.Async(t.Context(), pool, answerAfter(func() { time.Sleep(time.Minute) }))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		v, err := f.Wait(ctx)
		same(t, context.DeadlineExceeded, err)
		require.Zero(t, v)
		v, err = f.Wait(t.Context())
		require.NoError(t, err)
		require.Equal(t, 42, v)
	})
}

func TestFutureResolvesOnRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, p := openPool(t, 1, forage.WithNonblocking(true))
		f := answerAfter(never(t))
		same(t, context.Canceled, failure(t, forage.Async(cancelled(), pool, f)))
		occupy(t, p, 1)
		same(t, forage.ErrPoolOverload, failure(t, forage.Async(t.Context(), pool, f)))
		pool.Release()
		same(t, forage.ErrPoolClosed, failure(t, forage.Async(t.Context(), pool, f)))
	})
}

func TestFutureResolvesOnCancellationBeforeTheStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, p := openPool(t, 1, forage.WithBacklog(1))
		g := occupy(t, p, 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		queued := forage.Async(ctx, pool, answerAfter(never(t)))
		blocked := forage.Async(ctx, pool, answerAfter(never(t)))
		same(t, context.DeadlineExceeded, failure(t, blocked))
		g.open()
		same(t, context.DeadlineExceeded, failure(t, queued))
		requireRoom(t, p, 2)
	})
}

func TestFutureLeavesALaterCancellationToItsFunction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, _ := openPool(t, 1)
		g := newGate(t)
		ctx, cancel := context.WithCancel(t.Context())
		f := forage.Async(ctx, pool, func(ctx context.Context) (error, error) { g.task(); return ctx.Err(), nil })
		require.Equal(t, 1, g.held())
		cancel()
		require.False(t, resolved(f))
		g.open()
		seen, err := f.Wait(t.Context())
		require.NoError(t, err)
		same(t, context.Canceled, seen)
	})
}

func TestFutureResolvesOnGoexit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, p := openPool(t, 1)
		same(t, forage.ErrGoexit, failure(t, forage.Async(t.Context(), pool, answerAfter(runtime.Goexit))))
		requireRoom(t, p, 1)
	})
}

func TestFutureKeepsAPanicsValueAndStack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, p := openPool(t, 1, forage.WithPanicHandler(func(any) { t.Error("the pool's handler ran") }))
		var perr *forage.PanicError
		err := failure(t, forage.Async(t.Context(), pool, answerAfter(explode)))
		require.ErrorAs(t, err, &perr)
		assert.Same(t, errBoom, perr.Value)
		assert.Contains(t, string(perr.Stack), explodeFrame)
		assert.ErrorIs(t, err, errBoom)

		err = failure(t, forage.Async(t.Context(), pool, answerAfter(func() { panic(1234567) })))
		require.ErrorAs(t, err, &perr)
		assert.Equal(t, 1234567, perr.Value)
		assert.ErrorContains(t, err, "1234567")

		require.ErrorAs(t, failure(t, forage.Async(t.Context(), pool, answerAfter(panicNil))), &perr)
		require.Error(t, failure(t, forage.Async[int](t.Context(), pool, nil)))
		requireRoom(t, p, 1)
	})
}

func TestFutureRacesCancellationAndRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		noTimePasses(t)
		for round := range scaled(2000) {
			pool, p := openPool(t, 1, forage.WithBacklog(round/4%2))
			g := occupy(t, p, 1)
			ctx, cancel := context.WithCancel(t.Context())
			var f *forage.Future[int]
			var ran atomic.Bool
			together(round, g.open, cancel, p.Release, func() {
				f = forage.Async(ctx, pool, answerAfter(func() { ran.Store(true) }))
			})
			v, err := f.Wait(t.Context())
			drain(t, p)
			if ran.Load() {
				require.NoError(t, err)
				require.Equal(t, 42, v)
			} else {
				require.Contains(t, []error{context.Canceled, forage.ErrPoolClosed}, err)
			}
		}
	})
}

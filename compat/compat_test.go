package compat_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/compat"
)

var (
	tunableKinds = []compat.Kind{compat.Forage, compat.Ants}
	limitedKinds = []compat.Kind{compat.Forage, compat.Ants, compat.Errgroup, compat.ForageErrgroup}
	allKinds     = []compat.Kind{compat.Forage, compat.Ants, compat.Errgroup, compat.ForageErrgroup, compat.Goroutines}
)

// forEach runs test in a bubble for each kind, on a pool that it then releases.
func forEach(t *testing.T, kinds []compat.Kind, config compat.Config, test func(*testing.T, compat.Pool)) {
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool, err := compat.New(kind, config)
				require.NoError(t, err)
				defer pool.ReleaseContext(context.Background())
				test(t, pool)
			})
		})
	}
}

// untilEnd returns a task that blocks until end is called.
func untilEnd() (task, end func()) {
	ended := make(chan struct{})
	return func() { <-ended }, func() { close(ended) }
}

func TestSizeIsTheLimit(t *testing.T) {
	forEach(t, limitedKinds, compat.Config{Size: 3}, func(t *testing.T, pool compat.Pool) {
		block, end := untilEnd()
		var started atomic.Int64
		for range 5 {
			go func() { assert.NoError(t, pool.Submit(func() { started.Add(1); block() })) }()
		}
		synctest.Wait()
		assert.EqualValues(t, 3, started.Load())
		end()
		synctest.Wait()
		assert.EqualValues(t, 5, started.Load())
	})
}

func TestUnlimited(t *testing.T) {
	neverFull := func(t *testing.T, pool compat.Pool) {
		block, end := untilEnd()
		defer end()
		for range 100 {
			require.NoError(t, pool.Submit(block))
		}
	}
	forEach(t, allKinds, compat.Config{Nonblocking: true}, neverFull)
	forEach(t, []compat.Kind{compat.Goroutines}, compat.Config{Size: 1, Nonblocking: true}, neverFull)
}

func TestNonblockingRefusesWithOverload(t *testing.T) {
	forEach(t, limitedKinds, compat.Config{Size: 1, Nonblocking: true}, func(t *testing.T, pool compat.Pool) {
		block, end := untilEnd()
		require.NoError(t, pool.Submit(block))
		assert.Same(t, forage.ErrPoolOverload, pool.Submit(func() { t.Error("a refused task ran") }))
		end()
		assert.NoError(t, pool.ReleaseContext(t.Context()))
	})
}

func TestMaxBlockingTasksRefusesWithOverload(t *testing.T) {
	forEach(t, tunableKinds, compat.Config{Size: 1, MaxBlockingTasks: 1}, func(t *testing.T, pool compat.Pool) {
		block, end := untilEnd()
		require.NoError(t, pool.Submit(block))
		go func() { assert.NoError(t, pool.Submit(block)) }()
		synctest.Wait()
		assert.Equal(t, 1, pool.(compat.Tunable).Waiting())
		assert.Same(t, forage.ErrPoolOverload, pool.SubmitContext(t.Context(), block))
		end()
		synctest.Wait()
	})
}

func TestDoneContextRunsNothing(t *testing.T) {
	forEach(t, allKinds, compat.Config{}, func(t *testing.T, pool compat.Pool) {
		var ran atomic.Int64
		ctx, cancel := context.WithCancel(t.Context())
		require.NoError(t, pool.SubmitContext(ctx, func() { ran.Add(1) }))
		cancel()
		assert.Equal(t, context.Canceled, pool.SubmitContext(ctx, func() { ran.Add(10) }))
		synctest.Wait()
		assert.EqualValues(t, 1, ran.Load())
	})
}

func TestReleaseWaitsThenRefuses(t *testing.T) {
	forEach(t, allKinds, compat.Config{Size: 4}, func(t *testing.T, pool compat.Pool) {
		var ended atomic.Int64
		for range 4 {
			require.NoError(t, pool.Submit(func() { time.Sleep(time.Minute); ended.Add(1) }))
		}
		require.NoError(t, pool.ReleaseContext(t.Context()))
		assert.EqualValues(t, 4, ended.Load())
		assert.Same(t, forage.ErrPoolClosed, pool.Submit(func() { t.Error("a refused task ran") }))
		assert.Same(t, forage.ErrPoolClosed, pool.ReleaseContext(t.Context()))
	})
}

func TestReleaseGivesUpWithItsContext(t *testing.T) {
	forEach(t, allKinds, compat.Config{}, func(t *testing.T, pool compat.Pool) {
		block, end := untilEnd()
		defer end()
		require.NoError(t, pool.Submit(block))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Equal(t, context.DeadlineExceeded, pool.ReleaseContext(ctx))
	})
}

func TestPanicReachesTheHandlerAndFreesTheSlot(t *testing.T) {
	var got atomic.Value
	config := compat.Config{Size: 1, Nonblocking: true, PanicHandler: got.Store}
	forEach(t, allKinds, config, func(t *testing.T, pool compat.Pool) {
		require.NoError(t, pool.Submit(func() { panic(t.Name()) }))
		synctest.Wait()
		assert.Equal(t, t.Name(), got.Load())
		assert.NoError(t, pool.Submit(func() {}))
	})
}

func TestNilTaskIsSilent(t *testing.T) {
	config := compat.Config{PanicHandler: func(v any) { t.Errorf("a nil task panicked: %v", v) }}
	forEach(t, allKinds, config, func(t *testing.T, pool compat.Pool) {
		assert.NoError(t, pool.Submit(nil))
		synctest.Wait()
	})
}

func TestBadArgumentsAreNamed(t *testing.T) {
	_, err := compat.New("aunts", compat.Config{})
	assert.ErrorContains(t, err, `unknown kind of pool "aunts"`)

	_, err = compat.New(compat.Errgroup, compat.Config{MaxBlockingTasks: 1})
	assert.ErrorContains(t, err, "MaxBlockingTasks")

	for _, kind := range tunableKinds {
		pool, err := compat.New(kind, compat.Config{ExpiryDuration: -1})
		assert.Same(t, forage.ErrInvalidPoolExpiry, err)
		assert.True(t, pool == nil, "%s: a failed New returns a nil interface", kind)
	}
}

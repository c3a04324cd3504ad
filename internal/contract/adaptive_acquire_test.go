package contract

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// Calls of four slots each need four times the limit to fill the same backend.
func TestAdaptiveLimitCountsSlots(t *testing.T) {
	onRootAndSub(t, 500, func(t *testing.T, p *forage.Pool) {
		limit := limitUnder(t, p, 5, func(n int, task func()) error { return fromCallers(viaAcquire(4))(t.Context(), p, n, task) })
		assert.InDelta(t, 30, limit, 10)
	}, forage.WithAdaptiveLimit(1))
}

func TestAdaptiveLimitLetsAHeavierCallerRunAlone(t *testing.T) {
	onRootAndSub(t, 8, func(t *testing.T, p *forage.Pool) {
		cutLimit(t, p)
		light, err := p.Acquire(context.Background(), 1)
		require.NoError(t, err)
		heavy := make(chan func(), 1)
		go func() {
			release, err := p.Acquire(context.Background(), 8)
			assert.NoError(t, err)
			heavy <- release
		}()
		synctest.Wait()
		require.Empty(t, heavy)
		light()
		release := <-heavy
		assert.Zero(t, roomIn(p))
		release()
		assert.Equal(t, 2, roomIn(p))
	}, forage.WithAdaptiveLimit(2))
}

// Each call wants more than the limit has fallen to, and the backend serves five at once.
func TestAdaptiveLimitRisesForCallersThatRunAlone(t *testing.T) {
	const weight = 100
	onRootAndSub(t, 50*weight, func(t *testing.T, p *forage.Pool) {
		cutLimit(t, p)
		require.Less(t, p.Stats().Limit, weight)
		limit := limitUnder(t, p, 5, func(n int, task func()) error { return fromCallers(viaAcquire(weight))(t.Context(), p, n, task) })
		assert.GreaterOrEqual(t, limit, 5*weight)
		assert.LessOrEqual(t, limit, 15*weight)
	}, forage.WithAdaptiveLimit(1))
}

// The caller is heavier than the sub's limit, but the sub is empty, so only the root is in its way.
func TestAdaptiveLimitIgnoresAHeavyCallerWhoWaitsForTheRoot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, _ := openPool(t, 8)
		sub, err := root.Sub(8, forage.WithAdaptiveLimit(1))
		require.NoError(t, err)
		cutLimit(t, sub)
		release, err := root.Acquire(t.Context(), 8)
		require.NoError(t, err)
		defer release()
		for range 3 {
			time.Sleep(time.Minute)
			_, err = sub.TryAcquire(4)
			require.Equal(t, forage.ErrPoolOverload, err)
		}
		assert.Equal(t, 1, sub.Stats().Limit)
	})
}

// A call hangs in one of two slots, and the other is kept for a caller who wants both.
// Light callers wait behind that one although a slot is free, and the limit is the cause.
func TestAdaptiveLimitHearsOfCallersBehindAHeavyOne(t *testing.T) {
	test := func(t *testing.T, limited, p *forage.Pool) {
		cutLimit(t, p)
		release, err := p.Acquire(t.Context(), 1)
		require.NoError(t, err)
		defer release()
		go func() { assert.NoError(t, viaAcquire(2)(context.Background(), p, func() {})) }()
		time.Sleep(time.Minute)
		require.Equal(t, 2, limited.Stats().Limit)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		assert.NoError(t, p.Do(ctx, func() {}))
		assert.Equal(t, 2*2+1, limited.Stats().Limit)
	}
	onRootAndSub(t, 8, func(t *testing.T, p *forage.Pool) { test(t, p, p) }, forage.WithAdaptiveLimit(2))
	t.Run("from below", func(t *testing.T) {
		onRootAndSub(t, 8, func(t *testing.T, p *forage.Pool) {
			below, err := p.Sub(0)
			require.NoError(t, err)
			test(t, p, below)
		}, forage.WithAdaptiveLimit(2))
	})
}

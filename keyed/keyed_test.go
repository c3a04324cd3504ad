//go:build !explore

package keyed_test

import (
	"context"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/keyed"
)

func TestKeysNeverWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const keys = 1000
		q := keyed.New[int](newPool(t, keys), 1)
		var barrier sync.WaitGroup
		barrier.Add(keys)
		for key := range keys {
			require.NoError(t, q.Submit(ctx, key, func() { barrier.Done(); barrier.Wait() }))
		}
		require.NoError(t, q.Wait(ctx))
	})
}

func TestPerKeyIsExact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const perKey = 3
		q := keyed.New[string](newPool(t, 2), perKey)
		var gates []gate
		try := func() error {
			g := make(gate)
			err := q.TrySubmit("a", g.task)
			if err == nil {
				gates = append(gates, g)
			}
			return err
		}
		for range 1 + perKey {
			require.NoError(t, try())
		}
		for i := range 10 {
			require.Equal(t, forage.ErrPoolOverload, try())
			gates[i].open()
			require.NoError(t, try(), "each task makes room as it starts")
		}
		assert.NoError(t, q.TrySubmit("b", nothing), "waiting tasks hold no slot")
		for _, g := range gates[10:] {
			g.open()
		}
	})
}

func TestBlockedSubmittersAreServedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := keyed.New[int](newPool(t, 2, forage.WithNonblocking(true)), 1)
		var j journal
		g := make(gate)
		require.NoError(t, q.Submit(ctx, 0, g.task))
		require.NoError(t, q.Submit(ctx, 0, j.task("a")))
		impatient, cancel := context.WithCancel(ctx)
		b := start(func() error { return q.Submit(ctx, 0, j.task("b")) })
		c := start(func() error { return q.Submit(impatient, 0, j.task("c")) })
		d := start(func() error { return q.Submit(nil, 0, j.task("d")) }) //lint:ignore SA1012 nil is allowed
		require.Zero(t, len(b)+len(c)+len(d))
		cancel()
		assert.Equal(t, context.Canceled, <-c)
		g.open()
		assert.NoError(t, <-b)
		assert.NoError(t, <-d)
		assert.Equal(t, []string{"a", "b", "d"}, j.read())
	})
}

func TestPerKeyOfZeroOrLessIsUnbounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, perKey := range []int{0, -1, math.MinInt, math.MaxInt} {
			q, g, ran := keyed.New[int](newPool(t, 1), perKey), make(gate), 0
			require.NoError(t, q.TrySubmit(0, g.task))
			for range 10_000 {
				require.NoError(t, q.TrySubmit(0, func() { ran++ }))
			}
			g.open()
			assert.Equal(t, 10_000, ran)
		}
	})
}

func TestInvalidKeys(t *testing.T) {
	type pair struct {
		name string
		rest any
	}
	nan, p := math.NaN(), newPool(t, 2)
	never := func() { t.Error("a refused task ran") }
	q := keyed.New[any](p, 1)
	for cause, keys := range map[string][]any{
		"NaN":      {nan, float32(nan), complex(0, nan), [2]float64{1, nan}, pair{"a", nan}, pair{"a", pair{"b", nan}}},
		"[]int":    {[]int{1}, pair{"a", []int(nil)}, [1]any{[]int{}}},
		"map[int]": {map[int]int{}},
		"func()":   {nothing},
	} {
		for _, key := range keys {
			for _, err := range []error{q.Submit(ctx, key, never), q.TrySubmit(key, never)} {
				assert.ErrorIs(t, err, keyed.ErrInvalidKey)
				assert.ErrorContains(t, err, cause)
			}
		}
	}
	assert.ErrorIs(t, keyed.New[float64](p, 1).Submit(ctx, nan, never), keyed.ErrInvalidKey)
	assert.ErrorIs(t, keyed.New[pair](p, 1).Submit(ctx, pair{"a", nan}, never), keyed.ErrInvalidKey)
	assert.NoError(t, q.Submit(ctx, pair{"a", 1.5}, nothing))
	assert.NoError(t, q.Wait(ctx))
}

func TestEqualKeysAreOneKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := keyed.New[any](newPool(t, 0), 1)
		for _, keys := range [][2]any{
			{0.0, math.Copysign(0, -1)},
			{"ab", string([]byte("ab"))},
			{nil, nil},
			{[2]any{1, nil}, [2]any{1, nil}},
		} {
			g := make(gate)
			require.NoError(t, q.TrySubmit(keys[0], g.task))
			require.NoError(t, q.TrySubmit(keys[1], nothing))
			assert.Equal(t, forage.ErrPoolOverload, q.TrySubmit(keys[0], nothing), keys)
			g.open()
		}
	})
}

func TestNilAndDoneArguments(t *testing.T) {
	never := func() { t.Error("a refused task ran") }
	for _, q := range []*keyed.Queue[int]{keyed.New[int](nil, 1), keyed.New[int](new(forage.Pool), 1), {}} {
		assert.ErrorContains(t, q.Submit(ctx, 0, never), "no pool")
		assert.ErrorContains(t, q.TrySubmit(0, never), "no pool")
		assert.NoError(t, q.Wait(ctx))
	}

	p := newPool(t, 1)
	q, ran := keyed.New[int](p, 0), false
	done, cancel := context.WithCancel(ctx)
	cancel()
	assert.Equal(t, context.Canceled, q.Submit(done, 0, never))
	assert.NoError(t, q.Wait(done), "there is nothing to wait for")
	var none context.Context
	for _, task := range []func(){nil, nil, func() { ran = true }} {
		assert.NoError(t, q.Submit(none, 0, task))
	}
	assert.NoError(t, q.Wait(none))
	assert.True(t, ran)
	assert.Zero(t, p.Stats().Panicked)
}

func TestWaitStopsWithItsContextAndHasManyCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, g := keyed.New[int](newPool(t, 1), 1), make(gate)
		require.NoError(t, q.Submit(ctx, 0, g.task))
		wait := func() error { return q.Wait(ctx) }
		first, second := start(wait), start(wait)
		limited, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		assert.Equal(t, context.DeadlineExceeded, q.Wait(limited))
		assert.Zero(t, len(first)+len(second))
		g.open()
		assert.NoError(t, <-first)
		assert.NoError(t, <-second)
	})
}

func TestWaitFollowsTasksThatSubmit(t *testing.T) {
	q := keyed.New[int](newPool(t, 0), 1)
	for range 200 {
		hops := 0
		var hop func()
		hop = func() {
			if hops++; hops < 100 {
				assert.NoError(t, q.Submit(ctx, hops/2, hop)) // its own key and another, in turn
			}
		}
		require.NoError(t, q.Submit(ctx, 0, hop))
		require.NoError(t, q.Wait(ctx))
		require.Equal(t, 100, hops)
	}
}

func TestTaskTriesItsOwnKeyAndAnotherOnAPoolOfOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, g := newPool(t, 1), make(gate)
		q := keyed.New[string](p, 1)
		var j journal
		require.NoError(t, p.Submit(g.task))
		// Having waited for its slot, the task may start before its Submit returns.
		result := start(func() error {
			return q.Submit(ctx, "a", func() {
				assert.NoError(t, q.TrySubmit("a", j.task("next")))
				assert.Equal(t, forage.ErrPoolOverload, q.TrySubmit("a", j.task("past perKey")))
				assert.Equal(t, forage.ErrPoolOverload, q.TrySubmit("b", j.task("no slot")))
			})
		})
		g.open()
		assert.NoError(t, <-result)
		assert.Equal(t, []string{"next"}, j.read())
		assert.EqualValues(t, 1, p.Stats().Rejected, "only b asked the pool in vain")
	})
}

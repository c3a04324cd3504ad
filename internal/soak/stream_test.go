package soak

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/stream"
)

// Streams on a strict pool and its subs are refused, shed, cancelled and released at
// random. Each must yield its items in order, and then either end or say why it stopped.
func TestSoakStrictStreams(t *testing.T) {
	const size = 2
	root, err := forage.NewPool(size, forage.WithStrictLimit(true), forage.WithMaxBlockingTasks(2))
	require.NoError(t, err)
	pools := []*forage.Pool{root}
	for _, option := range []forage.Option{
		forage.WithBacklog(1), forage.WithNonblocking(true), forage.WithShedding(50*time.Microsecond, time.Millisecond),
	} {
		sub, err := root.Sub(size, option)
		require.NoError(t, err)
		pools = append(pools, sub)
	}
	var calls, completed atomic.Int64
	echo := func(_ context.Context, i int) (int, error) {
		defer calls.Add(-1)
		assert.LessOrEqual(t, calls.Add(1), int64(size))
		runtime.Gosched()
		return i, nil
	}
	items := make([]int, 200)
	for i := range items {
		items[i] = i
	}
	once := func(p *forage.Pool, n int) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		switch rand.IntN(20) {
		case 0:
			defer time.AfterFunc(rand.N(time.Millisecond), cancel).Stop()
		case 1:
			p.Release()
			p.Reboot()
		}
		next := 0
		for v, err := range stream.Map(ctx, p, slices.Values(items[:n]), echo) {
			if err != nil {
				assert.Contains(t, []error{context.Canceled, forage.ErrPoolOverload, forage.ErrPoolClosed}, err)
				return
			}
			assert.Equal(t, next, v)
			next++
		}
		assert.Equal(t, n, next, "a stream ended early with no error")
		completed.Add(1)
	}
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 300 {
				once(pools[rand.IntN(len(pools))], 1+rand.IntN(len(items)))
			}
		})
	}
	callers.Wait()
	assert.Positive(t, completed.Load())
	assert.Zero(t, root.Waiting())
	require.NoError(t, root.ReleaseTimeout(time.Minute))
}

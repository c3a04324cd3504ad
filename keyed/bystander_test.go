//go:build !explore

package keyed_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/keyed"
)

// A countingContext counts calls of its methods. A caller makes one whenever it wakes.
type countingContext struct {
	context.Context
	calls atomic.Int64
}

func (c *countingContext) Done() <-chan struct{} { c.calls.Add(1); return nil }
func (c *countingContext) Err() error            { c.calls.Add(1); return nil }

// assertFewWakes blocks many callers in call, runs meanwhile, and waits for them. Each may
// wake only a few times, however many the others are.
func assertFewWakes(t *testing.T, call func(context.Context) error, meanwhile func()) {
	const callers = 300
	counted := &countingContext{Context: ctx}
	var wg sync.WaitGroup
	for range callers {
		wg.Go(func() { assert.NoError(t, call(counted)) })
	}
	synctest.Wait()
	meanwhile()
	wg.Wait()
	assert.Less(t, counted.calls.Load(), int64(20*callers))
}

func TestBystandersAreNotWoken(t *testing.T) {
	bubble(t, "on one key at the bound", func(t *testing.T) {
		q, g := keyed.New[int](newPool(t, 4), 0), make(gate)
		q.SetMaxPending(1)
		require.NoError(t, q.Submit(ctx, 0, g.task))
		// Another key takes every other permit, so the callers' key goes idle each time.
		go func() {
			for range 300 {
				assert.NoError(t, q.Submit(ctx, 1, func() { time.Sleep(time.Second) }))
			}
		}()
		assertFewWakes(t, func(ctx context.Context) error { return q.Submit(ctx, 0, nothing) }, g.open)
		time.Sleep(time.Hour)
	})
	bubble(t, "on a key whose retries are dropped", func(t *testing.T) {
		q := keyed.New[int](newPool(t, 1), 1)
		assertFewWakes(t, func(ctx context.Context) error {
			return q.SubmitRetry(ctx, 0, func() time.Duration { return time.Hour })
		}, func() {
			for q.Drop(0) > 0 {
				synctest.Wait()
			}
		})
	})
	bubble(t, "in Wait", func(t *testing.T) {
		q, g := keyed.New[int](newPool(t, 4), 0), make(gate)
		var chain func(key int) func()
		chain = func(key int) func() {
			return func() {
				<-g
				time.Sleep(time.Second)
				if key < 300 {
					assert.NoError(t, q.Submit(ctx, key+1, chain(key+1)))
				}
			}
		}
		require.NoError(t, q.Submit(ctx, 0, chain(0)))
		assertFewWakes(t, q.Wait, g.open)
		assert.Zero(t, q.Stats())
	})
}

func TestAnotherCallerOfWaitWatchesWhenTheFirstGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, g := keyed.New[int](newPool(t, 1), 0), make(gate)
		require.NoError(t, q.Submit(ctx, 0, g.task))
		own, cancel := context.WithCancel(ctx)
		first := start(func() error { return q.Wait(own) })
		second := start(func() error { return q.Wait(ctx) })
		cancel()
		assert.Equal(t, context.Canceled, <-first)
		synctest.Wait()
		assert.Empty(t, second)
		g.open()
		assert.NoError(t, <-second)
	})
}

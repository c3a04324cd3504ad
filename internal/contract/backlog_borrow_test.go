package contract

// The subs of a root that has a backlog.

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/keyed"
)

func orPanic[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestSubsBorrowPlacesOfTheRootsBacklogAndKeepTheirPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, _ := openPool(t, 1, forage.WithBacklog(3))
		free := holdSlot(t, root)
		var order journal[string]
		for priority, want := range [][]error{{nil, nil, forage.ErrPoolOverload}, {nil, forage.ErrPoolOverload}} {
			sub, err := root.Sub(2, forage.WithPriority(priority))
			require.NoError(t, err)
			for i, want := range want { // The first sub runs out of slots, and the second of places.
				same(t, want, sub.TrySubmit(func() { order.add(fmt.Sprint(priority, i)) }))
			}
			require.Zero(t, sub.Running())
		}
		free()
		drain(t, root)
		require.Equal(t, []string{"1 0", "0 0", "0 1"}, order.list())
	})
}

func TestBusyKeysDoNotStarveACallerOfASub(t *testing.T) {
	for name, backlog := range map[string]int{"plain root": 0, "root with a backlog": 10} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var opts []forage.Option
				if backlog > 0 {
					opts = append(opts, forage.WithBacklog(backlog))
				}
				root := orPanic(forage.NewPool(4, opts...))
				defer root.Release()
				sub := orPanic(root.Sub(1))
				q, mid := keyed.New[int](sub, 0), make(chan struct{})
				var stop atomic.Bool
				var n atomic.Int64
				var started [2]atomic.Bool
				var held atomic.Bool
				var step func(key int) func()
				step = func(key int) func() {
					return func() {
						started[key].Store(true)
						if started[1-key].Load() && !held.Swap(true) {
							<-mid
						}
						if !stop.Load() && (!held.Load() || n.Add(1) < 20000) {
							assert.NoError(t, q.TrySubmit(key, step(key)))
						}
					}
				}
				require.NoError(t, q.Submit(t.Context(), 0, step(0)))
				require.NoError(t, q.Submit(t.Context(), 1, step(1)))
				synctest.Wait()
				var overtaken int64
				go sub.Submit(func() { overtaken = n.Load(); stop.Store(true) })
				synctest.Wait()
				require.Equal(t, 1, sub.Waiting())
				close(mid)
				synctest.Wait()
				require.NoError(t, sub.Wait(t.Context()))
				assert.Less(t, overtaken, int64(1000))
			})
		})
	}
}

func TestTuneRacingACancelledAcquire(t *testing.T) {
	setProcs(t, 1)
	synctest.Test(t, func(t *testing.T) {
		root := orPanic(forage.NewPool(4, forage.WithBacklog(10)))
		defer root.Release()
		sub := orPanic(root.Sub(3))
		defer orPanic(root.Acquire(t.Context(), 1))()
		defer orPanic(sub.Acquire(t.Context(), 1))()
		ctx, cancel := context.WithCancel(t.Context())
		go sub.Acquire(ctx, 3)
		synctest.Wait()
		cancel()
		sub.Tune(4)
		synctest.Wait()
		var ran atomic.Bool
		require.NoError(t, root.Submit(func() { ran.Store(true) }))
		synctest.Wait()
		assert.True(t, ran.Load(), "two of four slots are free and nobody waits")
	})
}

func TestCallerBehindACancelledAcquireBorrowsAPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := orPanic(forage.NewPool(4, forage.WithBacklog(10)))
		defer root.Release()
		sub := orPanic(root.Sub(2))
		defer orPanic(root.Acquire(t.Context(), 4))()
		require.NoError(t, sub.Submit(func() {}))
		ctx, cancel := context.WithCancel(t.Context())
		go sub.Acquire(ctx, 2)
		synctest.Wait()
		go sub.Submit(func() {})
		synctest.Wait()
		cancel()
		synctest.Wait()
		assert.Zero(t, sub.Waiting())
	})
}

// A call of Stats ends the fast path, and must not change how many tasks a sub accepts.
func TestInboxBorrowsAsTheGateDoes(t *testing.T) {
	setProcs(t, 1)
	room := func(look bool) (n int) {
		synctest.Test(t, func(t *testing.T) {
			root := orPanic(forage.NewPool(1, forage.WithBacklog(100)))
			defer root.Release()
			sub := orPanic(root.Sub(10, forage.WithBacklog(20)))
			step := make(chan struct{})
			defer close(step)
			task := func() { <-step }
			for sub.TrySubmit(task) == nil {
			}
			for range 26 {
				step <- struct{}{}
				synctest.Wait()
			}
			for ; ; n++ {
				if look {
					root.Stats()
				}
				if sub.TrySubmit(task) != nil {
					return
				}
			}
		})
		return n
	}
	assert.Equal(t, room(true), room(false))
}

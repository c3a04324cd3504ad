package stream_test

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/stream"
)

func TestFailureCancelsOnlyLaterItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cancelled atomic.Int64
		got, err := collect(stream.Map(t.Context(), newPool(t, 8), endless, func(ctx context.Context, i int) (int, error) {
			if i == 3 {
				time.Sleep(time.Second)
				return i, errBoom
			}
			select {
			case <-time.After(time.Minute):
				assert.EqualValues(t, 4, cancelled.Load(), "later items are cancelled without waiting for this one")
				return i, ctx.Err()
			case <-ctx.Done():
				cancelled.Add(1)
				return i, ctx.Err()
			}
		}))
		assert.Equal(t, []int{0, 1, 2}, got)
		assert.Equal(t, errBoom, err)
	})
}

func TestItemContextLastsThroughTheLoopBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type key struct{}
		parent, cancel := context.WithTimeout(context.WithValue(t.Context(), key{}, "v"), time.Hour)
		defer cancel()
		var seen []context.Context
		for ctx, err := range stream.Map(parent, newPool(t, 2), upTo(7), func(ctx context.Context, i int) (context.Context, error) {
			if i == 6 {
				return nil, errBoom
			}
			if i%2 == 0 {
				ctx, cancel := context.WithCancel(ctx)
				t.Cleanup(cancel)
				return ctx, nil
			}
			return ctx, nil
		}) {
			synctest.Wait()
			for _, old := range seen {
				assert.Equal(t, context.Canceled, old.Err())
				<-old.Done()
			}
			if err == nil {
				assert.NoError(t, ctx.Err())
				assert.Equal(t, "v", ctx.Value(key{}))
				deadline, _ := ctx.Deadline()
				assert.Equal(t, time.Hour, time.Until(deadline))
				seen = append(seen, ctx)
			}
		}
		assert.Len(t, seen, 6)
	})
}

func TestContextEndsTheStream(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		p := newPool(t, 4)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var calls gauge
		f := calls.watch(func(ctx context.Context, i int) (int, error) {
			<-ctx.Done()
			assert.Equal(t, context.DeadlineExceeded, ctx.Err())
			return i, nil
		})
		assert.Equal(t, context.DeadlineExceeded, run(ctx, p, endless, f))
		assert.Equal(t, reading{peak: 4, total: 4}, calls.read())

		unread := func(func(int) bool) { t.Error("the source was read under a context that was done") }
		assert.Equal(t, context.DeadlineExceeded, run(ctx, p, unread, f))
	})
}

func TestResultIsYieldedWhileTheSourceBlocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, in, start := newPool(t, 2), make(chan int, 1), time.Now()
		in <- 0
		for v, err := range stream.Map(t.Context(), p, receive(in), same) {
			require.NoError(t, err)
			require.NoError(t, p.Wait(t.Context()), "no slot is held meanwhile")
			if v < 200 {
				in <- v + 1
			} else {
				close(in)
			}
		}
		assert.Zero(t, time.Since(start))
	})
}

func TestLeavingTheLoopCancelsAndWaits(t *testing.T) {
	for name, leave := range map[string]func(){"break": func() {}, "panic": func() { panic("body") }, "Goexit": runtime.Goexit} {
		bubble(t, name, func(t *testing.T) {
			var calls gauge
			sourceEnded := false
			source := func(yield func(int) bool) {
				endless(yield)
				time.Sleep(100 * time.Millisecond)
				sourceEnded = true
			}
			results := stream.Map(t.Context(), newPool(t, 4), source, calls.watch(func(ctx context.Context, i int) (int, error) {
				if i > 0 {
					<-ctx.Done()
					time.Sleep(time.Millisecond)
				}
				return i, nil
			}))
			panicked, returned := ending(func() {
				for range results {
					synctest.Wait()
					leave()
					break
				}
			})
			assert.Equal(t, name == "break", returned)
			assert.Equal(t, name == "panic", panicked == "body")
			assert.True(t, sourceEnded)
			assert.Equal(t, 0, calls.read().now)
			time.Sleep(time.Hour)
			assert.Equal(t, 5, calls.read().total)
		})
	}
}

func TestBlockedSourceIsLeftBehind(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		in, start := make(chan int, 1), time.Now()
		in <- 0
		var calls gauge
		err := run(t.Context(), newPool(t, 2), receive(in), calls.watch(func(context.Context, int) (int, error) {
			synctest.Wait()
			return 0, errBoom
		}))
		assert.Equal(t, errBoom, err)
		assert.Equal(t, 250*time.Millisecond, time.Since(start))
		in <- 1 // The source's goroutine ends with this, or the bubble would fail.
		synctest.Wait()
		assert.Equal(t, 1, calls.read().total)
	})
}

func TestReadAheadIsBounded(t *testing.T) {
	for _, c := range []struct{ slow, least, most int }{{0, 24, 32}, {20_000, 1000, 32 + 2048}} {
		bubble(t, fmt.Sprint("item ", c.slow, " is slow"), func(t *testing.T) {
			var read atomic.Int64
			source := func(yield func(int) bool) {
				endless(func(i int) bool { read.Add(1); return yield(i) })
			}
			bounded := func() {
				time.Sleep(time.Hour)
				assert.GreaterOrEqual(t, int(read.Load())-c.slow, c.least)
				assert.LessOrEqual(t, int(read.Load())-c.slow, c.most)
			}
			p := newPool(t, 4)
			for v := range stream.Map(t.Context(), p, source, func(_ context.Context, i int) (int, error) {
				if i == c.slow {
					bounded()
				}
				return i, nil
			}) {
				if v == c.slow {
					bounded()
					require.NoError(t, p.Wait(t.Context()), "a slow consumer keeps no slot")
					break
				}
			}
		})
	}
}

func TestForEachGoesOnPastASlowItemAndForgetsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var early weak.Pointer[[64]byte]
		source := func(yield func(*[64]byte) bool) {
			for i := 0; i < 20_000; i++ {
				v := new([64]byte)
				if v[0] = byte(min(i, 1)); i == 1 {
					early = weak.Make(v)
				}
				yield(v)
			}
		}
		var calls atomic.Int64
		require.NoError(t, stream.ForEach(t.Context(), newPool(t, 2), source, func(_ context.Context, v *[64]byte) error {
			if calls.Add(1); v[0] == 0 {
				synctest.Wait()
				assert.EqualValues(t, 20_000, calls.Load())
				runtime.GC()
				assert.Nil(t, early.Value())
			}
			return nil
		}))
	})
}

func TestForEachStopsAtTheFirstError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls gauge
		err := forms["ForEach"](t.Context(), newPool(t, 4), endless, calls.watch(func(ctx context.Context, i int) (int, error) {
			if i == 2 {
				synctest.Wait()
				return 0, errBoom
			}
			<-ctx.Done()
			assert.Equal(t, errBoom, context.Cause(ctx))
			return 0, ctx.Err()
		}))
		assert.Equal(t, errBoom, err)
		assert.Equal(t, reading{peak: 4, total: 4}, calls.read())
	})
}

func TestRangingTwice(t *testing.T) {
	results := stream.Map(t.Context(), newPool(t, 3), upTo(300), same)
	for range results {
		for range 2 {
			got, err := collect(results)
			require.NoError(t, err)
			assert.Equal(t, slices.Collect(upTo(300)), got)
		}
		break
	}
}

func TestNilArguments(t *testing.T) {
	p, ctx := newPool(t, 1), t.Context()
	var noContext context.Context
	var noSource iter.Seq[int]
	for _, run := range forms {
		assert.NoError(t, run(noContext, p, upTo(3), same))
		assert.EqualError(t, run(ctx, nil, upTo(3), same), "stream: the pool is nil")
		assert.EqualError(t, run(ctx, new(forage.Pool), upTo(3), same), "stream: the pool was not made by NewPool")
		assert.EqualError(t, run(ctx, p, noSource, same), "stream: the source is nil")
	}
	assert.EqualError(t, forms["Map"](ctx, p, upTo(3), nil), "stream: the function is nil")
	assert.EqualError(t, stream.ForEach(ctx, p, upTo(3), nil), "stream: the function is nil")
}

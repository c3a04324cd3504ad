//go:build !explore

package keyed_test

import (
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/keyed"
)

func TestHotKeyGivesWay(t *testing.T) {
	const hotTasks = 200
	for name, c := range map[string]struct {
		size, backlog int
		most          time.Duration
	}{
		"pool of one":          {1, 0, time.Second},
		"pool of three":        {3, 0, time.Second},
		"backlog of one":       {1, 1, time.Second},
		"backlog":              {1, 10, time.Second},
		"backlog, three slots": {3, 10, 10 * time.Second}, // keeps its order only roughly
	} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, c.size, forage.WithBacklog(c.backlog))
			q := keyed.New[int](p, 0)
			for key := range c.size {
				for range hotTasks {
					require.NoError(t, q.Submit(ctx, key, func() { time.Sleep(time.Second) }))
				}
			}
			otherKey := func(task func()) error { return q.Submit(ctx, -1, task) }
			for _, submit := range slices.Repeat([]func(func()) error{otherKey, p.Submit}, 5) {
				time.Sleep(2500 * time.Millisecond)
				began, started := time.Now(), make(chan struct{})
				require.NoError(t, submit(func() { close(started) }))
				<-started
				assert.LessOrEqual(t, time.Since(began), c.most)
			}
			assert.NoError(t, q.Wait(ctx))
		})
	}
}

// No time passes here, so turns end by their count.
func TestShortTasksTakeLongTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, g := newPool(t, 1), make(gate)
		q := keyed.New[string](p, 0)
		var j journal
		fill := func(key string) {
			for range 640 {
				assert.NoError(t, q.TrySubmit(key, j.task(key)))
			}
		}
		require.NoError(t, q.Submit(ctx, "a", g.task))
		fill("a")
		b := start(func() error { return q.Submit(ctx, "b", func() { fill("b") }) })
		g.open()
		require.NoError(t, <-b)
		require.Len(t, j.read(), 1280)
		assert.InDelta(t, 20, len(slices.Compact(j.read())), 2, "turns")
	})
}

func TestKeyKeepsASlotThatNobodyWants(t *testing.T) {
	for name, backlog := range map[string]int{"plain": 0, "backlog": 10} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, 1, forage.WithBacklog(backlog))
			q := keyed.New[int](p, 0)
			for range 200 {
				require.NoError(t, q.Submit(ctx, 0, func() { time.Sleep(time.Second) }))
			}
			require.NoError(t, p.Wait(ctx))
			assert.EqualValues(t, 1, p.Stats().Submitted)
		})
	}
}

func TestHotKeysObeyTune(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, 4)
		q := keyed.New[int](p, 0)
		var later gauge
		for key := range 4 {
			require.NoError(t, q.Submit(ctx, key, func() { time.Sleep(time.Second) }))
			for range 10 {
				require.NoError(t, q.Submit(ctx, key, func() { later.add(1); time.Sleep(time.Second); later.add(-1) }))
			}
		}
		p.Tune(1)
		require.NoError(t, q.Wait(ctx))
		assert.Equal(t, 1, later.peak)
	})
}

func TestKeyWithoutASlotOutlivesRelease(t *testing.T) {
	for name, reboot := range map[string]bool{"closed": false, "rebooted": true} {
		bubble(t, name, func(t *testing.T) {
			p, first, other := newPool(t, 1, forage.WithMaxBlockingTasks(1)), make(gate), make(gate)
			q := keyed.New[int](p, 2)
			var j journal
			for _, task := range []func(){first.task, j.task("a"), j.task("b")} {
				require.NoError(t, q.Submit(ctx, 0, task))
			}
			blocked := start(func() error { return q.Submit(ctx, 0, j.task("blocked")) })
			intruder := start(func() error { return p.Submit(other.task) })
			first.open() // The key gives way, although the pool's line is at its bound.
			require.NoError(t, <-intruder)

			released := start(func() error { return p.ReleaseTimeout(time.Hour) })
			assert.Equal(t, forage.ErrPoolClosed, q.Submit(ctx, 0, j.task("late")))
			assert.Equal(t, forage.ErrPoolClosed, q.TrySubmit(1, j.task("late")))
			assert.Empty(t, j.read(), "the limit holds on a closed pool")
			if reboot {
				start(func() error { p.Reboot(); return nil })
			}
			close(other)
			assert.NoError(t, <-released)
			assert.Equal(t, []string{"a", "b"}, j.read())
			assert.Equal(t, forage.ErrPoolClosed, <-blocked)
		})
	}
}

//go:noinline
func explode() { panic("boom") }

func TestKeyCarriesOnAfterPanicAndGoexit(t *testing.T) {
	for name, c := range map[string]struct {
		option  forage.Option
		release bool
	}{
		"blocking":        {forage.WithNonblocking(false), false},
		"non-blocking":    {forage.WithNonblocking(true), false},
		"closed":          {forage.WithNonblocking(false), true},
		"closed, backlog": {forage.WithBacklog(2), true},
	} {
		bubble(t, name, func(t *testing.T) {
			var handled atomic.Int32
			p := newPool(t, 1, c.option, forage.WithPanicHandler(func(v any) {
				assert.Equal(t, "boom", v)
				assert.Contains(t, string(debug.Stack()), "keyed_test.explode")
				handled.Add(1)
			}))
			q, g := keyed.New[int](p, 0), make(gate)
			var j journal
			for _, task := range []func(){g.task, explode, j.task("a"), runtime.Goexit, explode, explode, j.task("b"), explode} {
				require.NoError(t, q.Submit(ctx, 0, task))
			}
			if c.release {
				p.Release()
			}
			close(g)
			require.NoError(t, p.Wait(ctx))
			assert.Equal(t, []string{"a", "b"}, j.read())
			assert.EqualValues(t, 4, handled.Load())
			assert.EqualValues(t, 4, p.Stats().Panicked)
			assert.NoError(t, q.Wait(ctx))
		})
	}
}

func TestPanicHandlerMaySubmitToAPoolOfOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			q *keyed.Queue[string]
			j journal
		)
		p := newPool(t, 1, forage.WithPanicHandler(func(any) {
			assert.NoError(t, q.Submit(ctx, "a", j.task("same key")))
			assert.NoError(t, q.Submit(ctx, "b", j.task("other key")))
		}))
		q = keyed.New[string](p, 1)
		require.NoError(t, q.Submit(ctx, "a", func() { time.Sleep(time.Second); explode() }))
		require.NoError(t, q.Submit(ctx, "a", j.task("next")))
		require.NoError(t, p.Wait(ctx))
		assert.ElementsMatch(t, []string{"next", "same key", "other key"}, j.read())
	})
}

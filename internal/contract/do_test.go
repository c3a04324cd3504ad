package contract

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// A limiter is a *forage.Pool with its subject, for the harness.
type limiter struct {
	*forage.Pool
	s *subject
}

func newLimiter(t *testing.T, size int, options ...forage.Option) limiter {
	p, s := openPool(t, size, options...)
	return limiter{p, s}
}

func (p limiter) sub(t *testing.T, size int, options ...forage.Option) limiter {
	t.Helper()
	sub, err := p.Sub(size, options...)
	require.NoError(t, err)
	s, _ := ofSubmitter(sub, nil)
	return limiter{sub, s}
}

func (p limiter) beginDo(ctx context.Context, f func()) *pending {
	return begin(func() error { return p.Do(ctx, f) })
}

type limiterMaker func(t *testing.T, size int, options ...forage.Option) limiter

// eachLimiter runs test in a bubble for each way to limit Do without a backlog.
func eachLimiter(t *testing.T, test func(*testing.T, limiterMaker)) {
	for name, open := range map[string]limiterMaker{
		"pool": newLimiter,
		"timed": func(t *testing.T, size int, o ...forage.Option) limiter {
			return newLimiter(t, size, append(o, forage.WithTimings(true))...)
		},
		"sub": func(t *testing.T, size int, o ...forage.Option) limiter {
			return newLimiter(t, 100).sub(t, size, o...)
		},
		"sub without a limit": func(t *testing.T, size int, o ...forage.Option) limiter {
			return newLimiter(t, size).sub(t, 0, o...)
		},
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, open) }) })
	}
}

func TestDoRunsOnTheCallersGoroutineAndStartsNone(t *testing.T) {
	eachLimiter(t, func(t *testing.T, open limiterMaker) {
		p, before, ranOn := open(t, 1), bubbleGoroutines(), ""
		require.NoError(t, p.Do(noContext, func() {
			ranOn = goroutineID()
			assert.Equal(t, before, bubbleGoroutines())
		}))
		require.Equal(t, goroutineID(), ranOn)
		require.Equal(t, before, bubbleGoroutines())
	})
}

func TestDoSharesTheLimitAndTheLineWithTasks(t *testing.T) {
	eachLimiter(t, func(t *testing.T, open limiterMaker) {
		noTimePasses(t)
		p := open(t, 2)
		tasks, calls := occupy(t, p.s, 1), newGate(t)
		first := p.beginDo(noContext, calls.task)
		same(t, forage.ErrPoolOverload, p.TrySubmit(never(t)))
		var order journal[int]
		for i, f := range numbered(6, order.add) {
			if i%2 == 0 {
				p.beginDo(t.Context(), f).requireBlocked(t)
			} else {
				beginSubmit(p.s, f).requireBlocked(t)
			}
		}
		require.Equal(t, 6, p.Waiting())
		calls.let(1)
		first.requireReturned(t, nil)
		require.Equal(t, upTo(6), order.list())
		tasks.let(1)
		requireRoom(t, p.s, 2)
	})
}

func TestDoFailsAsSubmitContextDoesAndThenRunsNothing(t *testing.T) {
	eachLimiter(t, func(t *testing.T, open limiterMaker) {
		p := open(t, 1, forage.WithMaxBlockingTasks(1))
		require.ErrorContains(t, p.Do(t.Context(), nil), "nil function")
		same(t, context.Canceled, p.Do(cancelled(), never(t)))
		occupy(t, p.s, 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		same(t, context.DeadlineExceeded, p.Do(ctx, never(t)))
		blocked := p.beginDo(noContext, never(t))
		same(t, forage.ErrPoolOverload, p.Do(t.Context(), never(t)))
		p.Release()
		blocked.requireReturned(t, forage.ErrPoolClosed)
		same(t, forage.ErrPoolClosed, p.Do(t.Context(), never(t)))
		s := p.Stats()
		require.Equal(t, []uint64{1, 2, 1, 2}, []uint64{s.Submitted, s.RejectedCancelled, s.RejectedFull, s.RejectedClosed})
	})
}

func TestDoFreesItsSlotHoweverItEnds(t *testing.T) {
	eachLimiter(t, func(t *testing.T, open limiterMaker) {
		p := open(t, 1, forage.WithNonblocking(true), forage.WithPanicHandler(func(any) { t.Error("the handler ran") }))
		for range 300 { // Each call is refused unless the last has left its slot free.
			require.NoError(t, p.Do(noContext, nothing))
			require.PanicsWithValue(t, errBoom, func() { _ = p.Do(noContext, explode) })
			returned, panicked := ending(func() { _ = p.Do(noContext, runtime.Goexit) })
			require.False(t, returned)
			require.Nil(t, panicked)
		}
		require.EqualValues(t, 900, p.Stats().Completed)
		requireRoom(t, p.s, 1)
	})
}

func TestDoCountsForWaitReleaseAndStats(t *testing.T) {
	eachLimiter(t, func(t *testing.T, open limiterMaker) {
		p, g := open(t, 2), newGate(t)
		p.beginDo(noContext, g.task)
		s := p.Stats()
		require.Equal(t, []int{1, 0, 1, 0}, []int{s.Busy, s.Queued, int(s.Submitted), int(s.Completed)})
		calls := []*pending{beginWait(t, p.s), begin(func() error { return p.ReleaseTimeout(patience) })}
		for _, c := range calls {
			c.requireBlocked(t)
		}
		g.let(1)
		for _, c := range calls {
			c.requireReturned(t, nil)
		}
		s = p.Stats()
		require.Equal(t, []int{0, 1}, []int{s.Busy, int(s.Completed)})
	})
}

func TestDoAllocatesNothing(t *testing.T) {
	p := newLimiter(t, 4, forage.WithShedding(0, 0))
	for _, p := range []limiter{p, p.sub(t, 2), p.sub(t, 0).sub(t, 1)} {
		var done atomic.Int64
		requireNoAllocation(t, 1, &done, func() error { return p.Do(t.Context(), func() { done.Add(1) }) })
	}
}

// eachBacklog runs test on a pool with a backlog, and on a sub of one, with and
// without idle workers.
func eachBacklog(t *testing.T, size, backlog int, test func(t *testing.T, root, p limiter)) {
	for i, name := range []string{"cold", "warm", "cold sub", "warm sub"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				noTimePasses(t)
				root := newLimiter(t, size, forage.WithBacklog(backlog))
				p := root
				if i%2 == 1 {
					warm(t, root.s, size)
				}
				if i >= 2 {
					p = root.sub(t, 0)
				}
				test(t, root, p)
			})
		})
	}
}

func TestDoTakesItsTurnInABacklogAlsoAfterRelease(t *testing.T) {
	eachBacklog(t, 1, 6, func(t *testing.T, root, p limiter) {
		g := newGate(t)
		p.beginDo(noContext, g.task)
		var order journal[int]
		for i, f := range numbered(6, order.add) {
			if i%3 == 0 {
				require.NoError(t, p.TrySubmit(f))
			} else {
				p.beginDo(t.Context(), f).requireBlocked(t)
			}
		}
		same(t, forage.ErrPoolOverload, p.TrySubmit(never(t)))
		behind := p.beginDo(noContext, never(t))
		released := begin(func() error { return root.ReleaseTimeout(patience) })
		behind.requireReturned(t, forage.ErrPoolClosed)
		released.requireBlocked(t)
		require.Empty(t, order.list())
		g.let(1)
		require.Equal(t, upTo(6), order.list())
		released.requireReturned(t, nil)
	})
}

func TestDoInABacklogFollowsTune(t *testing.T) {
	eachBacklog(t, 2, 8, func(t *testing.T, root, p limiter) {
		g := newGate(t)
		for range 4 {
			p.beginDo(noContext, g.task)
			require.NoError(t, p.TrySubmit(g.task))
		}
		require.Equal(t, 2, g.held())
		root.Tune(4)
		require.Equal(t, 4, g.held())
		root.Tune(1)
		for _, want := range []int{3, 2, 1, 1, 1, 1, 1, 0} {
			g.let(1)
			require.Equal(t, want, g.held())
		}
	})
}

func TestDoGivesBackItsPlaceInABacklog(t *testing.T) {
	eachBacklog(t, 1, 1, func(t *testing.T, _, p limiter) {
		g := occupy(t, p.s, 1)
		ctx, cancel := context.WithCancel(t.Context())
		queued := p.beginDo(ctx, never(t))
		cancel()
		queued.requireReturned(t, context.Canceled)
		next := begin(func() error {
			assert.PanicsWithValue(t, errBoom, func() { _ = p.Do(noContext, explode) })
			return nil
		})
		require.Zero(t, p.Waiting(), "it has the place")
		g.let(1)
		next.requireReturned(t, nil)
		ending(func() { _ = p.Do(noContext, runtime.Goexit) })
		requireRoom(t, p.s, 2)
	})
}

func TestDoNeverPassesTheLimitInACrowd(t *testing.T) {
	for _, size := range []int{1, 3} {
		for _, backlog := range []int{0, 4} {
			synctest.Test(t, func(t *testing.T) {
				noTimePasses(t)
				root := newLimiter(t, size, forage.WithBacklog(backlog))
				var g gauge
				var owed atomic.Int64
				var wg sync.WaitGroup
				task := func() { g.task(); owed.Add(-1) }
				sub := root.sub(t, 2)
				for _, enter := range []func(context.Context, func()) error{root.Do, root.Do, root.SubmitContext, sub.Do, sub.Do, sub.SubmitContext} {
					wg.Go(func() {
						for i := range scaled(2000) {
							ctx, cancel := context.WithCancel(t.Context())
							if i%4 == 0 {
								go cancel()
							}
							if enter(ctx, task) == nil {
								owed.Add(1)
							}
							cancel()
						}
					})
				}
				wg.Wait()
				drain(t, root)
				require.Zero(t, owed.Load())
				require.LessOrEqual(t, g.most(), size)
				requireRoom(t, root.s, size+backlog)
			})
		}
	}
}

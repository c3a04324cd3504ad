//go:build !explore

package errgroup_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/errgroup"
)

func TestGroupsShareAPoolsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := mode{newPool(t, 3)}
		var running gauge
		var requests errgroup.Group
		for range 10 {
			requests.Go(func() error {
				g := m.group()
				for range 6 {
					g.Go(func() error {
						running.enter()
						defer running.leave()
						time.Sleep(time.Second)
						return nil
					})
				}
				return g.Wait()
			})
		}
		assert.NoError(t, requests.Wait())
		assert.EqualValues(t, 3, running.peak.Load())
		assert.EqualValues(t, 60, m.pool.Stats().Submitted)
		assert.False(t, m.pool.IsClosed())
	})
}

func TestCallBlockedOnTheLimitHoldsNoPoolSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := mode{newPool(t, 2)}
		g, h := m.limited(1), make(hold)
		g.Go(h.task)
		assert.False(t, aside(func() { g.Go(succeed) }).Load())
		other := m.group()
		assert.True(t, other.TryGo(succeed))
		assert.NoError(t, other.Wait())
		close(h)
		assert.NoError(t, g.Wait())
	})
}

func TestRefusalComesOutOfWait(t *testing.T) {
	for name, c := range map[string]struct {
		options []forage.Option
		closed  bool
		want    error
	}{
		"nonblocking": {[]forage.Option{forage.WithNonblocking(true)}, false, forage.ErrPoolOverload},
		"no waiters":  {[]forage.Option{forage.WithMaxBlockingTasks(-1)}, false, forage.ErrPoolOverload},
		"closed":      {nil, true, forage.ErrPoolClosed},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m, h := mode{newPool(t, 1, c.options...)}, make(hold)
				defer close(h)
				m.group().Go(h.task)
				if c.closed {
					m.pool.Release()
				}
				g, ctx := m.withContext(t.Context())
				g.SetLimit(1)
				for range 3 { // a refusal that kept its slot would block the next
					g.Go(func() error { t.Error("a refused task ran"); return nil })
				}
				assert.Same(t, c.want, context.Cause(ctx))
				assert.Same(t, c.want, g.Wait())
			})
		})
	}
}

func TestReleaseRefusesBlockedCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, h := mode{newPool(t, 1)}, make(hold)
		g := m.limited(2)
		g.Go(h.task)
		refused := func() { g.Go(func() error { t.Error("a refused task ran"); return nil }) }
		onPool, onLimit := aside(refused), aside(refused)
		waited := aside(func() { assert.Same(t, forage.ErrPoolClosed, g.Wait()) })
		m.pool.Release()
		synctest.Wait()
		assert.True(t, onPool.Load())
		assert.True(t, onLimit.Load())
		assert.False(t, waited.Load(), "the accepted task still runs")
		h.end(errSecond)
		assert.True(t, waited.Load())
	})
}

func TestTryGoOnAFullPoolOnlyDeclines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, h := mode{newPool(t, 1)}, make(hold)
		g, ctx := m.withContext(t.Context())
		g.SetLimit(2)
		require.True(t, g.TryGo(h.task))
		assert.False(t, g.TryGo(failWith(errFirst)))
		assert.NoError(t, ctx.Err())
		h.end(nil)
		assert.True(t, g.TryGo(succeed))
		assert.NoError(t, g.Wait())
	})
}

func TestTryGoOnAClosedPoolFailsTheGroup(t *testing.T) {
	m := mode{newPool(t, 1)}
	m.pool.Release()
	g := m.group()
	assert.False(t, g.TryGo(succeed))
	assert.Same(t, forage.ErrPoolClosed, g.Wait())
}

func TestNestedWorkWithTryGoCannotDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, size := range []int{1, 3} {
			m := mode{newPool(t, size)}
			var leaves atomic.Int64
			var walk func(depth int) error
			walk = func(depth int) error {
				if depth == 0 {
					leaves.Add(1)
					return nil
				}
				g, child := m.group(), func() error { return walk(depth - 1) }
				for range 2 {
					if !g.TryGo(child) {
						assert.NoError(t, child())
					}
				}
				return g.Wait()
			}
			assert.NoError(t, walk(8))
			assert.EqualValues(t, 256, leaves.Load())
		}
	})
}

func TestSetPoolNeedsAQuietGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, h := mode{newPool(t, 1)}, make(hold)
		g := m.group()
		g.Go(h.task)
		assert.PanicsWithError(t, "errgroup: modify pool while 1 goroutines in the group are still active",
			func() { g.SetPool(nil) })
		close(h)
		assert.NoError(t, g.Wait())

		g.SetPool(nil)
		all := meet(2)
		g.Go(all)
		g.Go(all)
		assert.NoError(t, g.Wait())
		assert.EqualValues(t, 1, m.pool.Stats().Submitted)
	})
}

func TestBlockedCallsKeepThePoolTheyFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, g, ran := newPool(t, 1), mode{}.limited(0), 0
		for _, pool := range []*forage.Pool{p, nil, p, nil} {
			g.SetPool(pool)
			aside(func() { g.Go(func() error { ran++; return nil }) })
		}
		g.SetLimit(1)
		assert.NoError(t, g.Wait())
		assert.Equal(t, 4, ran)
		assert.EqualValues(t, 2, p.Stats().Submitted)
	})
}

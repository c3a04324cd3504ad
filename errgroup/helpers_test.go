//go:build !explore

package errgroup_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/errgroup"
)

var (
	errFirst  = errors.New("first")
	errSecond = errors.New("second")
)

// A mode makes groups that run their own workers, or else use a pool.
type mode struct{ pool *forage.Pool }

func (m mode) set(g *errgroup.Group) *errgroup.Group {
	if m.pool != nil {
		g.SetPool(m.pool)
	}
	return g
}

func (m mode) group() *errgroup.Group { return m.set(new(errgroup.Group)) }

func (m mode) limited(n int) *errgroup.Group {
	g := m.group()
	g.SetLimit(n)
	return g
}

func (m mode) withContext(ctx context.Context) (*errgroup.Group, context.Context) {
	g, ctx := errgroup.WithContext(ctx)
	return m.set(g), ctx
}

// inBothModes runs test in a synctest bubble for each mode. A hang, or a
// goroutine left parked, fails the bubble.
func inBothModes(t *testing.T, test func(*testing.T, mode)) {
	t.Run("own", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, mode{}) })
	})
	t.Run("pool", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, mode{newPool(t, -1)}) })
	})
}

func newPool(t *testing.T, size int, options ...forage.Option) *forage.Pool {
	p, err := forage.NewPool(size, options...)
	require.NoError(t, err)
	t.Cleanup(func() {
		if !p.IsClosed() {
			assert.NoError(t, p.ReleaseTimeout(time.Minute))
		}
	})
	return p
}

func succeed() error { return nil }

func failWith(err error) func() error { return func() error { return err } }

// A hold is a task that runs until it is told to end.
type hold chan error

func (h hold) task() error { return <-h }

// end makes one task return err, and lets the bubble settle.
func (h hold) end(err error) {
	h <- err
	synctest.Wait()
}

// aside calls f on a new goroutine and lets the bubble settle. The result says
// whether f has returned.
func aside(f func()) *atomic.Bool {
	returned := new(atomic.Bool)
	go func() {
		f()
		returned.Store(true)
	}()
	synctest.Wait()
	return returned
}

// meet returns a task that ends once n of its kind are running.
func meet(n int) func() error {
	var barrier sync.WaitGroup
	barrier.Add(n)
	return func() error {
		barrier.Done()
		barrier.Wait()
		return nil
	}
}

// A gauge tracks how many tasks are between enter and leave.
type gauge struct{ now, peak atomic.Int64 }

func (g *gauge) enter() { g.record(g.now.Add(1)) }

func (g *gauge) record(n int64) {
	for peak := g.peak.Load(); n > peak && !g.peak.CompareAndSwap(peak, n); {
		peak = g.peak.Load()
	}
}

func (g *gauge) leave() { g.now.Add(-1) }

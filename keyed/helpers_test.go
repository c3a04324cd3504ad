//go:build !explore

package keyed_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/forage/forage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var ctx = context.Background()

func nothing() {}

// newPool returns a pool that must be able to stop when the test ends.
func newPool(t *testing.T, size int, options ...forage.Option) *forage.Pool {
	p, err := forage.NewPool(size, options...)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.Release()
		limited, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		assert.NoError(t, p.Wait(limited))
	})
	return p
}

// bubble runs f as a subtest in a synctest bubble.
func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

// A gate is a task that lasts until it is opened.
type gate chan struct{}

func (g gate) task() { <-g }

// open ends the task, and lets the bubble settle.
func (g gate) open() {
	close(g)
	synctest.Wait()
}

// start calls f on a new goroutine, and lets the bubble settle. The channel is
// empty for as long as f is blocked.
func start(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	synctest.Wait()
	return result
}

// A journal records which tasks ran.
type journal struct {
	mu    sync.Mutex
	names []string
}

func (j *journal) task(name string) func() {
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.names = append(j.names, name)
	}
}

func (j *journal) read() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.names)
}

// A gauge finds the most tasks that ran at once.
type gauge struct {
	mu        sync.Mutex
	now, peak int
}

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.peak = max(g.peak, g.now)
}

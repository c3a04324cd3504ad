package stream_test

import (
	"context"
	"errors"
	"iter"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/forage/forage"
	"github.com/forage/forage/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBoom = errors.New("boom")

// bubble runs test as a subtest under synctest, which fails it on a deadlock or a
// goroutine left behind.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func newPool(t *testing.T, size int, options ...forage.Option) *forage.Pool {
	p, err := forage.NewPool(size, options...)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.Reboot()
		require.NoError(t, p.ReleaseTimeout(time.Minute))
	})
	return p
}

// occupy takes one of p's slots until free is called, or the test ends.
func occupy(t *testing.T, p *forage.Pool) (free func()) {
	ctx, free := context.WithCancel(t.Context())
	require.NoError(t, p.Submit(func() { <-ctx.Done() }))
	return free
}

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

func endless(yield func(int) bool) {
	for i := 0; yield(i); i++ {
	}
}

func receive(c <-chan int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for v := range c {
			if !yield(v) {
				return
			}
		}
	}
}

func same(_ context.Context, i int) (int, error) { return i, nil }

func sleeping(d time.Duration) func(context.Context, int) (int, error) {
	return func(_ context.Context, i int) (int, error) {
		time.Sleep(d)
		return i, nil
	}
}

// collect does not stop at an error, so whatever follows one shows.
func collect(results iter.Seq2[int, error]) (values []int, err error) {
	for v, e := range results {
		if err != nil {
			return values, errors.New("something was yielded after an error")
		}
		if err = e; err == nil {
			values = append(values, v)
		}
	}
	return values, err
}

// A form runs f over in to the end, through Map or through ForEach.
type form func(ctx context.Context, p *forage.Pool, in iter.Seq[int], f func(context.Context, int) (int, error)) error

var forms = map[string]form{
	"Map": func(ctx context.Context, p *forage.Pool, in iter.Seq[int], f func(context.Context, int) (int, error)) error {
		_, err := collect(stream.Map(ctx, p, in, f))
		return err
	},
	"ForEach": func(ctx context.Context, p *forage.Pool, in iter.Seq[int], f func(context.Context, int) (int, error)) error {
		return stream.ForEach(ctx, p, in, func(ctx context.Context, i int) error {
			_, err := f(ctx, i)
			return err
		})
	},
}

func bothForms(t *testing.T, test func(*testing.T, form)) {
	for name, run := range forms {
		bubble(t, name, func(t *testing.T) { test(t, run) })
	}
}

// A gauge counts the calls of a function.
type gauge struct {
	mu sync.Mutex
	reading
}

type reading struct{ now, peak, total int }

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.peak = max(g.peak, g.now)
	g.total += max(n, 0)
}

func (g *gauge) read() reading {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.reading
}

func (g *gauge) watch(f func(context.Context, int) (int, error)) func(context.Context, int) (int, error) {
	return func(ctx context.Context, i int) (int, error) {
		g.add(1)
		defer g.add(-1)
		return f(ctx, i)
	}
}

// ending runs f on a goroutine, and reports what it panicked with, or else whether
// it returned.
func ending(f func()) (panicked any, returned bool) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() { panicked = recover() }()
		f()
		returned = true
	}()
	<-done
	return panicked, returned
}

package stream_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/stream"
)

var strict = forage.WithStrictLimit(true)

func TestAStrictLimitCapsTheSumOfStreams(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		peak := func(options ...forage.Option) int {
			sub, err := newPool(t, 8, strict).Sub(2, options...)
			require.NoError(t, err)
			var calls gauge
			var streams sync.WaitGroup
			for range 100 {
				streams.Go(func() { assert.NoError(t, run(t.Context(), sub, upTo(3), calls.watch(sleeping(10*time.Millisecond)))) })
			}
			streams.Wait()
			require.Equal(t, 300, calls.read().total)
			return calls.read().peak
		}
		require.Equal(t, 2, peak())
		require.Greater(t, peak(forage.WithStrictLimit(false)), 2)
	})
}

func TestStrictStreamsChainOnAPoolOfOne(t *testing.T) {
	for name, backlog := range map[string]int{"no backlog": 0, "backlog": 4} {
		bubble(t, name, func(t *testing.T) {
			p, in := newPool(t, 1, strict, forage.WithBacklog(backlog)), upTo(300)
			var calls gauge
			for range 3 {
				results := stream.Map(t.Context(), p, in, calls.watch(sleeping(time.Millisecond)))
				in = func(yield func(int) bool) {
					for v, err := range results {
						if !assert.NoError(t, err) || !yield(v) {
							return
						}
					}
				}
			}
			next := 0
			for v := range in {
				require.Equal(t, next, v)
				next++
			}
			require.Equal(t, reading{peak: 1, total: 900}, calls.read())
		})
	}
}

func TestAStrictStreamFailsAsSubmitWould(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		var calls gauge
		wait := func(ctx context.Context, interrupt func(*forage.Pool), options ...forage.Option) error {
			p := newPool(t, 1, append(options, strict)...)
			sub, err := p.Sub(1)
			require.NoError(t, err)
			defer occupy(t, p)()
			defer time.AfterFunc(time.Hour, func() { interrupt(sub) }).Stop()
			return run(ctx, sub, upTo(5), calls.watch(same))
		}
		ctx, cancel := context.WithCancel(t.Context())
		assert.Equal(t, context.Canceled, wait(ctx, func(*forage.Pool) { cancel() }))
		assert.Equal(t, forage.ErrPoolOverload, wait(t.Context(), nil, forage.WithNonblocking(true)))
		assert.Equal(t, forage.ErrPoolClosed, wait(t.Context(), (*forage.Pool).Release))
		assert.Equal(t, forage.ErrPoolClosed, wait(t.Context(), func(p *forage.Pool) { p.Release(); p.Reboot() }))
		assert.Zero(t, calls.read().total)
	})
}

// The stream's second request is suspended while it has no item for it.
func TestAStrictStreamLearnsOfAnEarlierRelease(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		p, in := newPool(t, 2, strict), make(chan int, 2)
		occupy(t, p)
		in <- 1
		in <- 2
		go func() {
			time.Sleep(time.Microsecond)
			p.Release()
			time.Sleep(time.Second)
			synctest.Wait()
			in <- 3
			close(in)
		}()
		require.Equal(t, forage.ErrPoolClosed, run(t.Context(), p, receive(in), sleeping(100*time.Microsecond)))
	})
}

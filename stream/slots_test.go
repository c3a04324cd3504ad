package stream_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/stream"
)

func TestOnlyARefusedStreamCountsAsRefused(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		p := newPool(t, 1)
		occupy(t, p)
		require.NoError(t, run(t.Context(), p, upTo(3), sleeping(time.Second)))
		stats := p.Stats()
		assert.Zero(t, stats.Rejected)
		assert.EqualValues(t, 1, stats.Submitted, "only the task that fills the pool")

		p = newPool(t, 2, forage.WithNonblocking(true))
		occupy(t, p)
		require.NoError(t, run(t.Context(), p, upTo(5), sleeping(time.Second)))
		assert.Zero(t, p.Stats().Rejected, "it made do with one slot")
		synctest.Wait()
		occupy(t, p)
		require.Equal(t, forage.ErrPoolOverload, run(t.Context(), p, upTo(5), same))
		assert.EqualValues(t, 1, p.Stats().RejectedFull)
	})
}

func TestReleaseWaitsForAnItemWithoutASlot(t *testing.T) {
	for _, released := range []string{"root", "sub"} {
		t.Run(released, func(t *testing.T) {
			bothForms(t, func(t *testing.T, run form) {
				var calls gauge
				root := newPool(t, 1)
				sub, err := root.Sub(1)
				require.NoError(t, err)
				free, result := occupy(t, root), make(chan error)
				go func() { result <- run(t.Context(), sub, endless, calls.watch(sleeping(time.Second))) }()
				synctest.Wait()
				require.Equal(t, 1, calls.read().now)

				time.AfterFunc(time.Millisecond, free)
				require.NoError(t, map[string]*forage.Pool{"root": root, "sub": sub}[released].ReleaseTimeout(time.Minute))
				assert.Equal(t, reading{peak: 1, total: 1}, calls.read())
				assert.Equal(t, forage.ErrPoolClosed, <-result)
				assert.Equal(t, 1, calls.read().total)
			})
		})
	}
}

// Release drops a stream's place in line, so the stream must not outlive it unawares.
func TestRebootDoesNotHideARelease(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		p := newPool(t, 3)
		free := []func(){occupy(t, p), occupy(t, p)}
		time.AfterFunc(time.Second/2, func() {
			p.Release()
			free[0]()
			free[1]()
			p.Reboot()
		})
		assert.Equal(t, forage.ErrPoolClosed, run(t.Context(), p, upTo(100), sleeping(time.Second)))
	})
}

func TestReadAheadFollowsASlowConsumer(t *testing.T) {
	for _, c := range []struct{ size, sub, fast, most int }{
		{size: 64, sub: 64, most: 8 * 64},
		{size: 2, sub: 0, most: 8 * 2},
		{size: 4, sub: 4, fast: 10_000, most: 8 * 4},
	} {
		bubble(t, fmt.Sprintf("%+v", c), func(t *testing.T) {
			p, err := newPool(t, c.size).Sub(c.sub)
			require.NoError(t, err)
			var read atomic.Int64
			source := func(yield func(int) bool) {
				endless(func(i int) bool { read.Add(1); return yield(i) })
			}
			settled := 0 // what fast items let it read has been consumed by then
			if c.fast > 0 {
				settled = c.fast + c.most + 2048
			}
			for v := range stream.Map(t.Context(), p, source, same) {
				if v >= c.fast {
					time.Sleep(time.Second)
				}
				if v >= settled {
					require.LessOrEqual(t, int(read.Load())-v, c.most, "at item %d", v)
				}
				if v == settled+2*c.most {
					break
				}
			}
		})
	}
}

// The stream has two workers and asks for a third. Both lose their slots to callers of a
// higher priority, so the request for a replacement waits behind that for the third.
func TestAStreamInLineAtReleaseGoesOnAfterReboot(t *testing.T) {
	for _, isStrict := range []bool{false, true} {
		t.Run(fmt.Sprint("strict ", isStrict), func(t *testing.T) {
			bothForms(t, func(t *testing.T, run form) {
				root := newPool(t, 3, forage.WithStrictLimit(isStrict))
				sub, err := root.Sub(0, forage.WithPriority(-1))
				require.NoError(t, err)
				occupy(t, root)
				for range 2 {
					time.AfterFunc(time.Second/2, func() { assert.NoError(t, root.Submit(func() { time.Sleep(time.Second) })) })
				}
				time.AfterFunc(time.Second+time.Microsecond, func() {
					sub.Release()
					sub.Reboot()
				})
				var calls gauge
				err = run(t.Context(), sub, upTo(10), calls.watch(sleeping(time.Second)))
				if isStrict { // With no slot left it waits as a Submit, which Release refuses.
					assert.Equal(t, forage.ErrPoolClosed, err)
					assert.Equal(t, 2, calls.read().total)
					return
				}
				assert.NoError(t, err)
				assert.Equal(t, 10, calls.read().total)
				assert.Greater(t, sub.Stats().Completed, uint64(2), "no worker came after Reboot")
			})
		})
	}
}

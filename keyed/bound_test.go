//go:build !explore

package keyed_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/keyed"
)

func TestATaskWithinTheBoundIsAcceptedAtOnce(t *testing.T) {
	for i, flavour := range flavours {
		for _, onSub := range []bool{false, true} {
			bubble(t, strconv.Itoa(i)+" onSub="+strconv.FormatBool(onSub), func(t *testing.T) {
				p, jam := newPool(t, 1, flavour), make(gate)
				if onSub {
					var err error
					p, err = p.Sub(1)
					require.NoError(t, err)
				}
				q := keyed.New[int](p, 0)
				q.SetMaxPending(6)
				require.NoError(t, p.Submit(jam.task))
				limited, cancel := context.WithTimeout(ctx, time.Second)
				defer cancel()
				var j journal
				for key := range 3 {
					assert.NoError(t, q.Submit(limited, key, j.task("submitted")))
					assert.NoError(t, q.TrySubmit(key+3, j.task("tried")))
				}
				assert.Equal(t, forage.ErrPoolOverload, q.TrySubmit(6, j.task("refused")))
				time.Sleep(time.Minute)
				assert.Empty(t, j.read(), "the pool's limit holds")
				assert.Zero(t, p.Waiting())
				assert.Zero(t, p.Stats().Rejected)
				p.Release()
				jam.open()
				assert.Len(t, j.read(), 6)
			})
		}
	}
}

func TestACallerAtTheBoundNeedsOnlyRoom(t *testing.T) {
	for _, want := range []error{nil, forage.ErrPoolClosed} {
		synctest.Test(t, func(t *testing.T) {
			p, jam := newPool(t, 1), make(gate)
			defer jam.open()
			q := keyed.New[int](p, 0)
			q.SetMaxPending(2)
			require.NoError(t, q.Submit(ctx, 0, jam.task))
			synctest.Wait()
			for range 2 {
				require.NoError(t, q.Submit(ctx, 0, nothing))
			}
			first := start(func() error { return q.Submit(ctx, 1, nothing) })
			second := start(func() error { return q.Submit(ctx, 1, nothing) })
			if want != nil {
				p.Release()
			}
			q.Drop(0)
			synctest.Wait()
			require.Equal(t, 2, len(first)+len(second))
			assert.Equal(t, want, <-first)
			assert.Equal(t, want, <-second)
		})
	}
}

func TestChangingTheBoundMovesBlockedCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newBlockedKey(t)
		o.queue.SetMaxPending(1)
		synctest.Wait()
		assert.Len(t, o.results[0], 1)
		assert.Empty(t, o.results[1])
		assert.Zero(t, o.pool.Waiting())
		for range 2 {
			start(func() error { return o.queue.Submit(ctx, 1, nothing) })
		}
		o.queue.SetMaxPending(0)
		synctest.Wait()
		assert.Len(t, o.results[2], 1)
		assert.Equal(t, 2, o.pool.Waiting(), "without a bound, the idle key needs a slot again")
		o.jam.open()
		assert.Equal(t, []string{"a", "b", "c"}, o.read())
		assert.Zero(t, o.pool.Stats().Rejected)
	})
}

func TestKeysThatRetryDoNotStarveNewOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := keyed.New[int](newPool(t, 8), 0)
		defer q.DropAll()
		q.SetMaxPending(4096)
		minute, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		for key := range 200 {
			require.NoError(t, q.SubmitRetry(ctx, -1-key, func() time.Duration {
				time.Sleep(100 * time.Millisecond)
				return time.Second
			}))
		}
		var done atomic.Int64
		for key := range 1000 {
			_ = q.Submit(minute, key, func() { time.Sleep(time.Millisecond); done.Add(1) })
		}
		<-minute.Done()
		assert.EqualValues(t, 1000, done.Load())
	})
}

func TestTheExampleGivesUpOnAnAccountThatAlwaysFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newConsumer(newPool(t, 8), time.Second, func(account string) error {
			if account == "eve" {
				return errors.New("down")
			}
			return nil
		})
		defer c.queue.DropAll()
		minute, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		for offset := range 5000 {
			require.NoError(t, c.read(minute, offset, "eve"))
		}
		require.NoError(t, c.read(minute, 5000, "ada"))
		require.NoError(t, c.queue.Wait(minute))
		assert.Equal(t, 5001, c.committable())
		assert.EqualValues(t, 5000, c.setAside.Load())
	})
}

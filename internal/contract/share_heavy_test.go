package contract

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// A crowd is clients that each acquire slots again as soon as they have freed them.
type crowd struct {
	ctx  context.Context
	stop context.CancelFunc
	wg   sync.WaitGroup
}

func newCrowd(t *testing.T) *crowd {
	c := new(crowd)
	c.ctx, c.stop = context.WithCancel(t.Context())
	t.Cleanup(func() { c.stop(); c.wg.Wait() })
	return c
}

// add starts clients that hold n slots of some pool for about the given length. It
// returns the slot time that they have used.
func (c *crowd) add(clients int, pool func() *forage.Pool, n int, length time.Duration) *atomic.Int64 {
	used := new(atomic.Int64)
	for range clients {
		c.wg.Go(func() {
			for c.ctx.Err() == nil {
				if release, err := pool().Acquire(c.ctx, n); err == nil {
					d := length/2 + rand.N(length)
					time.Sleep(d)
					used.Add(int64(n) * int64(d))
					release()
				}
			}
		})
	}
	return used
}

func only(p limiter) func() *forage.Pool { return func() *forage.Pool { return p.Pool } }

// slotsOver returns how many slots each group of clients uses, on average, from now on.
func slotsOver(span time.Duration, used ...*atomic.Int64) (slots []float64) {
	for _, u := range used {
		u.Store(0)
	}
	time.Sleep(span)
	for _, u := range used {
		slots = append(slots, float64(u.Load())/float64(span))
	}
	return slots
}

func TestHeavyCallerAmongManySubsWaitsForOneTurn(t *testing.T) {
	const length = 5 * milli
	for _, nested := range []bool{false, true} { // whether the limit is a sub's
		for depth := range 2 {
			t.Run(fmt.Sprint(nested, depth), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					p, c := newLimiter(t, 16), newCrowd(t)
					if nested {
						p = newLimiter(t, 100).sub(t, 16)
					}
					for range 200 {
						c.add(2, only(p.sub(t, 0)), 1, length)
					}
					for range 2 * depth {
						p = p.sub(t, 0)
					}
					wait := func(n int) time.Duration {
						time.Sleep(30 * length) // It must not be in debt for its last call.
						start := time.Now()
						release, err := p.Acquire(t.Context(), n)
						require.NoError(t, err)
						release()
						return time.Since(start)
					}
					const round = 200 * length / 16 // in which each sub has one call
					for _, n := range []int{1, 2, 8} {
						assert.Less(t, wait(n), round+2*length, "%d slots", n)
					}
				})
			})
		}
	}
}

func TestSharesHoldForHeavyCallers(t *testing.T) {
	for _, n := range [][2]int{{1, 8}, {8, 1}, {3, 16}} {
		synctest.Test(t, func(t *testing.T) {
			p, c := newLimiter(t, 16), newCrowd(t)
			first := c.add(32, only(p.sub(t, 0, forage.WithShare(3))), n[0], 5*milli)
			second := c.add(32, only(p.sub(t, 0)), n[1], 5*milli)
			time.Sleep(time.Second)
			got := slotsOver(3*time.Second, first, second)
			assert.InDelta(t, 0.25, got[1]/(got[0]+got[1]), 0.04, "calls of %v slots", n)
		})
	}
}

func TestSharesHoldBesideASubForEachRequest(t *testing.T) {
	for _, length := range []time.Duration{50 * milli, time.Second} {
		synctest.Test(t, func(t *testing.T) {
			p, c := newLimiter(t, 16), newCrowd(t)
			capped := c.add(4, only(p.sub(t, 2, forage.WithShare(1000))), 1, 100*milli)
			third := c.add(4, only(p.sub(t, 0)), 1, 50*milli)
			c.add(27, func() *forage.Pool {
				sub, err := p.Sub(1)
				assert.NoError(t, err)
				return sub
			}, 1, length)
			time.Sleep(10 * length)
			got := slotsOver(20*time.Second, capped, third)
			assert.InEpsilonSlice(t, []float64{2, 0.5}, got, 0.2, "beside calls of %v: %v", length, got)
		})
	}
}

func TestSlotsLeftFreeForAHeavyCallerGoToAHigherPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, 4)
		g := occupy(t, p.s, 2)
		heavy := beginAcquire(t.Context(), p.sub(t, 0).Pool, 4)
		equal := p.sub(t, 0).beginDo(t.Context(), nothing)
		equal.requireBlocked(t)
		p.sub(t, 0, forage.WithPriority(1)).beginDo(t.Context(), nothing).requireReturned(t, nil)
		equal.requireBlocked(t)
		g.let(2)
		heavy.requireReturned(t, nil)
		heavy.release()
		equal.requireReturned(t, nil)
	})
}

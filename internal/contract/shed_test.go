package contract

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestSheddingRefusesOnTimeThoughNoTaskEnds(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, c := range []struct{ target, interval, wantTarget, wantInterval time.Duration }{
			{5 * milli, 100 * milli, 5 * milli, 100 * milli},
			{time.Second, time.Minute, time.Second, time.Minute},
		} {
			p := k.open(t, 1, forage.WithShedding(c.target, c.interval))
			occupy(t, p, 1)
			first := beginSubmit(p, never(t))
			time.Sleep(c.wantInterval - 1)
			first.requireBlocked(t)
			second := beginSubmit(p, never(t))
			time.Sleep(time.Nanosecond)
			first.requireReturned(t, forage.ErrPoolOverload)
			time.Sleep(c.wantTarget - 2)
			second.requireBlocked(t)
			time.Sleep(time.Nanosecond)
			second.requireReturned(t, forage.ErrPoolOverload)
			require.EqualValues(t, 2, p.Stats().RejectedShed)
		}
	})
}

func TestSheddingServesTheNewestOnlyWhileTheLineStands(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, forage.WithShedding(5*milli, 100*milli))
		for _, c := range []struct {
			stand time.Duration
			want  []int
		}{{100*milli - 1, []int{0, 1, 2}}, {100 * milli, []int{2, 1, 0}}, {0, []int{0, 1, 2}}} {
			g := occupy(t, p, 1)
			var order journal[int]
			beginSubmit(p, nothing) // keeps the line from emptying, and is shed if it stands
			time.Sleep(max(c.stand-milli, 0))
			for _, f := range numbered(3, order.add) {
				beginSubmit(p, f)
			}
			time.Sleep(min(c.stand, milli))
			synctest.Wait()
			g.let(1)
			require.Equal(t, c.want, order.list())
			time.Sleep(time.Minute)
		}
	})
}

func TestSheddingStaysNewestFirstForAWhileButRefusesNoSooner(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, forage.WithShedding(5*milli, 100*milli))
		g := occupy(t, p, 1)
		same(t, forage.ErrPoolOverload, p.Submit(never(t)))
		var order journal[int]
		for _, f := range numbered(3, order.add) {
			beginSubmit(p, f)
		}
		time.Sleep(99 * milli)
		g.let(1)
		require.Equal(t, []int{2, 1, 0}, order.list())
	})
}

func TestSheddingRefusesNobodyInBurstsThatDrain(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 16, forage.WithShedding(0, 0))
		var wg sync.WaitGroup
		for range 4 {
			for range 160 { // The last start after 90 ms.
				wg.Go(func() { assert.NoError(t, p.Submit(func() { time.Sleep(10 * milli) })) })
			}
			time.Sleep(101 * milli)
		}
		wg.Wait()
	})
}

func TestSheddingSparesABacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, 1, forage.WithBacklog(2), forage.WithShedding(0, 0))
		g := occupy(t, p.s, 2)
		queued, behind := p.beginDo(noContext, g.task), p.beginDo(noContext, never(t))
		time.Sleep(time.Hour)
		behind.requireReturned(t, forage.ErrPoolOverload)
		g.let(3)
		queued.requireReturned(t, nil)
	})
}

// A timer that was set would keep the pool, and so its logger, alive.
func TestSheddingHoldsNoTimerWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := new(logbook)
		kept := weak.Make(log)
		p, err := forage.NewPool(1, forage.WithShedding(0, time.Hour), forage.WithLogger(log))
		require.NoError(t, err)
		var waiter *pending
		require.NoError(t, p.Do(noContext, func() { waiter = limiter{Pool: p}.beginDo(noContext, nothing) }))
		waiter.requireReturned(t, nil)
		time.Sleep(time.Minute)
		for range 3 { // a sync.Pool lets go only at the second
			runtime.GC()
		}
		require.True(t, kept.Value() == nil, "the pool is still reachable")
	})
}

func TestSheddingRejectsNegativeDurations(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, o := range []forage.Option{forage.WithShedding(-1, 0), forage.WithShedding(0, -1)} {
			_, err := k.build(alone(1), o)
			require.ErrorContains(t, err, "WithShedding")
		}
	})
}

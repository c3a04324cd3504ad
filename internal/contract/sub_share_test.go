package contract

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// clamour keeps 30 callers asking p for tasks of the given length until the test
// ends. The gauge counts the slots that they hold.
func clamour(t *testing.T, p limiter, length time.Duration) *gauge {
	g := new(gauge)
	task := func() { g.enter(); time.Sleep(length + apart()); g.leave() }
	for i := range 30 {
		enter := []func(context.Context, func()) error{p.Do, p.SubmitContext}[i%2]
		go func() {
			for t.Context().Err() == nil {
				_ = enter(t.Context(), task)
			}
		}()
	}
	synctest.Wait()
	return g
}

// apart keeps two tasks from ending at one instant of a bubble. The gate may then
// choose before it has seen both slots, and leave a share one off for a task's length.
func apart() time.Duration { return time.Duration(rand.IntN(100_000)) }

// requireShares requires that the tenants settle at these slots, on average.
func requireShares(t *testing.T, want []float64, tenants ...*gauge) {
	t.Helper()
	time.Sleep(100 * milli)
	const samples = 50
	got := make([]float64, len(tenants))
	for range samples {
		time.Sleep(3 * milli)
		synctest.Wait()
		for i, g := range tenants {
			got[i] += float64(g.now.Load()) / samples
		}
	}
	require.InDeltaSlice(t, want, got, 0.1, "slots held: %.2f", got)
}

func TestSubsShareMaxMinFairly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, 12)
		first := clamour(t, p.sub(t, 0), 10*milli)
		requireShares(t, []float64{12}, first)
		slow := clamour(t, p.sub(t, 0), 37*milli)
		requireShares(t, []float64{6, 6}, first, slow)
		own := clamour(t, p, 7*milli)
		requireShares(t, []float64{4, 4, 4}, first, slow, own)
		small := p.sub(t, 3)
		capped := clamour(t, small, 11*milli)
		requireShares(t, []float64{3, 3, 3, 3}, first, slow, own, capped)
		small.Tune(1)
		p.Tune(16)
		requireShares(t, []float64{5, 5, 5, 1}, first, slow, own, capped)
	})
}

func TestSubsShareLevelByLevel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, 12)
		team := p.sub(t, 0)
		requireShares(t, []float64{6, 2, 2, 2}, clamour(t, p.sub(t, 0), 10*milli),
			clamour(t, team, 7*milli), clamour(t, team.sub(t, 0), 11*milli), clamour(t, team.sub(t, 0), 13*milli))
	})
}

func TestSubThatIsQuietIsServedInFullBesideALoudOne(t *testing.T) {
	for _, loudIsParent := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			p := newLimiter(t, 16, forage.WithShedding(0, 0))
			loud, quiet, s := p.sub(t, 0), p.sub(t, 0), service{16, 10 * milli, 100 * milli}
			if loudIsParent {
				loud = p
			}
			flood := make(chan goodput)
			go func() { flood <- s.offer(loud.Do, 5, 60) }()
			q, l := s.offer(quiet.Do, 0.2, 60), <-flood
			require.Zero(t, q.refused)
			require.Less(t, q.median, 2*s.task)
			require.Greater(t, q.share+l.share, 0.95)
			require.EqualValues(t, l.refused, loud.Stats().RejectedShed)
		})
	}
}

func TestSubsInheritSheddingAndAreJudgedApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, 1, forage.WithShedding(5*milli, 100*milli))
		occupy(t, p.s, 1)
		early := beginSubmit(p.sub(t, 0).sub(t, 0).s, never(t))
		lenient := beginSubmit(p.sub(t, 0, forage.WithShedding(0, time.Second)).s, never(t))
		time.Sleep(60 * milli)
		late := beginSubmit(p.sub(t, 0).s, never(t))
		for _, c := range []struct {
			after time.Duration
			call  *pending
		}{{40 * milli, early}, {60 * milli, late}, {840 * milli, lenient}} {
			time.Sleep(c.after - 1)
			c.call.requireBlocked(t)
			time.Sleep(time.Nanosecond)
			c.call.requireReturned(t, forage.ErrPoolOverload)
		}
	})
}

func TestSubsWaitEndsWhenItsLastCallerIsShed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, 1, forage.WithShedding(0, 0))
		occupy(t, p.s, 1)
		sub := p.sub(t, 1)
		beginSubmit(sub.s, never(t))
		idle := beginWait(t, sub.s)
		time.Sleep(100 * milli)
		idle.requireReturned(t, nil)
	})
}

package contract

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// burst makes n calls of about the given length at once, and waits for them.
func burst(t *testing.T, p limiter, n int, length time.Duration) {
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() { _ = p.Do(t.Context(), func() { time.Sleep(length + apart()) }) })
	}
	wg.Wait()
}

// learn shows p, which has the given size, how long its calls take.
func learn(t *testing.T, p limiter, size int, length time.Duration) {
	for range 10 {
		burst(t, p, 2*size, length)
	}
	time.Sleep(time.Hour)
}

// untilShed returns how long a caller of the full pool p waits to be refused.
func untilShed(t *testing.T, p limiter) time.Duration {
	start := time.Now()
	same(t, forage.ErrPoolOverload, p.Do(t.Context(), never(t)))
	return time.Since(start)
}

func TestSheddingSparesATopPrioritySubBesideAFloodOfSlowCalls(t *testing.T) {
	for _, own := range []time.Duration{5 * milli, 500 * milli} {
		synctest.Test(t, func(t *testing.T) {
			p := newLimiter(t, 16, forage.WithShedding(0, 0))
			flood, done := p.sub(t, 0), make(chan goodput)
			go func() { done <- service{16, 500 * milli, time.Minute}.offer(flood.Do, 2, 200) }()
			var refused int
			for range 80 {
				time.Sleep(700 * milli)
				top, err := p.Sub(0, forage.WithPriority(1)) // It has seen no call of its own.
				require.NoError(t, err)
				if top.Do(t.Context(), func() { time.Sleep(own) }) != nil {
					refused++
				}
			}
			assert.Zero(t, refused)
			assert.Greater(t, (<-done).share, 0.95)
		})
	}
}

func TestSheddingLetsBurstsOfSlowCallsDrainFromAColdStart(t *testing.T) {
	for _, length := range []time.Duration{300 * milli, 10 * time.Second} {
		eachLimiter(t, func(t *testing.T, open limiterMaker) {
			p := open(t, 16, forage.WithShedding(0, 0))
			burst(t, p, 48, length)
			cold := p.Stats().RejectedShed
			assert.LessOrEqual(t, cold, uint64(4))
			for range 5 {
				time.Sleep(time.Minute)
				burst(t, p, 48, length)
			}
			assert.Equal(t, cold, p.Stats().RejectedShed)
		})
	}
}

func TestSheddingFollowsEachSubsOwnCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, 100, forage.WithShedding(0, 0))
		slow, quick := p.sub(t, 2), p.sub(t, 2)
		learn(t, slow, 2, time.Second)
		occupy(t, slow.s, 2)
		learn(t, quick, 2, milli)
		occupy(t, quick.s, 2)
		assert.InEpsilon(t, 4*time.Second, untilShed(t, slow), 0.2)
		assert.Equal(t, 100*milli, untilShed(t, quick))
	})
}

func TestSheddingKeepsEachTimeThatItIsGiven(t *testing.T) {
	const second = time.Second
	for _, c := range []struct{ target, interval, wantTarget, wantInterval time.Duration }{
		{0, 0, second / 2, 4 * second},
		{7 * milli, 0, 7 * milli, 4 * second},
		{0, 2 * second, second / 2, 2 * second},
		{7 * milli, 3 * second, 7 * milli, 3 * second},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := newLimiter(t, 16, forage.WithShedding(c.target, c.interval))
			learn(t, p, 16, second)
			occupy(t, p.s, 16)
			waits := make([]time.Duration, 1000) // of callers who come 5 ms apart
			var wg sync.WaitGroup
			for i := range waits {
				wg.Go(func() { waits[i] = untilShed(t, p) })
				time.Sleep(5 * milli)
			}
			wg.Wait()
			check := func(given, want, got time.Duration) {
				if given == 0 {
					assert.InEpsilon(t, want, got, 0.3, "%v", c)
				} else {
					assert.Equal(t, given, got, "%v", c)
				}
			}
			check(c.interval, c.wantInterval, waits[0])
			check(c.target, c.wantTarget, waits[len(waits)-1])
		})
	}
}

func TestSheddingBoundsTheWaitWhenAllCallsHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, 4, forage.WithShedding(0, 0))
		occupy(t, p.s, 4)
		require.Equal(t, 100*milli, untilShed(t, p))
		for range 20 {
			require.LessOrEqual(t, untilShed(t, p), 16*time.Second)
		}
		for range 2000 {
			go func() { _ = p.Do(t.Context(), never(t)) }()
			time.Sleep(10 * milli)
			require.Less(t, p.Waiting(), 50)
		}
	})
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, 4, forage.WithShedding(0, 0))
		for range 2 { // The first outage must not be taken for the time of a call.
			learn(t, p, 4, 10*milli)
			g := occupy(t, p.s, 4)
			for range 600 {
				require.Equal(t, 100*milli, untilShed(t, p))
			}
			g.let(4)
		}
	})
}

// Slots that are never freed make calls look many times as long as they are.
func TestSheddingKeepsServingBesideEndlessCalls(t *testing.T) {
	for _, endless := range []int{0, 40, 150} {
		t.Run(fmt.Sprint(endless), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := service{8, time.Second, 8 * time.Second}
				p := newLimiter(t, s.size+endless, forage.WithShedding(0, 0))
				occupy(t, p.s, endless)
				s.requireKeepsServing(t, s.offer(p.Do, 2, 120))
				time.Sleep(time.Hour) // The next overload meets the times that it has learned.
				s.requireKeepsServing(t, s.offer(p.Do, 2, 120))
			})
		})
	}
}

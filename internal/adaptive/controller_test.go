package adaptive

import (
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/adaptive/backends"
)

const ms = time.Millisecond

// steady returns a backend that takes 20 ms, at each of the rates in turn.
func steady(slots int, rates ...float64) *backends.Backend {
	b := &backends.Backend{Name: "steady", Deadline: 300 * ms, Burst: 1, Sigma: 0.1}
	for _, rate := range rates {
		b.Phases = append(b.Phases, backends.Phase{Slots: slots, Service: 20 * ms, Rate: rate})
	}
	return b
}

// start does what a pool does when a call gets one slot.
func start(c *Controller, now time.Duration) Call {
	if c.Start(1) {
		return c.Time(1, now)
	}
	return Call{}
}

// end does what a pool does when that call ends.
func end(c *Controller, call Call, now time.Duration, expired bool) (changed bool) {
	c.Done(1)
	return call.Timed() && c.Record(call, now, expired)
}

func TestInitialLimit(t *testing.T) {
	assert.Equal(t, initialLimit, New(1, math.MaxInt).Limit())
	assert.Equal(t, 8, New(1, 8).Limit())
	assert.Equal(t, 100, New(100, 512).Limit())
	assert.Equal(t, 8, New(100, 8).Limit(), "the ceiling wins")
	assert.PanicsWithValue(t, "adaptive: the floor is 0, and must be at least 1", func() { New(0, 8) })
	assert.PanicsWithValue(t, "adaptive: the ceiling is -1, and must be at least 1", func() { New(1, 8).SetCeiling(-1, 0) })
}

func TestFixedLimitsMissTheTargets(t *testing.T) {
	if testing.Short() {
		t.Skip("it simulates sixteen runs")
	}
	all := backends.All(backends.Setting{Slots: 8, Service: 20 * ms, Deadline: 300 * ms, Slowdown: 4})
	missed := func(limit int) (names []string) {
		for _, b := range all {
			r := newSim(&b, New(limit, limit)).run(&b, 1)
			if r.Share < wantShare || r.Latency >= wantLatency {
				names = append(names, b.Name)
			}
		}
		return names
	}
	assert.Equal(t, []string{"slows", "slows-deaf", "loses-slots", "overloaded", "thrashes", "uneven"}, missed(512))
	assert.Subset(t, missed(9), []string{"loses-slots", "farther", "bursts"})
}

func TestLimitThatIsNotReachedStays(t *testing.T) {
	b := steady(0, 100)
	s := newSim(b, New(1, 512))
	for r := range b.Requests(1) {
		s.arrive(r)
		require.Equal(t, initialLimit, s.c.Limit())
	}
}

func TestFirstBurstsAreNotRefused(t *testing.T) {
	b := steady(0, 2000)
	b.Burst = 40
	s := newSim(b, New(1, 512))
	s.run(b, 1)
	assert.Zero(t, s.refused)
	assert.Greater(t, s.c.Limit(), initialLimit)
}

func TestFastStart(t *testing.T) {
	b := steady(0, 20_000) // It needs 400 slots.
	s := newSim(b, New(1, 512))
	for r := range b.Requests(1) {
		if r.Arrival > 500*ms {
			break
		}
		s.arrive(r)
	}
	assert.Equal(t, 512, s.c.Limit())
}

func TestLimitKeepsWithinMovingBounds(t *testing.T) {
	b := steady(4, 300)
	s := newSim(b, New(10, 512))
	ceiling, seen := 512, map[int]bool{}
	for r := range b.Requests(1) {
		next := []int{512, 6, 11}[r.Arrival/(10*time.Second)]
		if next != ceiling {
			before := s.c.Limit()
			changed := s.c.SetCeiling(next, s.now)
			require.Equal(t, before != s.c.Limit(), changed)
			ceiling = next
		}
		s.arrive(r)
		if s.c.Limit() > ceiling || s.c.Limit() < min(10, ceiling) {
			t.Fatalf("the limit is %d under a ceiling of %d", s.c.Limit(), ceiling)
		}
		seen[s.c.Limit()] = true
	}
	assert.True(t, seen[6] && seen[10])
}

func TestWithoutContexts(t *testing.T) {
	b := steady(8, 50, 800)
	b.Deaf = true
	s := newSim(b, New(1, 512))
	s.noContext = true
	meetsTargets(t, s.run(b, 1), *b, 1)
}

func TestWeights(t *testing.T) {
	for _, weight := range []int{3, 50, 1 << 20} {
		b := steady(8, 50, 800)
		s := newSim(b, New(1, 512*weight))
		s.weight = weight
		assert.True(t, meetsTargets(t, s.run(b, 1), *b, 1), "weight %d", weight)
	}
}

func TestHungCallDoesNotStallTheSearch(t *testing.T) {
	b := steady(8, 50, 800)
	s := newSim(b, New(1, 512))
	s.hangAt, s.noContext, b.Deaf = time.Second, true, true
	meetsTargets(t, s.run(b, 1), *b, 1)
}

func TestHungCallsInEverySlotRaiseTheLimit(t *testing.T) {
	c := New(1, 1)
	start(c, ms)
	c.SetCeiling(8, 0)
	assert.False(t, c.Waited(900*ms))
	assert.True(t, c.Waited(1001*ms))
	assert.Equal(t, 2, c.Limit())
	start(c, 1001*ms)
	assert.False(t, c.Waited(2900*ms), "the second stall takes twice as long")
	assert.True(t, c.Waited(3001*ms))
}

func TestExpiredCallsHalveWhatIsUsed(t *testing.T) {
	c := New(1, 512)
	var calls []Call
	for i := range 16 {
		calls = append(calls, start(c, time.Duration(i+1)*ms))
	}
	for i := range minExpired {
		assert.Equal(t, i == minExpired-1, end(c, calls[i], 200*ms, true))
	}
	assert.Equal(t, 8, c.Limit())
	for _, call := range calls[minExpired:] {
		assert.False(t, end(c, call, 210*ms, true), "the rest started under the old limit")
	}
}

func TestCountWithCoversSkippedCalls(t *testing.T) {
	c := New(1, 512)
	c.CountWith(func() int64 { return 40 })
	for i := range minExpired {
		now := time.Duration(i+1) * ms
		end(c, start(c, now), now, true)
	}
	assert.Equal(t, 20, c.Limit())
}

func TestFewShortCallsAreTimed(t *testing.T) {
	c, now := New(1, 512), time.Duration(0)
	timed := func(calls int, each time.Duration) (n int) {
		for range calls {
			call := start(c, now)
			now += each
			end(c, call, now, false)
			if call.Timed() {
				n++
			}
		}
		return n
	}
	assert.InDelta(t, 100_000/maxStride, timed(100_000, 30), 10)
	assert.Greater(t, timed(1000, ms), 1000-2*maxStride, "slow calls are all timed again")
}

func TestUntimedCallsTakeNoLock(t *testing.T) {
	c := New(1, 512)
	c.Waited(0)
	for range 1000 {
		end(c, start(c, 0), 0, false)
	}
	for !c.Start(1) {
		c.Done(1)
	}
	end(c, c.Time(1, 0), 0, false)

	c.mu.Lock()
	defer c.mu.Unlock()
	for range maxStride - 1 {
		c.Waited(ms)
		require.False(t, c.Start(1))
		c.Done(1)
	}
	assert.Equal(t, initialLimit, c.Limit())
}

func TestConcurrentUse(t *testing.T) {
	c := New(2, 100)
	var clock atomic.Int64
	now := func() time.Duration { return time.Duration(clock.Add(int64(20 * time.Microsecond))) }
	var wg sync.WaitGroup
	for g := range 4 {
		wg.Go(func() {
			for i := range 5000 {
				c.Waited(now())
				end(c, start(c, now()), now(), g == 0 && i%2 == 0)
				if i%1000 == 0 {
					c.SetCeiling(50+g, now())
				}
			}
		})
	}
	wg.Wait()
	assert.Zero(t, c.held.Load(), "slots held")
	assert.GreaterOrEqual(t, c.Limit(), 2)
	assert.LessOrEqual(t, c.Limit(), 53)
}

func BenchmarkShortCalls(b *testing.B) {
	c, epoch := New(1, 512), time.Now()
	for b.Loop() {
		var call Call
		if c.Start(1) {
			call = c.Time(1, time.Since(epoch))
		}
		c.Done(1)
		if call.Timed() {
			c.Record(call, time.Since(epoch), false)
		}
	}
}

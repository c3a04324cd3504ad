package cycles

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// A machine is a counter and a Go clock that move when the test says so.
type machine struct {
	*scale
	time   time.Duration
	hz     float64
	offset uint64        // what the counter has jumped by
	cost   time.Duration // passes on either side of each reading of Go's clock
	asked  int           // readings of Go's clock
}

func newMachine(hz float64) *machine {
	m := &machine{hz: hz, offset: 1 << 50, cost: 25}
	m.scale = newScale(m.counter, func() time.Duration {
		m.asked++
		m.time += 2 * m.cost
		return m.time - m.cost
	})
	return m
}

func (m *machine) counter() uint64 { return m.offset + uint64(m.time.Seconds()*m.hz) }

// read does what Clock.Now does.
func (m *machine) read() time.Duration {
	if now, ok := m.convert(m.counter()); ok {
		return now
	}
	return m.renew()
}

const step = period / 100

// run reads the clock at every step for d, and returns the greatest error and the
// share of the readings that the counter served.
func (m *machine) run(d time.Duration) (worst time.Duration, served float64) {
	for range d / step {
		m.time += step
		asked := m.asked
		now := m.read()
		worst = max(worst, (now - m.time).Abs())
		if m.asked == asked {
			served++
		}
	}
	return worst, served / float64(d/step)
}

func (m *machine) requireSettles(t *testing.T) {
	t.Helper()
	m.run(4 * period)
	worst, served := m.run(10 * period)
	require.Less(t, worst, time.Microsecond)
	require.Greater(t, served, 0.98)
}

func TestScaleCalibrates(t *testing.T) {
	for _, hz := range []float64{19.2e6, 24e6, 1e9, 2.45e9, 6e9} {
		m := newMachine(hz)
		worst, served := m.run(2 * period)
		require.Equal(t, m.cost, worst)
		require.Zero(t, served, "confirmed")
		m.requireSettles(t)

		m.time += 1000 * time.Hour
		worst, served = m.run(period)
		require.Less(t, worst, time.Microsecond)
		require.Greater(t, served, 0.98, "idleness costs no new calibration")
	}
}

func TestScaleStaysBehind(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	m := newMachine(3e9)
	var last time.Duration
	for range 100_000 {
		m.cost = time.Duration(2 + r.IntN(500))
		m.time += time.Duration(r.Int64N(int64(step)))
		now := m.read()
		if now < last || now > m.time {
			t.Fatalf("read %v after %v, at %v", now, last, m.time)
		}
		last = now
	}
}

func TestScaleSurvivesAJump(t *testing.T) {
	for _, bit := range []int{0, 10, 13, 14, 18, 22, 23, 24, 32, 50, 62} { // A period is 2^23.3 ticks.
		for _, by := range []int64{1 << bit, -1 << bit} {
			t.Run(fmt.Sprint(by), func(t *testing.T) {
				for phase := time.Duration(0); phase < 4*period; phase += 37 * step {
					m := newMachine(1e9)
					m.run(phase)
					m.offset += uint64(by)
					worst, _ := m.run(2*period + step) // A step back makes a line last longer.
					require.LessOrEqual(t, worst, period, "bounded")
					worst, _ = m.run(3 * period)
					require.Less(t, worst, period/500, "confirmed")
					m.requireSettles(t)
				}
			})
		}
	}
}

func TestScaleFollowsAMigration(t *testing.T) {
	for _, hz := range []float64{1e9, 2.01e9, 4e9} {
		m := newMachine(2e9)
		m.requireSettles(t)
		before := m.counter()
		m.hz = hz
		m.offset += before - m.counter()
		worst, _ := m.run(3 * period)
		require.LessOrEqual(t, worst, period+step)
		m.requireSettles(t)
	}
}

func TestScaleSurvivesAWrap(t *testing.T) {
	m := newMachine(1e9)
	m.offset = math.MaxUint64 - uint64(8*period+period/2)
	m.requireSettles(t)
}

func TestScaleRefusesABrokenCounter(t *testing.T) {
	for name, move := range map[string]func(uint64) uint64{
		"stopped":   func(n uint64) uint64 { return n },
		"backwards": func(n uint64) uint64 { return n - 1000 },
		"racing":    func(n uint64) uint64 { return n + 1<<50 },
		"erratic":   func(n uint64) uint64 { return n*6364136223846793005 + 1 },
	} {
		m := newMachine(0)
		for range 1000 {
			m.offset = move(m.offset)
			_, served := m.run(step)
			require.Zero(t, served, name)
		}
	}
}

// After a long interval, an interrupted reading still gives the right rate.
func TestScaleRefusesABlurredReading(t *testing.T) {
	m := newMachine(1e9)
	m.requireSettles(t)
	m.time += time.Hour
	usual := m.cost
	m.cost = time.Millisecond
	m.read()
	m.cost = usual
	worst, _ := m.run(3 * period)
	require.Less(t, worst, time.Microsecond)
	m.requireSettles(t)
}

func TestScaleDrawsNoLineInABubble(t *testing.T) {
	m := newMachine(1e9)
	m.requireSettles(t)
	l := m.line.Load()
	synctest.Test(t, func(t *testing.T) {
		for _, m.time = range []time.Duration{-time.Hour, time.Hour} {
			require.Equal(t, l.start, m.renew())
		}
	})
	require.Same(t, l, m.line.Load())
}

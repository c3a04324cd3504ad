package forage

import (
	"math"
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
)

// A ticker decides when the workers of one P tick, and measures their tasks. An
// interval is the tasks between two ticks, and the clock is read once for each. Only
// the proc's owner writes the fields.
type ticker struct {
	left     int        // tasks left in this interval
	interval prim.Int64 // tasks in an interval
	ranDry   bool       // the P ran dry, so this interval includes idle time
	ticks    uint
	visitDue bool          // the next worker to search here is to visit the other queues first
	began    time.Duration // when this interval began
	mean     float64       // task time in nanoseconds, exponentially weighted

	sampleTasks  int64         // tasks since classify last had enough to judge
	sampleStart  time.Duration // when that was
	sampleRanDry bool          // the P has run dry since
	slow         bool          // the previous sample was of long tasks
}

// A taskLength is what a P has found its tasks to be.
type taskLength uint8

const (
	unknownLength taskLength = iota
	shortLength
	longLength
)

// classify adds the interval that ends at now to the sample, and judges the sample once
// it is large enough. Idle time makes tasks look longer, and so does losing the CPU. So
// they count as long only after two slow samples in a row with no idle time.
func (p *ticker) classify(now time.Duration) taskLength {
	p.sampleTasks += p.interval.Load()
	p.sampleRanDry = p.sampleRanDry || p.ranDry
	if p.sampleTasks < minSampleTasks && !prim.Exploring {
		return unknownLength
	}
	n, elapsed, again := p.sampleTasks, now-p.sampleStart, p.slow
	p.slow = !p.sampleRanDry && reuse.IsLong(n, elapsed)
	p.sampleTasks, p.sampleStart, p.sampleRanDry = 0, now, false
	switch {
	case reuse.IsShort(n, elapsed):
		return shortLength
	case p.slow && again:
		return longLength
	}
	return unknownLength
}

func (p *ticker) init() {
	p.left, p.ranDry = firstInterval, true
	if prim.Exploring {
		p.left = 2 // so that a few tasks meet both a tick and the fast path
	}
	p.interval.Store(int64(p.left))
	p.mean = float64(tickPeriod) / firstInterval
}

// endInterval begins the next interval at now.
func (p *ticker) endInterval(now time.Duration) {
	n := p.interval.Load()
	if !p.ranDry && !prim.Exploring {
		p.mean = blend(p.mean, max(now-p.began, 0), n)
		if next := intervalFor(p.mean); next != n {
			n = next
			p.interval.Store(n)
		}
	}
	p.left, p.began, p.ranDry = int(n), now, false
	// If every task were followed by a visit to the other queues, this deque would starve.
	p.ticks++
	p.visitDue = p.visitDue || n > 1 || p.ticks%2 == 0
}

// kept[n] is the weight that the old mean keeps after n tasks.
var kept = func() (kept [maxInterval + 1]float64) {
	for n := range kept {
		kept[n] = math.Pow(1-taskWeight, float64(n))
	}
	return kept
}()

// blend folds n tasks into mean, as if each had taken the same time.
func blend(mean float64, elapsed time.Duration, n int64) float64 {
	return kept[n]*mean + (1-kept[n])*float64(elapsed)/float64(n)
}

// intervalFor is how many tasks of the given mean time fill a tickPeriod.
func intervalFor(mean float64) int64 {
	return int64(min(max(float64(tickPeriod)/mean, minInterval), maxInterval))
}

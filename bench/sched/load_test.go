package sched

import (
	"sync/atomic"
	"time"
)

// warmUp is how many tasks of each chain run before a burst, on average. That is
// enough for the adaptive interval to settle on their length.
const warmUp = 100

// A load keeps a pool busy with chains of 10 µs tasks, each of which submits the
// next. It notes how long every one of them was queued.
type load struct {
	waits    [][]span // by chain
	stopping atomic.Bool
	ended    *tally
}

// startLoad returns once the load has warmed up.
func startLoad(r *rig) *load {
	l := &load{waits: make([][]span, hogs()), ended: r.expect(hogs())}
	warm := r.expect(1)
	var cold atomic.Int64
	cold.Store(int64(warmUp * hogs()))
	warm.time(func() {
		for chain := range l.waits {
			waits, submitted := make([]span, 0, 4096), time.Now()
			var task func()
			task = func() {
				waits = append(waits, span{submitted, time.Now()})
				if l.stopping.Load() {
					l.waits[chain] = waits
					l.ended.done()
					return
				}
				if cold.Load() > 0 && cold.Add(-1) == 0 {
					warm.done()
				}
				spin(stall)
				submitted = time.Now()
				r.submit(task)
			}
			r.submit(task)
		}
	})
	return l
}

// stop ends the load, and returns the mean and the longest of the waits that
// overlap the burst. Both are zero if no task was queued during it.
func (l *load) stop(burst span) (mean, longest time.Duration) {
	l.ended.time(func() { l.stopping.Store(true) })
	var sum, n time.Duration
	for _, waits := range l.waits {
		for _, w := range waits {
			if w.start.Before(burst.end) && w.end.After(burst.start) {
				sum, n, longest = sum+w.length(), n+1, max(longest, w.length())
			}
		}
	}
	return sum / max(n, 1), longest
}

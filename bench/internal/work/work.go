// Package work gives the benchmarks' tasks a known length.
package work

import (
	"math"
	"sync"
	"time"
)

// Compute is a chain of dependent operations, so its time is linear in steps.
//
//go:noinline
func Compute(steps int) {
	x := uint64(steps) | 1
	for range steps {
		x ^= x << 13
		x ^= x >> 7
	}
	if x == 0 { // uses the result, so that the loop cannot be optimised away
		panic("an invertible step made zero of a non-zero value")
	}
}

// StepsIn returns how many steps of Compute take d on this machine. The first
// call takes some milliseconds, and must be made outside any synctest bubble.
func StepsIn(d time.Duration) int { return int(float64(d) / nanosPerStep()) }

// nanosPerStep takes the best of several timings, since noise only ever adds.
var nanosPerStep = sync.OnceValue(func() float64 {
	const steps = 100_000
	best := math.Inf(1)
	for tries := 0; tries < 50 || math.IsInf(best, 1); tries++ {
		start := time.Now()
		Compute(steps)
		if took := time.Since(start); took > 0 { // a coarse clock may not have moved
			best = min(best, float64(took)/steps)
		}
	}
	return best
})

// Assume spares a process the timing, and gives its tasks exactly the work that they have in
// the process where StepsIn(time.Millisecond) returned steps. Call it before any StepsIn.
func Assume(steps int) {
	nanosPerStep = func() float64 { return float64(time.Millisecond) / float64(steps) }
}

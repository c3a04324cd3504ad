package main

import (
	"math"
	"sync"
	"time"
)

func empty(done *countdown) func() {
	return func() { done.Done() }
}

func sleeping(d time.Duration) func(*countdown) func() {
	return func(done *countdown) func() {
		return func() { time.Sleep(d); done.Done() }
	}
}

func computing(d time.Duration) func(*countdown) func() {
	return func(done *countdown) func() {
		steps := stepsIn(d)
		return func() { compute(steps); done.Done() }
	}
}

func recursing(done *countdown) func() {
	return func() { recurse(16); done.Done() }
}

// recurse goes through about that many KiB of stack.
//
//go:noinline
func recurse(kib int) byte {
	var frame [1024]byte
	frame[kib] = byte(kib)
	if kib > 1 {
		frame[0] = recurse(kib - 1)
	}
	return frame[kib/2]
}

// compute is a chain of dependent operations, so its time is linear in steps.
//
//go:noinline
func compute(steps int) {
	x := uint64(steps) | 1
	for range steps {
		x ^= x << 13
		x ^= x >> 7
	}
	if x == 0 { // uses the result, so that the loop cannot be optimised away
		panic("an invertible step made zero of a non-zero value")
	}
}

// stepsIn returns how many steps of compute take d on this machine.
func stepsIn(d time.Duration) int { return int(float64(d) / nanosPerStep()) }

// nanosPerStep takes the best of several timings, since noise only ever adds.
var nanosPerStep = sync.OnceValue(func() float64 {
	const steps = 500_000
	best := math.Inf(1)
	for tries := 0; tries < 10 || math.IsInf(best, 1); tries++ {
		start := time.Now()
		compute(steps)
		if took := time.Since(start); took > 0 { // a coarse clock may not have moved
			best = min(best, float64(took)/steps)
		}
	}
	return best
})

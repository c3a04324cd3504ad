package main

import (
	"fmt"
	"math"
	"runtime"
	"time"
)

// A workload is n items of one length on a pool of one size. The serial loop runs
// only serialN of them, since its time for an item does not depend on their number.
type workload struct {
	name             string
	size, n, serialN int
	f                func(int) int // returns its argument
	targets          []target
}

// A target is the least speed-up over the best of some rivals.
type target struct {
	over    []string
	speedUp float64
}

var (
	names      = []string{"forage", "conc", "rill", "serial", "never idle"}
	contenders = []contender{withForage, withConc, withRill, serial, neverIdle}
	peers      = []string{"conc", "rill"}
)

func workloads() []workload {
	procs, steps := runtime.GOMAXPROCS(0), stepsIn(time.Microsecond)
	empty := func(i int) int { return i }
	short := func(i int) int { compute(steps); return i }
	sleep := func(i int) int { time.Sleep(10 * time.Millisecond); return i }
	overPeers := []target{{peers, 3}}
	overBoth := []target{{peers, 1.5}, {[]string{"serial"}, 1.4}}
	return []workload{
		{"empty", procs, 100_000, 100_000, empty, overPeers},
		{"empty", 100, 100_000, 100_000, empty, overPeers},
		{"1us", procs, 50_000, 50_000, short, overBoth},
		{"1us", 100, 50_000, 50_000, short, overBoth},
		{"10ms", 100, 1500, 3, sleep, []target{{[]string{"never idle"}, 1 / 1.1}}},
	}
}

// A round holds each contender's nanoseconds for an item.
type round map[string]float64

// speedUp is forage's over the fastest of rivals.
func (r round) speedUp(rivals ...string) float64 {
	best := math.Inf(1)
	for _, name := range rivals {
		best = min(best, r[name])
	}
	return best / r["forage"]
}

// compare lets the contenders take turns, with a different one first in each round.
func compare(w workload, count int) ([]round, error) {
	rounds := make([]round, count)
	for i := range rounds {
		rounds[i] = round{}
		for j := range contenders {
			k, n := (i+j)%len(contenders), w.n
			if names[k] == "serial" {
				n = w.serialN
			}
			ns, err := measure(contenders[k], w, n)
			if err != nil {
				return nil, fmt.Errorf("%s on %s: %w", names[k], w.name, err)
			}
			rounds[i][names[k]] = ns
		}
	}
	return rounds, nil
}

// measure times n items, and checks that every result came in its place.
func measure(run contender, w workload, n int) (nsPerItem float64, err error) {
	got, misplaced := 0, 0
	runtime.GC()
	start := time.Now()
	err = run(w.size, n, w.f, func(v int) {
		if v != got {
			misplaced++
		}
		got++
	})
	elapsed := time.Since(start)
	if err == nil && (got != n || misplaced > 0) {
		err = fmt.Errorf("%d results of %d, and %d out of place", got, n, misplaced)
	}
	return float64(elapsed) / float64(n), err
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

// stepsIn returns how many steps of compute take d, by the best of several timings.
func stepsIn(d time.Duration) int {
	const steps = 1 << 20
	best := time.Duration(math.MaxInt64)
	for range 9 {
		start := time.Now()
		compute(steps)
		best = min(best, time.Since(start))
	}
	return int(d * steps / max(best, 1))
}

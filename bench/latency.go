package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/forage/forage/bench/internal/stat"
)

// In the latency row each task is due at a time fixed beforehand, whatever became of those
// before it, and forage and ants get the same timetable.
//
// Arrivals are closer together than a timer can fire, so the generator polls the clock, and on
// a small machine it matters how. One that spins is punctual, but holds a P, and a worker that it
// wakes must be stolen by another. One that yields lends its P to that worker, as a handler
// that goes on to wait would. So both are measured.

func latencyRow() row {
	var peakGap float64 // ns between tasks at ants' peak rate; written by setUp
	on := func(open func() pool) side {
		return afresh(func(scale float64) score {
			s := score{nanos("the worst p99 wait", 0.0)}
			for _, generator := range []string{"yields", "spins"}[:min(2, runtime.GOMAXPROCS(0))] { // Spinning needs a second P.
				for _, load := range []float64{0.1, 0.5, 0.9} {
					due := poisson(scaled(int(float64(sampleTime)*load/peakGap), scale/2), peakGap/load)
					waits, _ := arrive(open(), due, generator == "yields")
					p99 := nanos(fmt.Sprintf("%s at %v", generator, load), stat.Quantile(waits[len(waits)/10:], 0.99)) // less the start
					s = append(s, p99)
					s[0].Value = max(s[0].Value, p99.Value)
				}
			}
			return s
		})
	}
	return row{name: latencySuite, about: "the wait to start, under Poisson arrivals at 0.1, 0.5 and 0.9 of ants' peak rate",
		duels: []duel{{"Submit", "ants", on(foragePool), on(antsPool)}},
		setUp: func(scale float64) func() {
			atOnce := make([]time.Duration, shrunk(200_000, scale))
			_, took := arrive(antsPool(), atOnce, false)
			peakGap = max(1, float64(took)/float64(len(atOnce)))
			return func() {}
		}}
}

// poisson returns the due times of n independent arrivals, a mean of gap ns apart.
func poisson(n int, gap float64) []time.Duration {
	random := rand.New(rand.NewPCG(1, 2))
	due, at := make([]time.Duration, n), 0.0
	for i := range due {
		at += random.ExpFloat64() * gap
		due[i] = time.Duration(at)
	}
	return due
}

// arrive submits an empty task at each due time, and releases p. It returns each task's
// wait from the call to the start, and when the last one started.
func arrive(p pool, due []time.Duration, yield bool) (waits []time.Duration, took time.Duration) {
	never := []time.Duration{-1} // Filling the slices also takes their page faults early.
	submitted, started := slices.Repeat(never, len(due)), slices.Repeat(never, len(due))
	var epoch time.Time
	tasks := make([]func(), len(due))
	for i := range tasks {
		tasks[i] = func() { started[i] = time.Since(epoch) }
	}
	runtime.GC()
	epoch = time.Now()
	for i, task := range tasks {
		for submitted[i] = time.Since(epoch); submitted[i] < due[i]; submitted[i] = time.Since(epoch) {
			if yield {
				runtime.Gosched()
			}
		}
		check(p.Submit(task))
	}
	drain(p)
	expect(slices.Index(started, -1), -1)
	for i, at := range started {
		waits = append(waits, at-submitted[i])
	}
	return waits, slices.Max(started)
}

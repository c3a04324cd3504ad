package main

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/forage/forage/bench/internal/work"
)

// These rows are slow if a task depends on a goroutine that has yielded, since
// that one waits in the runtime's global queue behind everything else.

const requestsTime = 50 * time.Millisecond // of one turn

func requestRow(name, about string, d duel) row {
	return row{name: name, about: about, rounds: 11, budget: 800 * time.Millisecond, duels: []duel{d}}
}

var requestRows = []row{
	requestRow("pair-yielding", "a handler waits for 2 tasks of 1 µs, beside 2 goroutines that yield every 100 µs", onPools.duel(pairs)),
	requestRow("group-yielding", "groups of 8 tasks of 1 to 10 µs with a limit of 2, beside the same", limitedGroups(runtime.Gosched)),
	requestRow("group-napping", "the same, but the 2 nap", limitedGroups(napBriefly)),
	requestRow("group-busy", "the same, but they never pause", limitedGroups(carryOn)),
	{name: "group-tail", about: "4 callers run groups of 64 empty tasks", rounds: 7, duels: []duel{onGroups.duel(emptyGroups)}},
	{name: "pair-tail", about: "4 callers each wait for 2 tasks of 10 µs", rounds: 7, duels: []duel{onPools.duel(pairsOfCallers)}},
	{name: "full-beside-busy", about: "4 callers each wait for 500 tasks of 1 µs on a pool of 8, beside 2 goroutines that never pause",
		rounds: 7, duels: []duel{onPools.duel(fullBesideBusy)}},
}

// repeatFor makes requests for the length of a turn, and returns the time of each.
func repeatFor(scale float64, request func()) (times []float64) {
	for left := scale * float64(requestsTime); left > 0; left -= times[len(times)-1] {
		times = append(times, timed(request))
	}
	return times
}

func sumOf(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

// besideTwo scores the mean time of a request beside two goroutines that compute.
func besideTwo(pause func(), scale float64, request func()) score {
	defer startNeighbours(2, 100*time.Microsecond, pause)()
	return meanScore(repeatFor(scale, request))
}

func pairs(open opener, scale float64) score {
	steps := work.StepsIn(time.Microsecond)
	p := open(wide, func(int) { work.Compute(steps) })
	defer p.release()
	return besideTwo(runtime.Gosched, scale, func() { p.run(0, 2) })
}

func limitedGroups(pause func()) duel {
	return onGroups.duel(func(open opener, scale float64) score {
		micros, steps := []int{3, 10, 1, 6, 2, 8, 5, 9}, work.StepsIn(time.Microsecond)
		body := func(i int) { work.Compute(micros[i] * steps) }
		return besideTwo(pause, scale, func() { open.once(2, 0, len(micros), body) })
	})
}

// fourCallers has each of four callers start some tasks on one pool and wait for them,
// again and again for the given number of turns. It returns the time of each request.
func fourCallers(open opener, slots, tasks int, each time.Duration, turns float64) []float64 {
	var (
		done     [4]sync.WaitGroup
		byCaller [4][]float64
	)
	steps := work.StepsIn(each)
	p := open(slots, func(c int) { work.Compute(steps); done[c].Done() })
	defer p.release()
	defer p.wait()
	together(len(done), func(c int) {
		byCaller[c] = repeatFor(turns, func() {
			done[c].Add(tasks)
			for range tasks {
				p.start(c)
			}
			done[c].Wait()
		})
	})
	return slices.Concat(byCaller[:]...)
}

// fullBesideBusy runs for four turns, so as to hold many of the runtime's time slices.
func fullBesideBusy(open opener, scale float64) score {
	defer startNeighbours(2, 100*time.Microsecond, carryOn)()
	return meanScore(fourCallers(open, 8, shrunk(500, scale), time.Microsecond, 4*scale))
}

func pairsOfCallers(open opener, scale float64) score {
	return tailScore(fourCallers(open, wide, 2, 10*time.Microsecond, 2*scale))
}

func emptyGroups(open opener, scale float64) score {
	var byCaller [4][]float64
	runtime.GC()
	together(len(byCaller), func(c int) {
		byCaller[c] = repeatFor(scale, func() { open.once(-1, 0, 64, func(int) {}) })
	})
	return tailScore(slices.Concat(byCaller[:]...))
}

func tailScore(times []float64) score {
	return score{nanos("p90, weighted by time", weightedTail(times)), nanos("longest", slices.Max(times)).atWorst()}
}

func meanScore(times []float64) score { return score{nanos("a request", meanOf(times))} }

func meanOf(values []float64) float64 { return sumOf(values) / float64(len(values)) }

// weightedTail returns the latency below which callers spent 90% of their waiting.
// A plain percentile would reward serving one caller and starving the rest.
func weightedTail(latencies []float64) (tail float64) {
	left := 0.9 * sumOf(latencies)
	for _, tail = range slices.Sorted(slices.Values(latencies)) {
		if left -= tail; left <= 0 {
			break
		}
	}
	return tail
}

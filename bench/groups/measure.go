package main

import (
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/forage/forage/bench/internal/stat"
)

// A cost is the time for one task and the heap bytes for one group.
type cost struct{ ns, bytes float64 }

type result struct {
	theirs, ours       cost
	low, speedUp, high float64 // quartiles of the rounds' ratios
}

// A target is what forage's group must reach. The zero target asks nothing.
type target struct {
	speedUp     float64
	noMoreBytes bool
}

func (t target) judge(r result) (verdict string, met bool) {
	if t == (target{}) {
		return "", true
	}
	verdict, met = fmt.Sprintf("%gx", t.speedUp), r.speedUp >= t.speedUp
	if t.noMoreBytes {
		verdict += ", no more bytes"
		met = met && math.Round(r.ours.bytes) <= math.Round(r.theirs.bytes)
	}
	if !met {
		return verdict + ": MISSED", false
	}
	return verdict + ": met", true
}

// compare measures both contenders on w, after a round of warming up.
func compare(w workload, rounds int, least time.Duration) (result, error) {
	ours, release, err := w.ours()
	if err != nil {
		return result{}, err
	}
	defer release()
	makers := [2]func() group{w.theirs(), ours}
	var ns, bytes [2][]float64
	var ratios []float64
	for round := range rounds + 1 {
		var costs [2]cost
		for _, side := range [2]int{round % 2, 1 - round%2} {
			if costs[side], err = measure(w, makers[side], least); err != nil {
				return result{}, err
			}
		}
		if round == 0 {
			continue
		}
		for side, c := range costs {
			ns[side], bytes[side] = append(ns[side], c.ns), append(bytes[side], c.bytes)
		}
		ratios = append(ratios, costs[0].ns/costs[1].ns)
	}
	return result{
		theirs:  cost{stat.Median(ns[0]), stat.Median(bytes[0])},
		ours:    cost{stat.Median(ns[1]), stat.Median(bytes[1])},
		low:     stat.Quantile(ratios, 0.25),
		speedUp: stat.Median(ratios),
		high:    stat.Quantile(ratios, 0.75),
	}, nil
}

// measure runs fresh groups, in growing batches, for at least the given time.
func measure(w workload, fresh func() group, least time.Duration) (cost, error) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	groups, start := 0, time.Now()
	var elapsed time.Duration
	for elapsed < least {
		batch := groups/8 + 1
		if err := w.run(fresh, batch); err != nil {
			return cost{}, err
		}
		groups += batch
		elapsed = time.Since(start)
	}
	runtime.ReadMemStats(&after)
	return cost{
		ns:    float64(elapsed) / float64(groups) / float64(w.tasks),
		bytes: float64(after.TotalAlloc-before.TotalAlloc) / float64(groups),
	}, nil
}

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/forage/forage/bench/internal/stat"
	"github.com/forage/forage/bench/internal/turns"
)

// A result is what one run measured.
type result struct {
	speed   float64       // requests a second
	tail    time.Duration // the latency below which callers spent 90% of their waiting; 0 if they do not wait
	memory  float64       // the most bytes that the run added to the heap and stacks
	cpu     time.Duration // for a request; 0 beside neighbours, whose time cannot be told apart
	wait    time.Duration // the longest from a call to its task's start
	refused float64       // the share of tasks that were refused at least once
}

func (r result) String() string {
	return fmt.Sprintf("%12.1f requests/s  tail %v  memory %.1f MB  cpu %v  wait %v  refused %.1f%%",
		r.speed, r.tail, r.memory/1e6, r.cpu, r.wait, 100*r.refused)
}

// The figures by which a workload is judged.
const (
	bySpeed = iota
	byTail
	byMemory
	byCPU
	byWait
	byRefusals
)

// A figure loses if its ratio is under the floor. Twice the allowance is added to both costs,
// so under a floor of 2/3 forage may cost 1.5 times the original plus the allowance.
var figures = [...]struct {
	name             string
	cost             func(result) float64
	floor, allowance float64
}{
	bySpeed:    {"speed", func(r result) float64 { return 1 / r.speed }, 0.8, 0},
	byTail:     {"tail", func(r result) float64 { return float64(r.tail) }, 0.33, 1},
	byMemory:   {"memory", func(r result) float64 { return r.memory }, 2. / 3, 10e6},
	byCPU:      {"cpu", func(r result) float64 { return float64(r.cpu) }, 2. / 3, 1},
	byWait:     {"wait", func(r result) float64 { return float64(r.wait) }, 2. / 3, float64(10 * time.Millisecond)},
	byRefusals: {"refusals", func(r result) float64 { return r.refused }, 2. / 3, 0.03},
}

// ratios are the original's cost over forage's in each figure, so above 1 is good for forage.
type ratios [len(figures)]float64

// ratiosOf returns the medians over the rounds.
func ratiosOf(theirs, ours []result) (r ratios) {
	for i, f := range figures {
		cost := func(res result) float64 { return f.cost(res) + 2*f.allowance }
		r[i] = stat.Median(turns.Ratios(stat.Of(theirs, cost), stat.Of(ours, cost)))
	}
	return r
}

// losses names the figures in which forage is much worse. Speed and the tail may make up for
// each other, and speed for CPU time.
func (r ratios) losses() (names []string) {
	gains := ratios{bySpeed: r[byTail], byTail: r[bySpeed], byCPU: r[bySpeed]}
	for i, f := range figures {
		if r[i] < f.floor && r[i]*gains[i] < 1 {
			names = append(names, f.name)
		}
	}
	return names
}

// A verdict is the ratios of a workload's last trial, and the figures that it lost in every trial.
type verdict struct {
	ratios
	lost []string
}

func (v verdict) String() (text string) {
	for i, f := range figures {
		text += fmt.Sprintf("%s %.2f  ", f.name, v.ratios[i])
	}
	if len(v.lost) == 0 {
		return text + "does not lose"
	}
	return text + "loses in " + strings.Join(v.lost, " and ")
}

// after returns the verdict of one more trial.
func (v verdict) after(r ratios) verdict {
	return verdict{r, slices.DeleteFunc(r.losses(), func(name string) bool { return !slices.Contains(v.lost, name) })}
}

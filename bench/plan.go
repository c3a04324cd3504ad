package main

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/forage/forage/bench/internal/stat"
)

// A plan says what to measure at one GOMAXPROCS.
type plan struct {
	suites, workloads, contenders []string
	procs, rounds                 int
	scale                         float64
	memoryRuns                    int // processes behind each footprint
	do                            func(job) (outcome, error)
}

// A grid holds a figure for each row and contender.
type grid[T any] map[string]map[string]T

// results are the figures of a plan. Those of the suites it left out are empty.
type results struct {
	plan
	costs      grid[cost]
	footprints grid[footprint]
	features   grid[cost]
	latenesses map[string]lateness
	loads      []loadPoint
}

// A step is a part of a plan that gets a line of progress.
type step struct {
	suite, name string
	run         func(name string) error
}

// measure carries the plan out.
func (p plan) measure(progress io.Writer) (*results, error) {
	r := &results{plan: p, costs: grid[cost]{}, footprints: grid[footprint]{}, features: grid[cost]{}}
	var steps []step
	add := func(suite string, rows []string, run func(string) error) {
		for _, name := range rows {
			if slices.Contains(p.suites, suite) {
				steps = append(steps, step{suite, name, run})
			}
		}
	}
	add(speedSuite, p.workloads, r.measureSpeed)
	add(memorySuite, p.timedWorkloads(), r.measureMemory)
	add(latencySuite, []string{"open-loop arrivals"}, r.measureLatency)
	add(featuresSuite, names(features), r.measureFeature)

	start := time.Now()
	for i, s := range steps {
		fmt.Fprintf(progress, "[%2d/%d %3.0fs] %s: %s\n", i+1, len(steps), time.Since(start).Seconds(), s.suite, s.name)
		if err := s.run(s.name); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// timedWorkloads are the plan's workloads that have a cost a task.
func (p plan) timedWorkloads() []string {
	return slices.DeleteFunc(slices.Clone(p.workloads), func(name string) bool { return name == bystander })
}

func (p plan) run(suite, name string, contenders ...string) (outcome, error) {
	return p.do(job{suite, name, contenders, p.procs, p.rounds, p.scale})
}

func (r *results) measureSpeed(name string) error {
	o, err := r.run(speedSuite, name, r.contenders...)
	if name == bystander {
		r.latenesses = o.Latenesses
	} else {
		r.costs[name] = o.Costs
	}
	return err
}

// measureMemory takes the median of some processes for each contender.
func (r *results) measureMemory(name string) error {
	r.footprints[name] = make(map[string]footprint)
	for _, c := range r.contenders {
		if named(contenders, c).inline {
			continue
		}
		samples := make([]footprint, r.memoryRuns)
		for i := range samples {
			o, err := r.run(memorySuite, name, c)
			if err != nil {
				return err
			}
			samples[i] = o.Footprint
		}
		r.footprints[name][c] = footprint{
			Bytes:      stat.MedianOf(samples, func(f footprint) float64 { return f.Bytes }),
			Goroutines: stat.MedianOf(samples, func(f footprint) float64 { return f.Goroutines }),
		}
	}
	return nil
}

func (r *results) measureLatency(name string) error {
	o, err := r.run(latencySuite, name)
	r.loads = o.Loads
	return err
}

func (r *results) measureFeature(name string) error {
	o, err := r.run(featuresSuite, name)
	r.features[name] = o.Costs
	return err
}

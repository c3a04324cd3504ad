package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/forage/forage/bench/internal/stat"
)

// defaultRounds is for the suites whose rows have no number of their own.
const defaultRounds = 5

// rivals are the contenders whose figures are taken in several processes.
var rivals = []string{"forage", "ants"}

// A plan says what to measure at one GOMAXPROCS.
type plan struct {
	suites                []string
	workloads, contenders []string // of the speed and memory suites
	rows, columns         []string // of the others
	procs                 int
	rounds                int // 0 leaves it to each row
	runs                  int // processes behind a figure that is taken in several
	scale                 float64
	do                    runner
}

// jobs returns a job for each row of the plan.
func (p plan) jobs() (jobs []job) {
	add := func(suite, name string, contenders []string, procs, rounds int) {
		if slices.Contains(p.suites, suite) {
			jobs = append(jobs, job{suite, name, contenders, procs, rounds, p.scale})
		}
	}
	rounds := cmp.Or(p.rounds, defaultRounds)
	for _, name := range p.workloads {
		add(speedSuite, name, p.contenders, p.procs, rounds)
	}
	for _, name := range p.timedWorkloads() {
		add(memorySuite, name, p.contenders, p.procs, rounds)
	}
	add(latencySuite, "open-loop arrivals", nil, p.procs, rounds)
	for _, name := range among(names(features), p.rows) {
		add(featuresSuite, name, nil, p.procs, rounds)
	}
	for _, suite := range suites {
		for _, b := range bouts[suite] {
			if columns := among(names(b.duels), p.columns); len(columns) > 0 && slices.Contains(p.rows, b.name) {
				add(suite, b.name, columns, cmp.Or(b.procs, p.procs), p.rounds)
			}
		}
	}
	return jobs
}

// among returns those of the names that were chosen.
func among(names, chosen []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(chosen, name) })
}

// timedWorkloads are the plan's workloads that have a cost a task.
func (p plan) timedWorkloads() []string {
	return slices.DeleteFunc(slices.Clone(p.workloads), func(name string) bool { return name == bystander })
}

// each calls do for the jobs in turn, with a line of progress before each.
func each(jobs []job, progress io.Writer, do func(job) error) error {
	start := time.Now()
	for i, j := range jobs {
		fmt.Fprintf(progress, "[%2d/%d %3.0fs] %s: %s\n", i+1, len(jobs), time.Since(start).Seconds(), j.Suite, j.Name)
		if err := do(j); err != nil {
			return err
		}
	}
	return nil
}

// A grid holds a figure for each row and contender.
type grid[T any] map[string]map[string]T

// results are the figures of a plan. Those of the suites it left out are empty.
type results struct {
	plan
	costs      grid[cost]
	footprints grid[footprint]
	features   grid[cost]
	verdicts   grid[verdict]
	latenesses map[string]lateness
	loads      []loadPoint
}

// measure carries the plan out.
func (p plan) measure(progress io.Writer) (*results, error) {
	r := &results{plan: p, costs: grid[cost]{}, footprints: grid[footprint]{}, features: grid[cost]{}, verdicts: grid[verdict]{}}
	return r, each(p.jobs(), progress, r.record)
}

func (r *results) record(j job) error {
	if j.Suite == memorySuite {
		return r.recordMemory(j)
	}
	o, err := r.do(j)
	switch {
	case j.Suite == latencySuite:
		r.loads = o.Loads
	case j.Suite == featuresSuite:
		r.features[j.Name] = o.Costs
	case j.Suite != speedSuite:
		r.verdicts[j.Name] = o.Verdicts
	case j.Name == bystander:
		r.latenesses = o.Latenesses
	default:
		r.costs[j.Name] = o.Costs
	}
	return err
}

// recordMemory gives each contender a process, and the rivals the median of several.
func (r *results) recordMemory(j job) error {
	r.footprints[j.Name] = make(map[string]footprint)
	for _, c := range r.contenders {
		if named(contenders, c).inline {
			continue
		}
		j.Contenders = []string{c}
		samples := make([]footprint, 1)
		if slices.Contains(rivals, c) {
			samples = make([]footprint, r.runs)
		}
		for i := range samples {
			o, err := r.do(j)
			if err != nil {
				return err
			}
			samples[i] = o.Footprint
		}
		r.footprints[j.Name][c] = footprint{
			Bytes:      stat.MedianOf(samples, func(f footprint) float64 { return f.Bytes }),
			Goroutines: stat.MedianOf(samples, func(f footprint) float64 { return f.Goroutines }),
		}
	}
	return nil
}

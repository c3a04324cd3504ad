package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/forage/forage"
)

// The overview is what a run with no flags prints. Each of its three tables has a budget,
// which its lines share, so that it ends within a minute on a machine of any size.
const (
	overviewRounds = 9
	shapesBudget   = 22 * time.Second
	scalingBudget  = 8 * time.Second
	pathsBudget    = 4 * time.Second
)

var overviewShapes = []shape{
	{Name: "empty", about: "empty tasks, limit 1,000", Limit: wide, Callers: 1},
	{Name: "short", about: "5 µs tasks, limit GOMAXPROCS", Compute: 5 * time.Microsecond, Limit: narrow, Callers: 1},
	{Name: "long", about: "500 µs tasks, limit GOMAXPROCS", Compute: 500 * time.Microsecond, Limit: narrow, Callers: 1},
	{Name: "shared", about: "10 µs, limit 8, 4 callers", Compute: 10 * time.Microsecond, Limit: 8, Callers: 4},
	{Name: "sleepers", about: "1 ms sleeps, limit 1,000", Sleep: time.Millisecond, Limit: wide, Callers: 1},
	{Name: "payloads", about: "5 µs on 1 KiB each, no limit", Compute: 5 * time.Microsecond, payload: 1024, Limit: unlimited, Callers: 1},
	{Name: "single", about: "1 caller waits for each 1 µs", Compute: time.Microsecond, Limit: wide, Callers: 1, Request: 1},
	{Name: "fan-outs", about: "64 callers wait for 8 of 2 µs", Compute: 2 * time.Microsecond, Limit: wide, Callers: 64, Request: 8},
	{Name: "refusing", about: "2 µs, limit 16, non-blocking", Compute: 2 * time.Microsecond, Limit: 16, Callers: 1, Nonblocking: true},
}

// The rows that show how forage scales, and those on which the deque matters most.
var (
	scalingRows = []string{"empty", "short", "single", "fan-outs"}
	pathRows    = []string{"tiny-1", "tiny-100", "tree", "fanout-8"}
)

func overviewRows() (all []row) {
	for _, s := range overviewShapes {
		r := s.row()
		r.budget = shapesBudget / time.Duration(len(overviewShapes))
		all = append(all, r)
	}
	return all
}

func (p plan) overview(out io.Writer) error {
	fmt.Fprintf(out, "%s, GOMAXPROCS=%d\n", p.host(), p.procs)
	fmt.Fprintln(out, "Each ratio is the other's cost over forage's, with its range: above 1 forage is faster or smaller.")
	fmt.Fprintln(out, "Memory is the whole process's heap and stacks. -rows NAME prints the costs themselves.")
	t := table{out, []int{-39, -17}}
	t.line()
	t.line("", "pool, over ants", "", "errgroup, over x/sync")
	t.line("", "time", "peak memory", "time", "peak memory", "rounds")
	for _, s := range overviewShapes {
		got, err := p.do.measure(p.job(named(rows, s.Name), "Submit", "ants", "errgroup", "x/sync"), p.runs)
		if err != nil {
			return err
		}
		line := []string{s.Name + ": " + s.about}
		for _, d := range s.row().duels {
			ours, theirs := got[d.column], got[d.original]
			line = append(line, ratioOf(theirs, ours, shapeTime).brief(), ratioOf(theirs, ours, shapeMemory).brief())
		}
		t.line(append(line, strconv.Itoa(len(got["ants"])))...)
	}

	t.line()
	t.line(append([]string{"pool's time, over ants"}, scalingRows...)...)
	steps := procSteps(p.procs)
	for _, procs := range steps {
		err := p.timeLine(t, "GOMAXPROCS="+strconv.Itoa(procs), scalingRows, "Submit", "ants", func(j *job) {
			j.Procs, j.isolated, j.Budget = procs, false, scalingBudget/time.Duration(len(steps)*len(scalingRows))
		})
		if err != nil {
			return err
		}
	}
	t.line()
	return p.printPaths(t, dequePaths(forage.FastPath()))
}

// procSteps returns at most six values of GOMAXPROCS, from 1 to most.
func procSteps(most int) (steps []int) {
	factor := 2
	for factor*factor*factor*factor*factor < most {
		factor *= 2
	}
	for procs := 1; procs < most; procs *= factor {
		steps = append(steps, procs)
	}
	return append(steps, most)
}

// A dequePath is a form of the deque's assembly, and the setting of GODEBUG that selects it.
type dequePath struct{ name, godebug string }

// dequePaths returns those that a CPU can run, given the one that forage chose.
func dequePaths(chosen string) []dequePath {
	switch chosen {
	case "generic":
		return nil
	case "arm64-lse": // The setting takes LSE from the generic path too, as a CPU without it would.
		return []dequePath{{chosen, ""}, {"arm64-llsc", "cpu.atomics=off"}}
	}
	return []dequePath{{chosen, ""}}
}

func (p plan) printPaths(t table, paths []dequePath) error {
	if len(paths) == 0 {
		t.line("This build has only the generic deque.")
		return nil
	}
	t.line(append([]string{"pool's time, over the generic deque"}, pathRows...)...)
	for _, path := range paths {
		err := p.timeLine(t, path.name, pathRows, "forage", "forage-generic", func(j *job) {
			j.godebug, j.Scale, j.Budget = path.godebug, j.Scale/4, pathsBudget/time.Duration(len(paths)*len(pathRows))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// timeLine prints a line with the ratio of two sides' times on each of the named rows.
func (p plan) timeLine(t table, label string, rowNames []string, ours, theirs string, adjust func(*job)) error {
	var cells []string
	for _, name := range rowNames {
		j := p.job(named(rows, name), ours, theirs)
		if adjust(&j); p.rounds == 0 {
			j.Rounds = overviewRounds
		} else {
			j.Budget = 0
		}
		got, err := p.do.measure(j, p.runs)
		if err != nil {
			return err
		}
		cells = append(cells, ratioOf(got[theirs], got[ours], 0).brief())
	}
	t.line(slices.Insert(cells, 0, label)...)
	return nil
}

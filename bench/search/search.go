package main

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/forage/forage/bench/internal/stat"
	"github.com/forage/forage/bench/internal/turns"
)

// A side is one of the two libraries of a call.
type side int

const (
	originalSide side = iota
	forageSide
)

var sideNames = []string{originalSide: "original", forageSide: "forage"}

// A meter measures one side of a workload for about d.
type meter func(w workload, s side, d time.Duration) (result, error)

// realMeter runs the workload.
func realMeter(w workload, s side, d time.Duration) (result, error) {
	if s == originalSide {
		return measure(w, w.call.original, d)
	}
	return measure(w, w.call.forage, d)
}

// control returns a meter that has the original on both sides.
func (m meter) control() meter {
	return func(w workload, _ side, d time.Duration) (result, error) { return m(w, originalSide, d) }
}

// A trial is some rounds, in each of which both sides run for the same time.
type trial struct {
	rounds int
	length time.Duration
}

// A workload is a loser if it loses the same figure in each of these. Most need only the first.
var trials = []trial{{1, 60 * time.Millisecond}, {1, 120 * time.Millisecond}, {3, 180 * time.Millisecond}}

// play returns the median ratios, and each side's results.
func (t trial) play(m meter, w workload) (ratios, [][]result, error) {
	switch {
	case w.runsAhead && w.limit == unlimited:
		t.length *= 5 // A queue must have time to outgrow the original's, which holds several time slices of tasks.
	case w.neighbours == busyNeighbours:
		t.length *= 2 // The others get a P only once in each time slice of 10 ms.
	}
	plan := turns.Plan{Name: fmt.Sprintf("seed %d (%v)", w.seed, w), Rounds: t.rounds}
	results, err := turns.Try(plan, len(sideNames), func(i int) (result, error) {
		res, err := m(w, side(i), t.length)
		if err != nil {
			err = fmt.Errorf("%s, on %s: %w", plan.Name, sideNames[i], err)
		}
		return res, err
	})
	if err != nil {
		return ratios{}, nil, err
	}
	return ratiosOf(results[originalSide], results[forageSide]), results, nil
}

// judge returns the verdict after the first trial that clears w, or else after the last.
func judge(m meter, w workload) (verdict, error) {
	v := verdict{lost: ratios{}.losses()} // It is suspected in every figure.
	for _, t := range trials {
		r, _, err := t.play(m, w)
		if v = v.after(r); err != nil || len(v.lost) == 0 {
			return v, err
		}
	}
	return v, nil
}

// A tally holds the verdicts of some workloads.
type tally []verdict

// losers counts those that lost in the named figure, or with no name in any.
func (t tally) losers(name string) (n int) {
	for _, v := range t {
		if slices.Contains(v.lost, name) || name == "" && len(v.lost) > 0 {
			n++
		}
	}
	return n
}

func (t tally) print(out io.Writer, name string) {
	if len(t) == 0 {
		return
	}
	fmt.Fprintf(out, "%-24s %9d %7d", name, len(t), t.losers(""))
	for _, f := range figures {
		fmt.Fprintf(out, " %*d", len(f.name)+1, t.losers(f.name))
	}
	for _, q := range []float64{0, 0.25, 0.5, 0.75, 1} {
		fmt.Fprintf(out, " %7.2f", stat.Quantile(stat.Of(t, func(v verdict) float64 { return v.ratios[bySpeed] }), q))
	}
	fmt.Fprintln(out)
}

// search judges the workloads, of which there must be some. It prints each loser as
// it is found, with the command that replays it less its -seed, and then a summary.
func search(out io.Writer, m meter, workloads []workload, command string) error {
	tallies := map[string]tally{}
	for _, w := range workloads {
		v, err := judge(m, w)
		if err != nil {
			return err
		}
		if len(v.lost) > 0 {
			fmt.Fprintf(out, "%v: %v  |  %s -seed %d\n", v, w, command, w.seed)
		}
		for _, name := range []string{w.call.name, w.neighbours.heading(), callersHeadings[w.runsAhead], "all"} {
			tallies[name] = append(tallies[name], v)
		}
	}

	all, busy := tallies["all"], tallies[busyNeighbours.heading()]
	fmt.Fprintf(out, "\nLosers: %d of %d. Without busy neighbours, who never pause: %d of %d. With them: %d of %d.\n",
		all.losers(""), len(all), all.losers("")-busy.losers(""), len(all)-len(busy), busy.losers(""), len(busy))
	fmt.Fprintf(out, "The losers in each figure, and quartiles of the speed ratio, where above 1 is faster than the original:\n\n")
	fmt.Fprintf(out, "%-24s %9s %7s", "", "workloads", "losers")
	for _, f := range figures {
		fmt.Fprint(out, "  ", f.name)
	}
	fmt.Fprintf(out, " %7s %7s %7s %7s %7s\n", "min", "25%", "median", "75%", "max")
	headings := callNames()
	for _, n := range neighbourKinds {
		headings = append(headings, n.heading())
	}
	for _, name := range append(headings, callersHeadings[false], callersHeadings[true], "all") {
		tallies[name].print(out, name)
	}
	return nil
}

var callersHeadings = map[bool]string{false: "callers that wait", true: "callers that do not"}

func (n neighbours) heading() string { return "neighbours: " + string(n) }

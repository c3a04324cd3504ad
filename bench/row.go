package main

import (
	"context"
	"fmt"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/forage/forage/bench/internal/turns"
)

// A row is one workload, and the calls that are compared on it.
type row struct {
	name, about string
	suite       string // set by inSuite
	duels       []duel
	procs       int                                   // GOMAXPROCS; 0 leaves it to -procs
	rounds      int                                   // unless -rounds is given; 0 is defaultRounds
	budget      time.Duration                         // if not 0, no round begins after this long, unless -rounds is given
	setUp       func(scale float64) (tearDown func()) // if not nil, makes what all the sides share

	// The duels follow one another, so that what a side keeps between rounds cannot disturb another duel.
	separate bool
	// Every turn has a process of its own, so that its peak memory is its own.
	isolated bool
}

// A duel sets one of forage's calls, which -columns selects, against the original that it replaces.
// Within a row a name stands for one side, which is played once however many duels it is in.
type duel struct {
	column, original string
	ours, theirs     side
}

// A side makes what is kept between rounds, and returns the playing of one turn.
// A scale below 1 shortens it.
type side func(scale float64) (turn func() score, release func())

// Samples hold each side's score in each round.
type samples map[string][]score

func (r row) String() string  { return r.name }
func (d duel) String() string { return d.column }

// Names of the suites that the flags or the docs treat specially.
const (
	overviewSuite = "overview"
	speedSuite    = "speed"
	memorySuite   = "memory"
	latencySuite  = "latency"
	everydaySuite = "everyday"
)

// A name is unique among the rows, except that the memory suite repeats those of speed.
var rows = slices.Concat(
	inSuite(overviewSuite, overviewRows()),
	inSuite(speedSuite, workloadRows(trial.timed, false), []row{bystanderRow()}),
	inSuite(memorySuite, workloadRows(trial.watched, true)),
	inSuite("outrun", outrunRows()),
	inSuite("refusals", refusalRows(), retryRows(), fullRows()),
	inSuite(latencySuite, []row{latencyRow()}),
	inSuite("features", featureRows, limiterRows, backlogRows),
	inSuite("bounded", boundedRows()),
	inSuite(everydaySuite, everydayRows()),
	inSuite("ordinary", ordinaryRows()),
	inSuite("service", serviceRows, floodRows, requestRows),
	inSuite("scans", scanRows),
	inSuite("groups", groupRows),
	inSuite("keyed", keyedRows),
	inSuite("stream", streamRows),
)

func inSuite(suite string, lists ...[]row) []row {
	all := slices.Concat(lists...)
	for i := range all {
		all[i].suite = suite
	}
	return all
}

// afresh is the side that keeps nothing between rounds.
func afresh(turn func(scale float64) score) side {
	return func(scale float64) (func() score, func()) {
		return func() score { return turn(scale) }, func() {}
	}
}

func (r row) side(name string) side {
	for _, d := range r.duels {
		switch name {
		case d.column:
			return d.ours
		case d.original:
			return d.theirs
		}
	}
	panic(fmt.Sprintf("%s has no side named %q", r, name))
}

// play has the job's sides take turns in this process.
func (r row) play(j job) samples {
	if r.setUp != nil {
		defer r.setUp(j.Scale)()
	}
	plays := make([]func() score, len(j.Sides))
	for i, name := range j.Sides {
		stop := turns.Watchdog(r.name)
		turn, release := r.side(name)(j.Scale)
		stop()
		defer release()
		plays[i] = turn
	}
	scores := turns.Play(j.turns(), len(plays), func(i int) (s score) {
		if !j.labelled {
			return plays[i]()
		}
		pprof.Do(context.Background(), pprof.Labels("contender", j.Sides[i]), func(context.Context) { s = plays[i]() })
		return s
	})
	played := make(samples)
	for i, name := range j.Sides {
		played[name] = scores[i]
	}
	return played
}

// timed returns how many nanoseconds f takes.
func timed(f func()) float64 {
	start := time.Now()
	f()
	return float64(time.Since(start))
}

// shrunk is n, or fewer at a scale below 1.
func shrunk(n int, scale float64) int { return scaled(n, min(scale, 1)) }

func scaled(n int, scale float64) int { return max(1, int(float64(n)*scale)) }

// check ends the run on an error that no correct pool returns here.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func expect(got, want int) {
	if got != want {
		panic("a task was lost or ran twice")
	}
}

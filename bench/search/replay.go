package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"time"

	"github.com/forage/forage/bench/internal/turns"
)

// replayRounds is how often a replay runs each side.
const replayRounds = 5

// replay prints every run of w on both sides, and the verdict.
func replay(out io.Writer, m meter, w workload, length time.Duration) error {
	r, results, err := trial{replayRounds, length}.play(m, w)
	if err != nil {
		return err
	}
	for s, runs := range results {
		for _, res := range runs {
			res.print(out, side(s))
		}
	}
	fmt.Fprintln(out, verdict{r, r.losses()})
	return nil
}

// replaySide prints every run of w on one side.
func replaySide(out io.Writer, m meter, w workload, s side, length time.Duration) error {
	plan := turns.Plan{Name: fmt.Sprint("seed ", w.seed), Rounds: replayRounds}
	results, err := turns.Try(plan, 1, func(int) (result, error) { return m(w, s, length) })
	if err != nil {
		return err
	}
	for _, res := range results[0] {
		res.print(out, s)
	}
	return nil
}

func (r result) print(out io.Writer, s side) {
	fmt.Fprintf(out, "%-8s %v\n", sideNames[s], r)
}

// profiled calls f, and writes its CPU profile to path unless that is empty.
func profiled(path string, f func() error) (err error) {
	if path == "" {
		return f()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	err = pprof.StartCPUProfile(file)
	if err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return f()
}

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/forage/forage/bench/internal/turns"
	"github.com/forage/forage/bench/internal/work"
)

// A job is the sides of a row that take turns.
//
// Each job gets a fresh process, so that a row reads the same alone as in a
// full run. The runtime remembers a great deal (the records of dead goroutines,
// the size of new stacks), and ants tunes itself to GOMAXPROCS when imported.
type job struct {
	Suite, Name   string // of the row
	Shape         *shape // if the row is the user's own
	Sides         []string
	Procs, Rounds int
	Budget        time.Duration
	Scale         float64
	Steps         int // of work.Compute in a millisecond, so that every process has the same tasks

	isolated bool   // as in row
	labelled bool   // for a profile
	godebug  string // is added to a child's GODEBUG
}

// A runner gets a job done in one process.
type runner func(job) (samples, error)

// jobVariable is the environment variable that hands a child process its job.
const jobVariable = "FORAGE_BENCH_JOB"

func (j job) row() row {
	if j.Shape != nil {
		return j.Shape.row()
	}
	return rows[slices.IndexFunc(rows, func(r row) bool { return r.suite == j.Suite && r.name == j.Name })]
}

func (j job) turns() turns.Plan {
	return turns.Plan{Name: fmt.Sprint(j.Name, " through ", j.Sides), Rounds: j.Rounds, Budget: j.Budget}
}

// measure does j the given number of times, and returns the rounds of them all.
func (do runner) measure(j job, runs int) (samples, error) {
	all := make(samples)
	add := func(j job) (samples, error) {
		some, err := do(j)
		for name, scores := range some {
			all[name] = append(all[name], scores...)
		}
		return some, err
	}
	var err error
	for run := 0; run < runs && err == nil; run++ {
		if !j.isolated {
			_, err = add(j)
			continue
		}
		_, err = turns.Try(j.turns(), len(j.Sides), func(i int) (samples, error) {
			turn := j
			turn.Sides, turn.Rounds = j.Sides[i:i+1], 1
			return add(turn)
		})
	}
	return all, err
}

// profiled does the job in this process, and labels each side's goroutines.
func (j job) profiled() (samples, error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(j.Procs))
	j.labelled = true
	return j.row().play(j), nil
}

// inChild does the job in a new process of this program.
func (j job) inChild() (samples, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return program(self).do(j)
}

// A program is the path of a build of this command.
type program string

// do does j in a new process of p.
func (p program) do(j job) (s samples, err error) {
	j.Steps = work.StepsIn(time.Millisecond)
	child := exec.Command(string(p))
	child.Env = append(os.Environ(), jobVariable+"="+string(must(json.Marshal(j))), "GOMAXPROCS="+strconv.Itoa(j.Procs))
	if j.godebug != "" {
		child.Env = append(child.Env, "GODEBUG="+os.Getenv("GODEBUG")+","+j.godebug)
	}
	child.Stderr = os.Stderr
	printed, err := child.Output()
	if err != nil {
		return nil, fmt.Errorf("measuring %s at GOMAXPROCS=%d: %w", j.turns().Name, j.Procs, err)
	}
	err = json.Unmarshal(printed, &s)
	return s, err
}

// serveJob does this process's job and exits, if it is a child with one.
func serveJob() {
	encoded := os.Getenv(jobVariable)
	if encoded == "" {
		return
	}
	var j job
	check(json.Unmarshal([]byte(encoded), &j))
	work.Assume(j.Steps)
	check(json.NewEncoder(os.Stdout).Encode(j.row().play(j)))
	os.Exit(0)
}

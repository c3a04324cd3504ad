// Search looks for workloads on which forage loses to the library that it replaces.
//
//	go -C bench run ./search                       # seeds 1 to 500
//	go -C bench run ./search -control              # the original against itself
//	go -C bench run ./search -from 9000 -calls submit,errgroup
//	go -C bench run ./search -seed 17              # one workload, at length
//	go -C bench run ./search -seed 17 -side forage -cpuprofile cpu.out
//
// A seed picks a call, GOMAXPROCS, a limit, the callers, their tasks, the memory that a task
// holds, and the neighbours. The callers each think, start some tasks, and repeat; in most
// workloads they wait for the tasks first. A workload loses if it loses the same figure in each
// of three ever longer trials. Noise makes losers too, and -control shows how many.
//
//	Figure    Is                                              Forage loses at
//	speed     requests a second                               0.8 of the original's, unless the tail makes up for it
//	tail      the latency below which 90% of waiting is done  3 times, unless speed makes up for it
//	memory    the peak that the run adds to heap and stacks   1.5 times, plus 10 MB
//	cpu       CPU time for a request, with no neighbours      1.5 times, unless speed makes up for it
//	wait      the longest from a call to its task's start     1.5 times, plus 10 ms
//	refusals  the share of tasks that are refused             1.5 times, plus 3% of the tasks
//
// The printed ratios are the original's cost over forage's, with twice the allowance added to both.
//
//	Call         In forage                                      The original
//	submit       Submit on a shared pool                        ants
//	errgroup     a group for each request                       x/sync's errgroup
//	multi        a multi-pool of up to four, sharing the limit  ants
//	pools        three pools in turn, each with the limit       ants
//	nonblocking  Submit, retried in one of three ways           ants
//	backlog      a pool with a backlog of 100                   pond, with that queue
//	do           Do, for one task after another                 x/sync's semaphore
//	for          For, on a pool with the groups' slots          x/sync's errgroup
//	pipeline     each task runs on one pool and then another    ants
//
// The exit status is 1 if a task was refused for good or did not run exactly once. A run that
// hangs ends in a panic with every goroutine's stack. Losers do not change the status.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

func main() {
	var o options
	o.define(flag.CommandLine)
	flag.Parse()
	err := o.execute(flag.CommandLine, os.Stdout, realMeter)
	if err != nil {
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(1)
	}
}

const (
	maxSeeds  = 100_000
	maxLength = 30 * time.Second // doubled, it is still far from the watchdog's limit
)

type options struct {
	from, seeds, seed       uint64
	calls, side, cpuProfile string
	length                  time.Duration
	control                 bool
}

func (o *options) define(f *flag.FlagSet) {
	f.Uint64Var(&o.from, "from", 1, "the first `seed`")
	f.Uint64Var(&o.seeds, "seeds", 500, "how many seeds to draw")
	f.StringVar(&o.calls, "calls", strings.Join(callNames(), ","), "skip the seeds that draw a call outside this `list`")
	f.BoolVar(&o.control, "control", false, "run the original against itself")
	f.Uint64Var(&o.seed, "seed", 0, "replay this `seed` and do not search")
	f.StringVar(&o.side, "side", "", "with -seed, run only this `side`: original or forage")
	f.DurationVar(&o.length, "time", 300*time.Millisecond, "with -seed, the length of each run")
	f.StringVar(&o.cpuProfile, "cpuprofile", "", "write a CPU profile to this `file`, best with -side")
}

func callNames() (names []string) {
	for _, c := range calls {
		names = append(names, c.name)
	}
	return names
}

// execute does what the parsed flags f ask for.
func (o *options) execute(f *flag.FlagSet, out io.Writer, m meter) error {
	given := map[string]bool{}
	f.Visit(func(f *flag.Flag) { given[f.Name] = true })
	switch {
	case f.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", f.Arg(0))
	case given["seed"] && (given["from"] || given["seeds"] || given["calls"]):
		return errors.New("-seed replays one workload, so it does not go with -from, -seeds or -calls")
	case !given["seed"] && (given["side"] || given["time"]):
		return errors.New("-side and -time need -seed")
	}
	command := "go -C bench run ./search"
	if o.control {
		m, command = m.control(), command+" -control"
	}
	return profiled(o.cpuProfile, func() error {
		if given["seed"] {
			return o.replay(out, m)
		}
		workloads, err := o.workloads()
		if err != nil {
			return err
		}
		return search(out, m, workloads, command)
	})
}

func (o *options) replay(out io.Writer, m meter) error {
	s := slices.Index(sideNames, o.side)
	switch {
	case o.side != "" && s < 0:
		return fmt.Errorf("-side is %q; it must be original or forage", o.side)
	case o.length < time.Millisecond || o.length > maxLength:
		return fmt.Errorf("-time is %v; it must be from 1ms to %v", o.length, maxLength)
	}
	w := draw(o.seed)
	fmt.Fprintln(out, w)
	if s < 0 {
		return replay(out, m, w, o.length)
	}
	return replaySide(out, m, w, side(s), o.length)
}

// workloads returns those of the range whose calls were asked for.
func (o *options) workloads() (chosen []workload, err error) {
	if o.seeds < 1 || o.seeds > maxSeeds {
		return nil, fmt.Errorf("-seeds is %d; it must be from 1 to %d", o.seeds, maxSeeds)
	}
	names := strings.Split(o.calls, ",")
	for _, name := range names {
		if !slices.Contains(callNames(), name) {
			return nil, fmt.Errorf("no call is named %q; there are: %s", name, strings.Join(callNames(), ", "))
		}
	}
	for i := range o.seeds {
		w := draw(o.from + i)
		if slices.Contains(names, w.call.name) {
			chosen = append(chosen, w)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("none of the %d seeds from %d draws one of the calls %s", o.seeds, o.from, o.calls)
	}
	return chosen, nil
}

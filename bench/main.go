// Bench measures forage against ants, errgroup, pond, gopool, a buffered
// channel and plain goroutines.
//
//	go -C bench run .                      # every workload: time, CPU, allocations, memory
//	go -C bench run . -workloads tiny-1,narrow -contenders forage,ants -procs 1,8
//	go -C bench run . -suites latency,features
//	go -C bench run . -docs ..             # regenerate the tables and charts of the docs
//	go -C bench test -run - -bench .       # the same work, for benchstat
//
// A workload is timed from its first submit to its last task's end, on a fresh
// pool. The contenders take turns in one process, and a figure is the median
// over the rounds. A task that is lost or runs twice ends the run.
//
// Forage, ants and errgroup start a task as they accept it. Pond, gopool and
// the channel queue tasks past their size, as forage does only WithBacklog, and
// go has no limit; so each group is compared with its like.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
)

// Limits of the flags.
const (
	maxRounds          = 1000
	maxProcs           = 1024
	minScale, maxScale = 0.001, 10
)

func main() {
	serveJob()
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// A command is a parsed command line.
type command struct {
	plan
	procsList        []int
	cpuProfile, docs string
}

func run(args []string, stdout, stderr io.Writer) (err error) {
	c, err := parse(args, stderr)
	if err != nil {
		return err
	}
	if c.docs != "" {
		return regenerate(c.docs, c.plan, stdout, stderr)
	}
	if c.cpuProfile != "" {
		stop, failed := startProfile(c.cpuProfile)
		if failed != nil {
			return failed
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	for _, c.procs = range c.procsList {
		fmt.Fprintln(stdout, c.machine())
		r, err := c.measure(stderr)
		if err != nil {
			return err
		}
		r.print(stdout)
	}
	return nil
}

func startProfile(path string) (stop func() error, err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error { pprof.StopCPUProfile(); return file.Close() }, nil
}

func parse(args []string, stderr io.Writer) (*command, error) {
	c := &command{procsList: []int{runtime.GOMAXPROCS(0)}}
	c.procs, c.memoryRuns, c.do = c.procsList[0], 1, job.inChild
	c.suites = []string{speedSuite, memorySuite}
	c.workloads = append(names(workloads), bystander)
	c.contenders = names(slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return c.optional }))

	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	choice(flags, &c.suites, "suites", []string{speedSuite, memorySuite, latencySuite, featuresSuite})
	choice(flags, &c.workloads, "workloads", c.workloads)
	choice(flags, &c.contenders, "contenders", names(contenders))
	flags.Func("procs", "comma-separated `values` of GOMAXPROCS (default the present one)", c.setProcs)
	flags.IntVar(&c.rounds, "rounds", 5, "timings of each contender")
	flags.Float64Var(&c.scale, "scale", 1, "multiplies the length of a timing; below 1, also the fixed task counts")
	flags.StringVar(&c.cpuProfile, "cpuprofile", "", "run in one process, without the memory suite, and write a profile labelled by contender to `file`")
	flags.StringVar(&c.docs, "docs", "", "measure everything, and rewrite the tables and charts of the repository at `dir`")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if c.cpuProfile != "" {
		c.do = job.here
		c.suites = slices.DeleteFunc(c.suites, func(s string) bool { return s == memorySuite })
	}
	return c, c.validate(flags)
}

func (c *command) validate(flags *flag.FlagSet) (err error) {
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: see -help", flags.Arg(0))
	case c.rounds < 1 || c.rounds > maxRounds:
		return fmt.Errorf("-rounds is %d: want 1 to %d", c.rounds, maxRounds)
	case !(c.scale >= minScale && c.scale <= maxScale):
		return fmt.Errorf("-scale is %v: want %v to %v", c.scale, minScale, maxScale)
	case len(c.suites) == 0:
		return errors.New("-cpuprofile cannot profile the memory suite, which needs fresh processes")
	}
	flags.Visit(func(f *flag.Flag) {
		if c.docs != "" && !slices.Contains([]string{"docs", "rounds", "scale"}, f.Name) {
			err = fmt.Errorf("-docs measures a fixed set, so it cannot be used with -%s", f.Name)
		}
	})
	return err
}

// choice defines a flag that picks some of the known names.
func choice(flags *flag.FlagSet, chosen *[]string, name string, known []string) {
	usage := "comma-separated `names` among " + strings.Join(known, ", ")
	if len(*chosen) < len(known) {
		usage += " (default " + strings.Join(*chosen, ",") + ")"
	}
	flags.Func(name, usage, func(list string) error {
		*chosen = nil
		for item := range strings.SplitSeq(list, ",") {
			if !slices.Contains(known, item) {
				return fmt.Errorf("%q is not one of %s", item, strings.Join(known, ", "))
			}
			if !slices.Contains(*chosen, item) {
				*chosen = append(*chosen, item)
			}
		}
		return nil
	})
}

func (c *command) setProcs(list string) error {
	c.procsList = nil
	for item := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(item)
		if err != nil || n < 1 || n > maxProcs {
			return fmt.Errorf("%q is not a number from 1 to %d", item, maxProcs)
		}
		c.procsList = append(c.procsList, n)
	}
	return nil
}

// Command groups compares forage/errgroup with golang.org/x/sync/errgroup and
// prints a Markdown table.
//
// The two take turns in one process, swapping places every round, so that a
// change in the machine's load falls on both. The speed-up is the median of the
// rounds' ratios.
//
//	go run ./groups [-run regexp] [-rounds n] [-round duration] [-check]
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/klauspost/cpuid/v2"
)

const (
	maxRounds = 1000
	maxRound  = 10 * time.Second
)

type config struct {
	workloads []workload
	rounds    int
	round     time.Duration
	check     bool
}

func main() {
	c, err := parse(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err == nil {
		err = report(os.Stdout, c)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "groups:", err)
		os.Exit(1)
	}
}

func parse(args []string, usage io.Writer) (config, error) {
	var c config
	flags := flag.NewFlagSet("groups", flag.ContinueOnError)
	flags.SetOutput(usage)
	run := flags.String("run", "", "measure only the workloads that match this `regexp`")
	flags.IntVar(&c.rounds, "rounds", 15, "rounds for each workload")
	flags.DurationVar(&c.round, "round", 50*time.Millisecond, "least time for one contender in one round")
	flags.BoolVar(&c.check, "check", false, "fail if a target is missed")
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	pattern, err := regexp.Compile(*run)
	switch {
	case err != nil:
		return c, fmt.Errorf("-run: %w", err)
	case flags.NArg() > 0:
		return c, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case c.rounds < 1 || c.rounds > maxRounds:
		return c, fmt.Errorf("-rounds must be from 1 to %d, not %d", maxRounds, c.rounds)
	case c.round <= 0 || c.round > maxRound:
		return c, fmt.Errorf("-round must be above 0 and at most %v, not %v", maxRound, c.round)
	}
	c.workloads = slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool {
		return !pattern.MatchString(w.name)
	})
	if len(c.workloads) == 0 {
		return c, fmt.Errorf("-run %q matches no workload", *run)
	}
	return c, nil
}

func report(out io.Writer, c config) error {
	fmt.Fprintf(out, "%s, %s %s/%s, GOMAXPROCS=%d, median of %d rounds\n\n", cpuid.CPU.BrandName,
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), c.rounds)
	fmt.Fprintln(out, "| Workload | x/sync ns/task | forage ns/task | Speed-up | Quartiles | x/sync B/group | forage B/group | Target |")
	fmt.Fprintln(out, "|---|--:|--:|--:|--:|--:|--:|---|")
	var missed []string
	for _, w := range c.workloads {
		r, err := compare(w, c.rounds, c.round)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		verdict, met := w.target.judge(r)
		if !met {
			missed = append(missed, w.name)
		}
		fmt.Fprintf(out, "| %s | %.0f | %.0f | %.2fx | %.2f-%.2f | %.0f | %.0f | %s |\n", w.name,
			r.theirs.ns, r.ours.ns, r.speedUp, r.low, r.high, r.theirs.bytes, r.ours.bytes, verdict)
	}
	if c.check && len(missed) > 0 {
		return fmt.Errorf("targets missed: %v", missed)
	}
	return nil
}

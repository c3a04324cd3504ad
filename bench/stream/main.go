// Command stream compares stream.Map with conc's stream, rill's OrderedMap, the
// serial loop, and goroutines that are never idle since they keep no order. It
// prints a Markdown table.
//
// The contenders take turns in one process. Each ratio is the median of the rounds'
// ratios, and is above 1 where forage is faster.
//
//	go run ./stream [-run regexp] [-rounds n] [-check]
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
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/forage/forage/bench/internal/stat"
)

const maxRounds = 1000

func main() {
	if err := run(os.Args[1:], workloads(), os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "stream:", err)
		os.Exit(1)
	}
}

func run(args []string, all []workload, out io.Writer) error {
	flags := flag.NewFlagSet("stream", flag.ContinueOnError)
	only := flags.String("run", "", "measure only the workloads that match this `regexp`")
	rounds := flags.Int("rounds", 7, "rounds for each workload")
	check := flags.Bool("check", false, "fail if a target is missed")
	if err := flags.Parse(args); err != nil {
		return err
	}
	pattern, err := regexp.Compile(*only)
	switch {
	case err != nil:
		return fmt.Errorf("-run: %w", err)
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case *rounds < 1 || *rounds > maxRounds:
		return fmt.Errorf("-rounds must be from 1 to %d, not %d", maxRounds, *rounds)
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(w workload) bool { return !pattern.MatchString(w.name) })
	if len(chosen) == 0 {
		return fmt.Errorf("-run %q matches no workload", *only)
	}
	missed, err := report(out, chosen, *rounds)
	if err == nil && *check && missed > 0 {
		err = fmt.Errorf("targets missed: %d", missed)
	}
	return err
}

func report(out io.Writer, chosen []workload, count int) (missed int, err error) {
	fmt.Fprintf(out, "%s, %s %s/%s, GOMAXPROCS=%d, median of %d rounds\n\n", cpuid.CPU.BrandName,
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), count)
	rivals := names[1:]
	fmt.Fprintf(out, "| Items | Size | forage ns/item | over %s | Targets |\n", strings.Join(rivals, " | over "))
	fmt.Fprintf(out, "|---|--:|--:|%s---|\n", strings.Repeat("--:|", len(rivals)))
	for _, w := range chosen {
		rounds, err := compare(w, count)
		if err != nil {
			return missed, err
		}
		fmt.Fprintf(out, "| %s | %d | %.0f |", w.name, w.size, stat.MedianOf(rounds, func(r round) float64 { return r["forage"] }))
		for _, rival := range rivals {
			fmt.Fprintf(out, " %.2fx |", stat.MedianOf(rounds, func(r round) float64 { return r.speedUp(rival) }))
		}
		var verdicts []string
		for _, t := range w.targets {
			verdict := "met"
			if stat.MedianOf(rounds, func(r round) float64 { return r.speedUp(t.over...) }) < t.speedUp {
				verdict = "MISSED"
				missed++
			}
			verdicts = append(verdicts, fmt.Sprintf("%.2gx %s: %s", t.speedUp, strings.Join(t.over, " and "), verdict))
		}
		fmt.Fprintf(out, " %s |\n", strings.Join(verdicts, "; "))
	}
	return missed, nil
}

// Bench measures forage against ants, x/sync's errgroup and other peers.
//
//	go -C bench run .                                 # an overview, within a minute
//	go -C bench run . -task 10us -limit 8 -callers 4  # a shape of your own
//	go -C bench run . -list                           # every row, and what it measures
//	go -C bench run . -suites bounded,everyday
//	go -C bench run . -rows 'loop-p2-l2-*-c1,json' -columns Submit -rounds 3
//	go -C bench run . -workloads tiny-1,narrow -contenders forage,ants -procs 1,8
//	go -C bench run . -against HEAD~1 -rows tiny-1    # the working tree's figures over that commit's
//	go -C bench run . -ablate -mechanisms sharing     # what a mechanism is worth
//	go -C bench run . -docs ..                        # rewrite the figures in the docs
//
// The sides of a row take turns, once in each round. A figure is the median over the rounds, and a ratio is
// the median of the rounds' ratios. Its range is where that median lies with a confidence of about 95%, or
// with fewer than nine rounds the least and the greatest. A task that is lost or runs twice ends the run.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"strings"
)

func main() {
	serveJob()
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, stdout, stderr io.Writer) (err error) {
	c, err := parse(args, stderr)
	switch {
	case err != nil:
		return err
	case c.listing:
		c.list(stdout)
		if !c.choosesRows() {
			fmt.Fprintln(stdout, "-ablate -mechanisms", strings.Join(names(mechanisms), ","))
		}
		return nil
	case c.has("docs"):
		return c.regenerate(stdout)
	case c.ablating:
		return withScratch(stdout, c.ablate)
	case c.has("against"):
		return withScratch(stdout, c.compareWithRevision)
	case c.wantsOverview():
		return c.overview(stdout)
	case c.cpuProfile != "":
		stop, failed := startProfile(c.cpuProfile)
		if failed != nil {
			return failed
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	for _, c.procs = range c.procsList {
		if _, err := c.print(stdout); err != nil {
			return err
		}
	}
	return nil
}

func withScratch(out io.Writer, f func(out io.Writer, scratch string) error) error {
	scratch, err := os.MkdirTemp("", "forage-bench")
	if err != nil {
		return err
	}
	return errors.Join(f(out, scratch), os.RemoveAll(scratch))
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

package main

import (
	"fmt"
	"io"

	"github.com/forage/forage/bench/internal/turns"
)

// compare gives each job to two builds of this program by turns, so that drift in the
// machine's speed falls on both alike. The rounds of one run count as one sample.
func compare(t table, jobs []job, runs int, label string, builds [2]runner) error {
	for _, j := range jobs {
		sums := [2]samples{{}, {}}
		for i := range turns.Order(runs, len(builds)) {
			s, err := builds[i].measure(j, 1)
			if err != nil {
				return fmt.Errorf("the %s build: %w", [2]string{"first", "second"}[i], err)
			}
			for name, rounds := range s {
				sums[i][name] = append(sums[i][name], sumUp(rounds))
			}
		}
		for _, name := range j.Sides {
			t.compare([3]string{j.Name, name, label}, sums[0][name], sums[1][name])
		}
	}
	return nil
}

// compareWithRevision prints the working tree's figures over those of c.against.
func (c *command) compareWithRevision(out io.Writer, scratch string) error {
	old, err := buildAt(c.against, scratch)
	if err != nil {
		return fmt.Errorf("building %q: %w", c.against, err)
	}
	for _, c.procs = range c.procsList {
		fmt.Fprintf(out, "%s, GOMAXPROCS=%d, %d runs; the old build is %q\n", c.host(), c.procs, c.runs, c.against)
		t := comparisons(out, c.jobs(), "row", "call", "", "old", "new", "new/old (range)")
		if err := compare(t, c.jobs(), c.runs, "", [2]runner{old.do, c.do}); err != nil {
			return err
		}
	}
	return nil
}

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// library is the root module, as seen from where this program is run.
const library = ".."

// overlay writes m's file with m switched off under scratch, and returns the flag
// that makes the go command use it.
func (m mechanism) overlay(scratch string) (flag string, err error) {
	original, err := filepath.Abs(filepath.Join(library, m.file))
	if err != nil {
		return "", err
	}
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), m.on); n != 1 {
		return "", fmt.Errorf("cannot switch off %s: %s has %q %d times, not once", m, m.file, m.on, n)
	}
	edited, list := filepath.Join(scratch, filepath.Base(original)), filepath.Join(scratch, "overlay.json")
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: edited}})
	return "-overlay=" + list, errors.Join(err,
		os.WriteFile(edited, []byte(strings.Replace(string(source), m.on, m.off, 1)), 0o600),
		os.WriteFile(list, replacements, 0o600))
}

// onOneP follows the name of a row that is to be run at GOMAXPROCS=1.
const onOneP = " on one P"

// job measures the column that m names, or else the first of its row.
func (m mechanism) job(p plan) job {
	name, alone := strings.CutSuffix(m.row, onOneP)
	name, column, _ := strings.Cut(name, " through ")
	r := named(rows, name)
	j := p.job(r, named(r.duels, cmp.Or(column, r.duels[0].column)).column)
	if alone {
		j.Procs = 1
	}
	return j
}

// ablate prints what each of the chosen mechanisms is worth, on its own row unless others are chosen.
func (c *command) ablate(out io.Writer, scratch string) error {
	jobs := make([][]job, len(c.mechanisms))
	for i, name := range c.mechanisms {
		if jobs[i] = c.jobs(); !c.choosesRows() {
			jobs[i] = []job{named(mechanisms, name).job(c.plan)}
		}
	}
	fmt.Fprintf(out, "%s, %d runs; above 1 the mechanism pays\n", c.host(), c.runs)
	heading := fmt.Sprintf("%-20s", "mechanism") // with room for any name
	t := comparisons(out, slices.Concat(jobs...), "row", "call", heading, "with", "without", "without/with (range)")
	for i, name := range c.mechanisms {
		flag, err := named(mechanisms, name).overlay(scratch)
		if err != nil {
			return err
		}
		without, err := build(".", scratch, flag)
		if err == nil {
			err = compare(t, jobs[i], c.runs, name, [2]runner{c.do, without.do})
		}
		if err != nil {
			return fmt.Errorf("switching off %s: %w", name, err)
		}
	}
	return nil
}

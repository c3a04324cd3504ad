package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage/forage/bench/internal/report"
	"github.com/forage/forage/bench/internal/stat"
)

// library is the root package, as seen from where this program is run.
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
	edited, list := filepath.Join(scratch, m.file), filepath.Join(scratch, "overlay.json")
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: edited}})
	return "-overlay=" + list, errors.Join(err,
		os.WriteFile(edited, []byte(strings.Replace(string(source), m.on, m.off, 1)), 0o600),
		os.WriteFile(list, replacements, 0o600))
}

// onOneP follows the name of a row that is to be run at GOMAXPROCS=1.
const onOneP = " on one P"

// only returns p cut down to forage's figure on one row.
func (p plan) only(row string) plan {
	row, alone := strings.CutSuffix(row, onOneP)
	if alone {
		p.procs = 1
	}
	p.suites, p.contenders, p.rows, p.columns = comparableSuites, []string{"forage"}, []string{row}, []string{"Submit"}
	if row == latencySuite {
		p.suites = []string{latencySuite}
	}
	p.workloads = among(append(names(workloads), bystander), p.rows)
	return p
}

// measure times m's row in this program, and in a build of it without m.
func (m mechanism) measure(p plan, scratch string, progress io.Writer) (c change, err error) {
	flag, err := m.overlay(scratch)
	if err != nil {
		return c, err
	}
	without, err := build(".", scratch, flag)
	if err != nil {
		return c, fmt.Errorf("building without %s: %w", m, err)
	}
	changes, err := compare(p.only(m.row), p.do, without.do, progress)
	if slices.Contains(names(features), m.row) {
		subject := named(features, m.row).subject.name
		changes = slices.DeleteFunc(changes, func(c change) bool { return c.column != subject })
	}
	if err != nil {
		return c, err
	}
	return changes[0], nil
}

// ablate prints what each of the chosen mechanisms is worth.
func (c *command) ablate(stdout, progress io.Writer) (err error) {
	scratch, err := os.MkdirTemp("", "forage-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	t := report.Table{Labels: 2,
		Title:  fmt.Sprintf("Time without the mechanism over time with it, in %d pairs of runs", c.runs),
		Header: []string{"mechanism", "row", "median", "range"},
	}
	for _, name := range c.mechanisms {
		m := named(mechanisms, name)
		change, err := m.measure(c.plan, scratch, progress)
		if err != nil {
			return err
		}
		ratios := change.ratios(wallTime)
		t.Rows = append(t.Rows, []string{m.name, m.row, report.Times(stat.Median(ratios)), report.Range(ratios)})
	}
	_, err = fmt.Fprintf(stdout, "%s\nMeasured on %s.\n", t.Markdown(), c.host())
	return err
}

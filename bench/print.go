package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/forage/forage"
	"github.com/forage/forage/bench/internal/format"
)

// host says where the figures were taken.
func (p plan) host() string {
	line := fmt.Sprintf("%s, %d CPUs, %s/%s, %s, fast path %s",
		cmp.Or(strings.TrimSpace(cpuid.CPU.BrandName), "unknown CPU"), runtime.NumCPU(),
		runtime.GOOS, runtime.GOARCH, runtime.Version(), forage.FastPath())
	if p.scale != 1 {
		line += fmt.Sprintf(", at scale %v", p.scale)
	}
	return line
}

// A table prints each line as soon as it is known, so its widths are fixed beforehand.
// A negative width aligns to the left.
type table struct {
	out    io.Writer
	widths []int
}

func (t table) line(cells ...string) {
	line := ""
	for i, cell := range cells {
		line += fmt.Sprintf("%*s  ", t.widths[min(i, len(t.widths)-1)], cell)
	}
	fmt.Fprintln(t.out, strings.TrimRight(line, " "))
}

// comparisons starts a table that has room for the jobs' names. Its header names three labels,
// the two sides, and the ratio of the second side to the first.
func comparisons(out io.Writer, jobs []job, header ...string) table {
	name, side := len(header[0]), len(header[1])
	for _, j := range jobs {
		name = max(name, len(j.Name))
		for _, s := range j.Sides {
			side = max(side, len(s))
		}
	}
	t := table{out, []int{-name, -side, -max(side, len(header[2])), 9, 9, -23, 0}}
	t.line(append(header, "figure; others")...)
	return t
}

// compare prints a line of comparisons. If only one side was measured, second is nil.
func (t table) compare(labels [3]string, first, second []score) {
	a, b, quotient := sumUp(first), score(nil), ""
	if second != nil {
		b, quotient = sumUp(second), ratioOf(second, first, 0).String()
	}
	notes, theirs := []string{a[0].Name}, ""
	for i, f := range a[1:] {
		note := f.Name + " " + f.String()
		if b != nil {
			note += " / " + b[i+1].String()
		}
		notes = append(notes, note)
	}
	if b != nil {
		theirs = b[0].String()
	}
	t.line(labels[0], labels[1], labels[2], a[0].String(), theirs, quotient, strings.Join(notes, "; "))
}

// A cell is a row's name and a column's.
type cell [2]string

// print carries the plan out, and returns each cell's ratio to its first original.
func (p plan) print(out io.Writer) (map[cell]float64, error) {
	fmt.Fprintf(out, "%s, GOMAXPROCS=%d unless a row has its own\n", p.host(), p.procs)
	if p.shape != nil {
		fmt.Fprintln(out, p.shape)
	}
	ratios, jobs := make(map[cell]float64), p.jobs()
	t := comparisons(out, jobs, "row", "call", "against", "forage", "theirs", "theirs/forage (range)")
	for _, j := range jobs {
		s, err := p.do.measure(j, p.runs)
		if err != nil {
			return nil, err
		}
		var shown []string
		for _, d := range j.row().duels {
			ours, theirs := s[d.column], s[d.original]
			if ours != nil && theirs != nil {
				t.compare([3]string{j.Name, d.column, d.original}, ours, theirs)
				shown = append(shown, d.column, d.original)
				c := cell{j.Name, d.column}
				ratios[c] = cmp.Or(ratios[c], ratioOf(theirs, ours, 0).median)
			}
		}
		for _, name := range j.Sides {
			if !slices.Contains(shown, name) {
				t.compare([3]string{j.Name, name}, s[name], nil)
			}
		}
	}
	if !slices.ContainsFunc(p.rows, func(r row) bool { return r.suite != everydaySuite }) {
		fmt.Fprintln(out, everydayTitle(ratios))
	}
	return ratios, nil
}

func everydayTitle(ratios map[cell]float64) string {
	logs := 0.0
	for _, r := range ratios {
		logs += math.Log(r)
	}
	mean := math.Exp(logs / float64(len(ratios)))
	return fmt.Sprintf("Everyday programs, whose %d speed-ups have a geometric mean of %s", len(ratios), format.Times(mean))
}

// list prints the plan's rows, under a heading for each suite.
func (p plan) list(out io.Writer) {
	t, suite := table{out, []int{-26, 0}}, ""
	for _, r := range p.rows {
		if r.suite != suite {
			suite = r.suite
			var columns []string
			for _, other := range p.rows {
				if other.suite == suite {
					columns = union(columns, names(other.duels)...)
				}
			}
			option := "-columns"
			if r.hasContenders() {
				option, columns = "-contenders", names(contenders)
			}
			fmt.Fprintf(out, "-suites %s %s %s\n", suite, option, strings.Join(columns, ","))
		}
		t.line("  "+r.name, r.about)
	}
}

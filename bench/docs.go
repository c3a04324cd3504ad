package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/forage/forage/bench/internal/report"
)

// otherProcs are the further values of GOMAXPROCS at which the docs compare forage with ants.
var otherProcs = []int{1, 8, 64}

// figures are everything that the docs report.
type figures struct {
	*results
	byProcs []*results // one for each of otherProcs
}

// regenerate measures everything, and rewrites the marked blocks and the charts
// of the repository at root.
func regenerate(root string, p plan, stdout, progress io.Writer) error {
	// A missing marker should show now, not after minutes of measuring.
	if _, err := (figures{results: &results{plan: p}}).pages(root); err != nil {
		return err
	}
	fmt.Fprintln(stdout, p.machine())
	f, err := measureFigures(p, progress)
	if err != nil {
		return err
	}
	f.print(stdout)
	fmt.Fprint(stdout, f.procsTable().Text())

	files, err := f.pages(root)
	if err != nil {
		return err
	}
	for name, chart := range f.charts() {
		if files[filepath.Join(root, "docs", name)], err = chart.SVG(); err != nil {
			return fmt.Errorf("drawing %s: %w", name, err)
		}
	}
	for path, content := range files {
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
		fmt.Fprintln(progress, "wrote", path)
	}
	return nil
}

func measureFigures(p plan, progress io.Writer) (f figures, err error) {
	p.suites, p.memoryRuns = []string{speedSuite, memorySuite, latencySuite, featuresSuite}, min(p.rounds, 3)
	if f.results, err = p.measure(progress); err != nil {
		return f, err
	}
	p.suites, p.workloads, p.contenders = []string{speedSuite}, p.timedWorkloads(), []string{"forage", "ants"}
	for _, p.procs = range otherProcs {
		fmt.Fprintf(progress, "GOMAXPROCS=%d\n", p.procs)
		r, err := p.measure(progress)
		if err != nil {
			return f, err
		}
		f.byProcs = append(f.byProcs, r)
	}
	return f, nil
}

// pages returns the text of each page, by path, with f in its marked blocks.
func (f figures) pages(root string) (map[string]string, error) {
	machine := "Measured on " + f.machine() + ".\n"
	performance := []report.Block{{Name: "machine", Text: machine}}
	for _, t := range append(f.tables(), f.procsTable()) {
		performance = append(performance, report.Block{Name: t.Name, Text: t.Markdown()})
	}
	pages := make(map[string]string)
	for path, blocks := range map[string][]report.Block{
		filepath.Join(root, "README.md"):              {{Name: "headline", Text: f.headlineTable().Markdown() + "\n" + machine}},
		filepath.Join(root, "docs", "performance.md"): performance,
	} {
		page, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if pages[path], err = report.Splice(string(page), blocks); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return pages, nil
}

func (f figures) headlineTable() report.Table {
	t := report.Table{Title: "Time, ns a task", Labels: 2, Header: []string{"workload", "tasks", "forage", "ants", "errgroup", "go", "over ants"}}
	for _, w := range workloads {
		row, costs := []string{w.name, w.about}, f.costs[w.name]
		for _, c := range t.Header[2:6] {
			row = append(row, report.Number(costs[c].Nanos))
		}
		t.Rows = append(t.Rows, append(row, speedUpCell(costs, "forage", "ants")))
	}
	return t
}

func (f figures) procsTable() report.Table {
	t := report.Table{Name: "procs", Title: "Speed-up of forage over ants by GOMAXPROCS", Labels: 1, Header: []string{"workload"}}
	for _, r := range f.byProcs {
		t.Header = append(t.Header, strconv.Itoa(r.procs))
	}
	for _, w := range f.timedWorkloads() {
		row := []string{w}
		for _, r := range f.byProcs {
			row = append(row, speedUpCell(r.costs[w], "forage", "ants"))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// charts returns each chart by the name of its file.
func (f figures) charts() map[string]report.Chart {
	rows := f.timedWorkloads()
	speedUps := report.Bars{Title: "forage against ants", Axis: "times as fast as ants", Rows: rows}
	for _, w := range rows {
		ratio, _ := speedUp(f.costs[w], "forage", "ants")
		speedUps.Values = append(speedUps.Values, ratio)
	}
	peers := report.Dots{Title: "Time a task", Axis: "ns (further left is faster)", Rows: rows}
	for _, c := range []string{"forage", "ants", "forage-backlog", "errgroup", "pond", "gopool", "channel", "go"} {
		series := report.Series{Name: c}
		for _, w := range rows {
			series.Values = append(series.Values, f.costs[w][c].Nanos)
		}
		peers.Series = append(peers.Series, series)
	}
	return map[string]report.Chart{"speedup.svg": speedUps, "peers.svg": peers, "latency.svg": f.latencyChart()}
}

func (f figures) latencyChart() report.Dots {
	chart := report.Dots{Title: "From Submit to the task's start", Axis: "µs (further left is sooner)"}
	for _, kind := range latencyKinds {
		chart.Series = append(chart.Series, report.Series{Name: string(kind)})
	}
	for _, p := range f.loads {
		for i, percentile := range []string{"p50", "p99", "p99.9"} {
			chart.Rows = append(chart.Rows, fmt.Sprintf("generator %s, %.0f%% load, %s", p.generator(), 100*p.Load, percentile))
			for k, kind := range latencyKinds {
				delay := float64(p.Responses[kind].SinceSubmit[i]) / float64(time.Microsecond)
				chart.Series[k].Values = append(chart.Series[k].Values, delay)
			}
		}
	}
	return chart
}

package main

import (
	"fmt"
	"strings"

	"github.com/forage/forage/bench/internal/report"
	"github.com/forage/forage/bench/internal/stat"
)

// The docs fold the terminal's many tables into a few. Each sets forage against
// the best of its peers, so that no row that it loses is hidden.

// overAnts returns the speed-up on a workload in each run.
func (f figures) overAnts(workload string) (ratios []float64) {
	for _, r := range append([]*results{f.results}, f.repeats...) {
		ratio, _ := speedUp(r.costs[workload], "forage", "ants")
		ratios = append(ratios, ratio)
	}
	return ratios
}

func (f figures) headlineTable() report.Table {
	t := report.Table{Name: "headline", Labels: 2,
		Title:  fmt.Sprintf("Time in one run, ns a task, and the range of the speed-up over %d separate runs", f.runs),
		Header: []string{"workload", "tasks", "forage", "ants", "x/sync errgroup", "go", "over ants"},
	}
	for _, w := range workloads {
		row := []string{w.name, w.about}
		for _, c := range []string{"forage", "ants", "errgroup", "go"} {
			row = append(row, report.Number(f.costs[w.name][c].Nanos))
		}
		t.Rows = append(t.Rows, append(row, report.Range(f.overAnts(w.name))))
	}
	return t
}

func (f figures) peersTable() report.Table {
	t := report.Table{Name: "ratios", Title: "Speed-up of forage; below 1 it is slower", Labels: 1, Header: []string{
		"workload", "over the best peer", "with backlog, over the best that queues", "over ants, in CPU time",
	}}
	for _, r := range f.byProcs {
		t.Header = append(t.Header, fmt.Sprintf("over ants, GOMAXPROCS=%d", r.procs))
	}
	for _, w := range f.timedWorkloads() {
		costs := f.costs[w]
		row := []string{w, speedUpCell(costs, "forage", peers...), speedUpCell(costs, "forage-backlog", queueingPeers...),
			report.Times(costs["ants"].CPUNanos / costs["forage"].CPUNanos)}
		for _, r := range f.byProcs {
			row = append(row, speedUpCell(r.costs[w], "forage", "ants"))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (f figures) memoryTable() report.Table {
	t := report.Table{Name: "memory", Title: "Peak heap and stacks in KiB, and peak goroutines with the submitters", Labels: 1,
		Header: []string{"workload", "forage", "ants", "the leanest peer", "goroutines, forage", "goroutines, ants"},
	}
	for _, w := range f.timedWorkloads() {
		of, leanest := f.footprints[w], peers[0]
		for _, peer := range peers {
			if of[peer].Bytes < of[leanest].Bytes {
				leanest = peer
			}
		}
		kib := func(c string) string { return report.Whole(of[c].Bytes / 1024) }
		t.Rows = append(t.Rows, []string{w, kib("forage"), kib("ants"), leanest + " " + kib(leanest),
			report.Whole(of["forage"].Goroutines), report.Whole(of["ants"].Goroutines)})
	}
	return t
}

func (f figures) arrivalsTable() report.Table {
	t := report.Table{Name: "latency", Labels: 2,
		Title: "From Submit to the task's start in µs, under Poisson arrivals at a share of ants' peak rate, " +
			"and tasks refused when the pool does not block; forage / ants",
		Header: []string{"generator", "load", "p50", "p99", "p99.9", "due p99", "refused", "refused, in bursts"},
	}
	for _, p := range f.loads {
		cells := make([][]string, len(t.Header)-t.Labels)
		for _, kind := range latencyKinds {
			r := p.Responses[kind]
			for i, text := range []string{micros(r.SinceSubmit[0]), micros(r.SinceSubmit[1]), micros(r.SinceSubmit[2]),
				micros(r.SinceDue[1]), percent(r.Refused), percent(r.RefusedInBurst)} {
				cells[i] = append(cells[i], text)
			}
		}
		row := p.labels()
		for _, pair := range cells {
			row = append(row, strings.Join(pair, " / "))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// charts returns each chart that f changes, by the name of its file.
func (f figures) charts() map[string]report.Chart {
	if len(f.costs) == 0 {
		return nil
	}
	rows := f.timedWorkloads()
	speedUps := report.Bars{Title: "forage against ants", Axis: "times as fast as ants, the median of the runs", Rows: rows}
	for _, w := range rows {
		speedUps.Values = append(speedUps.Values, stat.Median(f.overAnts(w)))
	}
	times := report.Dots{Title: "Time a task", Axis: "ns (further left is faster)", Rows: rows}
	for _, c := range []string{"forage", "ants", "forage-backlog", "errgroup", "pond", "gopool", "channel", "go"} {
		times.Series = append(times.Series, report.Series{Name: c, Values: stat.Of(rows, func(w string) float64 { return f.costs[w][c].Nanos })})
	}
	return map[string]report.Chart{"speedup.svg": speedUps, "peers.svg": times}
}

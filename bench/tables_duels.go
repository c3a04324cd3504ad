package main

import (
	"fmt"
	"strconv"

	"github.com/forage/forage/bench/internal/report"
)

// ordinaryTable lays the ordinary suite out with a column a call.
func (r *results) ordinaryTable(title string, cell func(verdict) string) report.Table {
	t := report.Table{Name: ordinarySuite, Title: title, Labels: 2, Header: append([]string{"GOMAXPROCS", "tasks"}, names(calls)...)}
	rounds := 0
	for _, b := range bouts[ordinarySuite] {
		if len(r.verdicts[b.name]) == 0 {
			continue
		}
		row := []string{strconv.Itoa(b.procs), b.about}
		for _, c := range calls {
			text := ""
			if v, ok := r.verdicts[b.name][c.column]; ok {
				text, rounds = cell(v), v.Rounds
			}
			row = append(row, text)
		}
		t.Rows = append(t.Rows, row)
	}
	t.Title += fmt.Sprintf(", medians of %d rounds", rounds)
	return t.Trimmed()
}

func (r *results) ordinaryRatios() report.Table {
	return r.ordinaryTable("The original's time over forage's (below 1 forage is slower)",
		func(v verdict) string { return fmt.Sprintf("%.2f", v.ratio()) })
}

func (r *results) ordinaryTimes() report.Table {
	return r.ordinaryTable("Time to finish in µs, the original's / forage's",
		func(v verdict) string {
			return report.Whole(v.Theirs.Nanos/1e3) + " / " + report.Whole(v.Ours.Nanos/1e3)
		})
}

// duelTable lays a suite out with a row a duel.
func (r *results) duelTable(suite, title string, procs int) report.Table {
	t := report.Table{Name: suite, Labels: 5,
		Title:  fmt.Sprintf("%s, at GOMAXPROCS=%d; below 1 forage is slower", title, procs),
		Header: []string{"row", "work", "call", "against", "time", "forage", "theirs", "speed-up", "rounds", "forage / theirs"},
	}
	for _, b := range bouts[suite] {
		about := b.about
		for _, d := range b.duels {
			v, ok := r.verdicts[b.name][d.column]
			if !ok {
				continue
			}
			counts := ""
			if b.count != "" {
				counts = fmt.Sprintf("%s %s / %s", b.count, report.Whole(v.Ours.Count), report.Whole(v.Theirs.Count))
			}
			t.Rows = append(t.Rows, []string{b.name, about, d.column, d.original, b.figure,
				report.Time(v.Ours.Nanos), report.Time(v.Theirs.Nanos), report.Times(v.ratio()), strconv.Itoa(v.Rounds), counts})
			about = ""
		}
	}
	return t.Trimmed()
}

func (r *results) serviceTable() report.Table {
	return r.duelTable(serviceSuite, "In a service", r.procs)
}

func (r *results) scansTable() report.Table {
	return r.duelTable(scansSuite, "On a pool that every P has used", scanProcs)
}

package main

import (
	"fmt"

	"github.com/forage/forage/bench/internal/format"
)

// A grid holds a result for each contender and load.
type grid struct {
	loads   []load
	results [][]result // by contender, then by load
}

func measure(loads []load, run func(contender, load) result) grid {
	g := grid{loads, make([][]result, len(contenders))}
	for i, c := range contenders {
		for _, l := range loads {
			g.results[i] = append(g.results[i], run(c, l))
		}
	}
	return g
}

func (g grid) table(setting string) format.Table {
	t := format.Table{Name: "goodput", Labels: 1, Header: []string{"offered load"},
		Title: "Answered in time as a share of capacity (for bursts, of the requests), and those answers' median latency in ms; " + setting}
	for _, l := range g.loads {
		t.Header = append(t.Header, l.String())
	}
	for i, c := range contenders {
		row := []string{c.name}
		for _, r := range g.results[i] {
			cell := "0%"
			if r.goodput > 0 {
				cell = fmt.Sprintf("%.1f%% (%.0f)", r.goodput, r.median.Seconds()*1000)
			}
			row = append(row, cell)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (s scene) String() string {
	return fmt.Sprintf("%d slots, tasks of %v to %v, a deadline of %v, for %v", s.size, meanWork/2, meanWork*3/2, deadline, s.length)
}

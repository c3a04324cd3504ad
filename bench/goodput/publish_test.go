package main

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage/bench/internal/format"
	"github.com/forage/forage/bench/internal/report"
)

var docs = flag.String("docs", "", "directory of performance.md and goodput.svg, for TestPublish to rewrite")

// TestPublish is the run in simulated time.
func TestPublish(t *testing.T) {
	if *docs == "" {
		t.Skip("needs -docs")
	}
	s := scene{size: 16, length: 10 * time.Second}
	g := measure([]load{0.8, 0.9, 1.2, 2, 10, clumps, bursts}, func(c contender, l load) result { return s.simulate(t, c, l) })
	table := g.table(s.String() + " of simulated time")
	t.Log("\n" + table.Text())
	publish(t, *docs, table, g.chart(10, 1.2, 0.8))
}

func (s scene) simulate(t *testing.T, c contender, l load) (r result) {
	synctest.Test(t, func(*testing.T) {
		do, release := c.open(s.size)
		defer release()
		r = s.offer(l, func(ctx context.Context, work time.Duration) error {
			return do(ctx, func() { time.Sleep(work) })
		})
	})
	return r
}

// chart has a row a contender, since as series those that agree would hide each other.
func (g grid) chart(loads ...load) report.Chart {
	chart := report.Dots{Title: "Goodput against offered load", Axis: "requests answered in time, % of capacity (log scale)"}
	for _, c := range contenders {
		chart.Rows = append(chart.Rows, c.name)
	}
	for _, l := range loads {
		series := report.Series{Name: "offered " + l.String()}
		for _, row := range g.results {
			series.Values = append(series.Values, row[slices.Index(g.loads, l)].goodput)
		}
		chart.Series = append(chart.Series, series)
	}
	return chart
}

func publish(t *testing.T, dir string, table format.Table, chart report.Chart) {
	path := filepath.Join(dir, "performance.md")
	old, err := os.ReadFile(path)
	require.NoError(t, err)
	page, err := format.Splice(string(old), []format.Block{{Name: table.Name, Text: table.Markdown()}})
	require.NoError(t, err)
	svg, err := chart.SVG()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(page), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "goodput.svg"), []byte(svg), 0o644))
}

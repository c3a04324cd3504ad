package main

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage/bench/internal/format"
	"github.com/forage/forage/bench/internal/report"
	"github.com/forage/forage/internal/adaptive/backends"
)

var (
	docs      = flag.String("docs", "", "directory of performance.md and adaptive.svg, to be rewritten")
	seeds     = flag.Uint64("seeds", 3, "how many settings TestPublishTable draws besides the example, up to 100")
	firstSeed = flag.Uint64("first-seed", 9000, "the seed of the first; the controller was tuned on seeds below 1000")
)

var descriptions = map[string]string{
	"slows":       "Slows down",
	"slows-deaf":  "Slows down, and ignores cancellation",
	"loses-slots": "Loses and regains slots",
	"overloaded":  "Is overloaded from the start",
	"thrashes":    "Thrashes",
	"uneven":      "Has uneven work",
	"farther":     "Is only farther away",
	"bursts":      "Gets bursts",
}

// TestPublishTable takes a few minutes of one CPU.
func TestPublishTable(t *testing.T) {
	if *docs == "" {
		t.Skip("needs -docs")
	}
	require.LessOrEqual(t, *seeds, uint64(100), "-seeds")
	path := filepath.Join(*docs, "performance.md")
	require.FileExists(t, path)

	settings := []backends.Setting{example}
	for i := range *seeds {
		settings = append(settings, backends.Draw(*firstSeed+i))
	}
	table := measure(t, contenders, settings)
	t.Log("\n" + table.Text())

	old, err := os.ReadFile(path)
	require.NoError(t, err)
	page, err := format.Splice(string(old), []format.Block{{Name: table.Name, Text: table.Markdown()}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(page), 0o644))
}

func TestPublishChart(t *testing.T) {
	if *docs == "" {
		t.Skip("needs -docs")
	}
	svg, err := chart(t, adaptive, fixed(backends.Ceiling), failsafeDefault, failsafeTuned, vegasTuned).SVG()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(*docs, "adaptive.svg"), []byte(svg), 0o644))
}

// measure returns a row for each backend, and logs the result of each setting.
func measure(t *testing.T, contenders []contender, settings []backends.Setting) format.Table {
	table := format.Table{Name: "adaptive", Labels: 1, Header: []string{"backend"}, Title: fmt.Sprintf(
		"Answered in time as a share of what was possible, and the median latency in service times; each is from the worst phase, "+
			"averaged over %d settings, in simulated time with a ceiling of %d. "+
			"Vegas and Gradient2 are from go-concurrency-limits", len(settings), backends.Ceiling)}
	for _, c := range contenders {
		table.Header = append(table.Header, c.name)
	}
	least := slices.Repeat([]float64{1}, len(contenders))
	for kind, b := range backends.All(example) {
		row := []string{descriptions[b.Name]}
		for i, c := range contenders {
			var results []backends.Result
			for seed, s := range settings {
				b := backends.All(s)[kind]
				r := simulate(t, c, b, uint64(seed)).Worst()
				t.Logf("%v, %s: share %.3f, latency %.2f", b, c.name, r.Share, r.Latency)
				results, least[i] = append(results, r), min(least[i], r.Share)
			}
			row = append(row, cell(results))
		}
		table.Rows = append(table.Rows, row)
	}
	table.Rows = append(table.Rows, append([]string{"Least share in any run"}, percentages(least)...))
	return table
}

func percentages(shares []float64) (cells []string) {
	for _, share := range shares {
		cells = append(cells, fmt.Sprintf("%.0f%%", 100*share))
	}
	return cells
}

// cell gives no latency if some phase had no answer in time.
func cell(results []backends.Result) string {
	var mean backends.Result
	for _, r := range results {
		mean.Share += r.Share / float64(len(results))
		mean.Latency += r.Latency / float64(len(results))
	}
	if math.IsInf(mean.Latency, 1) {
		return fmt.Sprintf("%.0f%%", 100*mean.Share)
	}
	return fmt.Sprintf("%.0f%% (%.1f)", 100*mean.Share, mean.Latency)
}

// chart follows the backend that slows down.
func chart(t *testing.T, contenders ...contender) report.Lines {
	const step = 2 // seconds in a point, which smooths the arrivals
	b := backends.All(example)[0]
	lines := report.Lines{
		Title: fmt.Sprintf("A backend of %d slots slows from %v to %v, then recovers", example.Slots, b.Phases[0].Service, b.Phases[1].Service),
		XAxis: "seconds of simulated time", YAxis: "answered in time, a second",
		Bound: report.Series{Name: "capacity"},
	}
	for _, c := range contenders {
		series := report.Series{Name: c.name}
		for seconds := range slices.Chunk(simulate(t, c, b, 0).BySecond, step) {
			sum := 0.0
			for _, n := range seconds {
				sum += n
			}
			series.Values = append(series.Values, sum/step)
		}
		lines.Series = append(lines.Series, series)
	}
	for i := range lines.Series[0].Values {
		middle := time.Duration(i*step)*time.Second + step*time.Second/2
		p := b.At(middle)
		lines.X = append(lines.X, middle.Seconds())
		lines.Bound.Values = append(lines.Bound.Values, float64(p.Slots)/p.Service.Seconds())
	}
	return lines
}

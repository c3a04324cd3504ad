package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forage/forage/bench/internal/format"
	"github.com/forage/forage/bench/internal/stat"
)

// A score is the figures of one turn. Sides are compared by the first, of which less is better.
// Every score of a row has the same figures in the same order.
type score []figure

// A figure is one measurement.
type figure struct {
	Name  string
	Value float64
	Unit  unit
	Worst bool // the rounds are summed up by their greatest value, and not by the median
}

type unit int

const (
	inNanos unit = iota
	inBytes
	inPercent
	inOnes
)

func nanos[V stat.Number](name string, v V) figure { return figure{name, float64(v), inNanos, false} }
func memory(name string, v float64) figure         { return figure{name, v, inBytes, false} }
func count(name string, v float64) figure          { return figure{name, v, inOnes, false} }

func percent(name string, part, whole int) figure {
	return figure{name, 100 * float64(part) / float64(whole), inPercent, false}
}

func (f figure) atWorst() figure {
	f.Worst = true
	return f
}

// toFinish scores the time that f takes.
func toFinish(f func()) score { return score{nanos("to finish", timed(f))} }

func (f figure) String() string {
	switch {
	case f.Unit == inNanos:
		return format.Time(f.Value)
	case f.Unit == inBytes && f.Value >= 1e5:
		return format.Number(f.Value/1e6) + " MB"
	case f.Unit == inBytes:
		return format.Whole(f.Value) + " B"
	case f.Unit == inPercent:
		return format.Number(f.Value) + "%"
	}
	return strings.TrimSuffix(format.Number(f.Value), ".0")
}

// sumUp returns one score for several rounds.
func sumUp(rounds []score) score {
	sum := slices.Clone(rounds[0])
	for i := range sum {
		values := stat.Of(rounds, func(s score) float64 { return s[i].Value })
		if sum[i].Value = stat.Median(values); sum[i].Worst {
			sum[i].Value = slices.Max(values)
		}
	}
	return sum
}

// A ratio compares two sides round by round, which cancels drift in the machine's speed.
type ratio struct {
	median, low, high float64
	rounds            int
}

// ratioOf divides the figure at an index of the dividends by that of the divisors.
func ratioOf(dividends, divisors []score, index int) ratio {
	const tiny = 1e-3 // so that two zeros, from a coarse clock, are level
	ratios := make([]float64, len(divisors))
	for round := range ratios {
		ratios[round] = max(dividends[round][index].Value, tiny) / max(divisors[round][index].Value, tiny)
	}
	low, high := stat.Interval(ratios)
	return ratio{stat.Median(ratios), low, high, len(ratios)}
}

// level reports whether the range, as it is printed, includes 1.
func (r ratio) level() bool { return r.rounds > 1 && r.low < 1.005 && r.high >= 0.995 }

func (r ratio) withRange(text string) string {
	if r.rounds == 1 {
		return text + " (1 round)"
	}
	return text + strings.ReplaceAll(fmt.Sprintf(" (%s–%s)", format.Times(r.low), format.Times(r.high)), "×", "")
}

// brief leaves out the median of a ratio that is level.
func (r ratio) brief() string {
	if r.level() {
		return r.withRange("level")
	}
	return r.String()
}

func (r ratio) String() string {
	text := r.withRange(format.Times(r.median))
	if r.level() {
		text += " level"
	}
	return text
}

package main

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func execute(t *testing.T, m meter, args ...string) (string, error) {
	var o options
	var out strings.Builder
	f := flag.NewFlagSet("search", flag.ContinueOnError)
	o.define(f)
	require.NoError(t, f.Parse(args))
	err := o.execute(f, &out, m)
	return out.String(), err
}

func output(t *testing.T, m meter, args ...string) string {
	out, err := execute(t, m, args...)
	require.NoError(t, err)
	return out
}

// slowed returns a meter on which forage is level with the original, except where slow says so.
func slowed(by [2]float64, slow func(w workload, d time.Duration) bool) meter {
	return func(w workload, s side, d time.Duration) (result, error) {
		if s == forageSide && slow(w, d) {
			return result{speed: 1000 * by[bySpeed], tail: time.Duration(1e6 / by[byTail])}, nil
		}
		return result{speed: 1000, tail: 1e6}, nil
	}
}

func always(workload, time.Duration) bool { return true }

var halfSpeedAt7 = slowed([2]float64{0.5, 1}, func(w workload, _ time.Duration) bool { return w.seed == 7 })

func TestSlowedContenderIsReportedAndReplayed(t *testing.T) {
	out := output(t, halfSpeedAt7, "-seeds", "20")
	line, _, _ := strings.Cut(out, "\n")
	assert.Equal(t, "speed 0.50  tail 1.00  memory 1.00  cpu 1.00  wait 1.00  refusals 1.00  loses in speed: "+
		draw(7).String()+"  |  go -C bench run ./search -seed 7", line)
	assert.Contains(t, out, "Losers: 1 of 20.")
	assert.Regexp(t, `\nall +20 +1 +1 +0 +0 +0 +0 +0 +0.50 +1.00 +1.00 +1.00 +1.00\n`, out)
	assert.Regexp(t, `\n`+draw(7).call.name+` +\d+ +1 +1 `, out)

	_, args, _ := strings.Cut(line, "./search ")
	assert.Contains(t, output(t, halfSpeedAt7, strings.Fields(args)...), "loses in speed\n")
	assert.Contains(t, output(t, halfSpeedAt7, "-seed", "8"), "does not lose\n")
}

func TestControlNeverRunsForage(t *testing.T) {
	assert.Contains(t, output(t, slowed([2]float64{0.1, 1}, always), "-control"), "Losers: 0 of 500.")
}

func TestWhatLoses(t *testing.T) {
	for by, want := range map[[2]float64]bool{
		{0.79, 1}: true, {0.81, 1}: false, {1, 0.32}: true, {1, 0.34}: false,
		{0.5, 1.9}: true, {0.5, 2.1}: false, {3, 0.3}: true, {4, 0.3}: false,
	} {
		got, err := judge(slowed(by, always), draw(1))
		require.NoError(t, err)
		assert.Equal(t, want, len(got.lost) > 0, "%+v", by)
	}
}

func TestEachFigureHasItsAllowance(t *testing.T) {
	theirs := result{speed: 1, memory: 20e6, cpu: 1000, wait: 2 * time.Millisecond, refused: 0.1}
	within := result{speed: 1, memory: 39e6, cpu: 1490, wait: 12 * time.Millisecond, refused: 0.17}
	beyond := result{speed: 1, memory: 41e6, cpu: 1510, wait: 14 * time.Millisecond, refused: 0.19}
	assert.Empty(t, ratiosOf([]result{theirs}, []result{within}).losses())
	assert.Equal(t, []string{"memory", "cpu", "wait", "refusals"}, ratiosOf([]result{theirs}, []result{beyond}).losses())
	beyond.speed = 2
	assert.Equal(t, []string{"memory", "wait", "refusals"}, ratiosOf([]result{theirs}, []result{beyond}).losses())
	assert.Equal(t, []string{"wait"}, verdict{lost: []string{"speed", "wait"}}.after(ratios{1, 1, 0, 1, 0, 1}).lost)
}

func TestLosersBesideBusyNeighboursAreCountedApart(t *testing.T) {
	out := output(t, slowed([2]float64{0.5, 1}, func(w workload, _ time.Duration) bool { return w.neighbours == busyNeighbours }), "-seeds", "20")
	assert.Regexp(t, `never pause: 0 of 1\d\. With them: [1-9] of [1-9]\.`, out)
}

func TestSuspectMustLoseEveryTrial(t *testing.T) {
	w := draw(1)
	w.neighbours, w.runsAhead = noNeighbours, false
	for i, spared := range trials {
		var longest time.Duration
		got, err := judge(slowed([2]float64{0.5, 1}, func(_ workload, d time.Duration) bool {
			longest = max(longest, d)
			return d != spared.length
		}), w)
		require.NoError(t, err)
		assert.Empty(t, got.lost, "trial %d", i)
		assert.Equal(t, spared.length, longest, "a cleared suspect takes no more time")
	}
}

func TestCallsSelectsWithoutRedrawing(t *testing.T) {
	m := slowed([2]float64{0.5, 1}, always)
	want := regexp.MustCompile(`speed .*: (do|for),.*\n`).FindAllString(output(t, m, "-from", "40", "-seeds", "60"), -1)
	require.NotEmpty(t, want)
	got, _, _ := strings.Cut(output(t, m, "-from", "40", "-seeds", "60", "-calls", "for,do"), "\nLosers")
	assert.Equal(t, strings.Join(want, ""), got)
}

func TestOneSideWithProfile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cpu.out")
	out := output(t, halfSpeedAt7, "-seed", "7", "-side", "forage", "-cpuprofile", path)
	assert.Equal(t, replayRounds, strings.Count(out, " 500.0 requests/s"))
	assert.NotContains(t, out, "original")
	profile, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.NotEmpty(t, profile)
}

func TestFailedRunEndsTheSearch(t *testing.T) {
	_, err := execute(t, func(workload, side, time.Duration) (result, error) { return result{}, errors.New("lost") }, "-from", "3")
	assert.EqualError(t, err, "seed 3 ("+draw(3).String()+"), on original: lost")
}

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"17":                 "unexpected argument",
		"-seeds 0":           "-seeds is 0",
		"-seeds 100001":      "-seeds is 100001",
		"-calls do,":         `no call is named ""`,
		"-seeds 1 -calls do": "none of the 1 seeds",
		"-side forage":       "need -seed",
		"-seed 1 -from 2":    "does not go with",
		"-seed 1 -side ants": `-side is "ants"`,
		"-seed 1 -time 1h":   "-time is 1h",
	} {
		_, err := execute(t, halfSpeedAt7, strings.Fields(args)...)
		assert.ErrorContains(t, err, want, args)
	}
}

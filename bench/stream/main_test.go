package main

import (
	"io"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func small(f func(int) int, targets ...target) []workload {
	return []workload{{"small", 3, 200, 10, f, targets}}
}

func identity(i int) int { return i }

func TestReportJudgesTargets(t *testing.T) {
	var out strings.Builder
	all := small(identity, target{peers, 0}, target{peers, math.Inf(1)})
	require.EqualError(t, run([]string{"-rounds", "3", "-check"}, all, &out), "targets missed: 1")
	assert.Contains(t, out.String(), "| 0x conc and rill: met; +Infx conc and rill: MISSED |")
}

func TestWrongResultsAreAnError(t *testing.T) {
	assert.ErrorContains(t, run(nil, small(func(i int) int { return i ^ 1 }), io.Discard), "200 out of place")
}

func TestSpeedUpIsOverTheBestRival(t *testing.T) {
	assert.Equal(t, 3.0, round{"forage": 10, "conc": 50, "rill": 30}.speedUp(peers...))
}

func TestBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"-rounds 0": "-rounds must be", "-run (": "-run:", "-run none": "matches no workload", "extra": "unexpected argument",
	} {
		assert.ErrorContains(t, run(strings.Fields(args), small(identity), io.Discard), want)
	}
}

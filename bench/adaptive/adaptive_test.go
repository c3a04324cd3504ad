package main

import (
	"context"
	"math"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/adaptive/backends"
)

// small has few requests a second, so that its runs are quick.
var small = backends.Setting{Slots: 4, Service: 40 * time.Millisecond, Deadline: 300 * time.Millisecond, Slowdown: 3}

func TestEveryBackendIsDescribed(t *testing.T) {
	for _, b := range backends.All(example) {
		assert.Contains(t, descriptions, b.Name)
	}
}

func TestAdaptiveLimitKeepsGoodput(t *testing.T) {
	slows := backends.All(small)[0]
	assert.Greater(t, simulate(t, adaptive, slows, 1).Worst().Share, 0.85)
	assert.Less(t, simulate(t, fixed(backends.Ceiling), slows, 1).Worst().Share, 0.25)
}

// A peer that is wired wrongly stays at its initial limit, which serves half of this load.
func TestTunedPeersAdapt(t *testing.T) {
	b := backends.Backend{Deadline: 300 * time.Millisecond, Burst: 1, Phases: []backends.Phase{{Service: 100 * time.Millisecond, Rate: 400}}}
	atInitial := simulate(t, fixed(initialLimit), b, 1).Worst().Share
	assert.InDelta(t, 0.5, atInitial, 0.05)
	for _, c := range []contender{failsafeTuned, vegasTuned, gradient2Tuned} {
		assert.Greater(t, simulate(t, c, b, 1).Worst().Share, 0.8, c.name)
	}
}

func TestCell(t *testing.T) {
	assert.Equal(t, "75% (2.0)", cell([]backends.Result{{Share: 1, Latency: 1}, {Share: 0.5, Latency: 3}}))
	assert.Equal(t, "50%", cell([]backends.Result{{Share: 1, Latency: 1}, {Latency: math.Inf(1)}}))
}

func TestChart(t *testing.T) {
	lines := chart(t, fixed(example.Slots))
	slowed := len(lines.X) / 2
	assert.InDelta(t, 100, lines.Bound.Values[slowed], 1e-9)
	assert.InEpsilon(t, 100, lines.Series[0].Values[slowed], 0.1)
	svg, err := lines.SVG()
	require.NoError(t, err)
	assert.Contains(t, svg, "fixed at 8")
}

func TestOnlyTimelyAnswersCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		after := func(d time.Duration, err error) (string, error) {
			s := scene{slots: 1000, phases: []phase{{length: time.Second, rate: 100, service: d}}}
			s.serve = func(context.Context, time.Duration) error { time.Sleep(d); return err }
			table, err := s.compare(fixed(s.slots))
			if err != nil {
				return "", err
			}
			return table.Rows[0][1], nil
		}
		timely, _ := after(20*time.Millisecond, nil)
		assert.Contains(t, timely, "(100%, 20 ms)")
		late, _ := after(deadline+1, context.DeadlineExceeded)
		assert.Equal(t, "0", late)
		_, err := after(time.Millisecond, assert.AnError)
		assert.ErrorIs(t, err, assert.AnError)
	})
}

func TestProxyAnswers(t *testing.T) {
	g := openGateway(forage.WithAdaptiveLimit(4))
	defer g.close()
	require.NoError(t, g.openStreams(2))
	assert.Equal(t, 2, g.pool.Stats().Busy)
	assert.Equal(t, http.StatusOK, g.get(time.Millisecond, time.Minute))
	assert.Zero(t, g.get(time.Minute, time.Millisecond), "the client hangs up")
	assert.Positive(t, g.offer(200, 50*time.Millisecond, time.Millisecond, time.Minute))
}

func TestBadArguments(t *testing.T) {
	cpu := []string{"cpu"}
	assert.ErrorContains(t, run(cpu, time.Hour, time.Millisecond), "-length")
	assert.ErrorContains(t, run(cpu, time.Second, 0), "-work")
	assert.ErrorContains(t, run([]string{"postgres"}, time.Second, time.Millisecond), "connection string")
}

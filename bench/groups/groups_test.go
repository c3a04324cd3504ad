package main

import (
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// BenchmarkGroup is for profiles. The command's interleaved rounds are the
// better comparison.
func BenchmarkGroup(b *testing.B) {
	for _, w := range workloads {
		bench := func(name string, fresh func() group) {
			b.Run(w.name+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				require.NoError(b, w.run(fresh, b.N))
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(w.tasks), "ns/task")
			})
		}
		ours, release, err := w.ours()
		require.NoError(b, err)
		bench("xsync", w.theirs())
		bench("forage", ours)
		release()
	}
}

func TestBothContendersRunEveryTask(t *testing.T) {
	for _, w := range workloads {
		var ran atomic.Int64
		w.tasks = min(w.tasks, 2000)
		w.task = func() error { ran.Add(1); return nil }
		ours, release, err := w.ours()
		require.NoError(t, err)
		for _, fresh := range []func() group{w.theirs(), ours} {
			require.NoError(t, w.run(fresh, 3))
			assert.EqualValues(t, 3*w.tasks, ran.Swap(0), w.name)
		}
		release()
	}
}

func TestReportHasARowAndCheckCanFail(t *testing.T) {
	w := workload{name: "unreachable", tasks: 1, task: empty, target: target{speedUp: 1e9}}
	c := config{workloads: []workload{w}, rounds: 1, round: time.Millisecond}
	var out strings.Builder
	require.NoError(t, report(&out, c))
	assert.Regexp(t, `\| unreachable \| \d+ \| \d+ \|.*MISSED`, out.String())

	c.check = true
	assert.ErrorContains(t, report(io.Discard, c), "unreachable")

	c.workloads[0].task = func() error { return errors.New("task failed") }
	assert.ErrorContains(t, report(io.Discard, c), "task failed")
}

func TestJudge(t *testing.T) {
	r := result{speedUp: 2, theirs: cost{bytes: 88}, ours: cost{bytes: 96}}
	for want, targets := range map[bool][]target{
		true:  {{}, {2, false}},
		false: {{2.1, false}, {2, true}},
	} {
		for _, target := range targets {
			_, met := target.judge(r)
			assert.Equal(t, want, met, target)
		}
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-run (":       "-run",
		"-run nothing": "matches no workload",
		"-rounds 0":    "-rounds",
		"-rounds 1001": "-rounds",
		"-round 0s":    "-round must",
		"-round 1h":    "-round must",
		"stray":        `"stray"`,
	} {
		_, err := parse(strings.Fields(args), io.Discard)
		assert.ErrorContains(t, err, want, args)
	}
}

package main

import (
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// BenchmarkFlood is for profiles. The command's interleaved rounds are the better
// comparison.
func BenchmarkFlood(b *testing.B) {
	for _, r := range rows {
		if f, ok := r.load.(flood); ok {
			b.Run(r.name, func(b *testing.B) {
				b.ReportAllocs()
				q, err := newQueue(r.pool(16))
				require.NoError(b, err)
				f.tasks = b.N
				_, err = f.measure(q)
				require.NoError(b, err)
			})
		}
	}
}

func TestBothContendersRunEveryTask(t *testing.T) {
	var ran atomic.Int64
	r := row{"counted", narrow, flood{4000, 100, 8, func() { ran.Add(1) }}}
	var out strings.Builder
	require.NoError(t, report(&out, config{rows: []row{r}, rounds: 2, shards: 4}))
	assert.EqualValues(t, 2*3*4000, ran.Load(), "two contenders, in two rounds and the warm-up")
	assert.Regexp(t, `\| counted \| 4 \| ns/task \| \d+ \| \d+ \| [\d.]+x`, out.String())
}

func TestSlowKeySeesTheWaitBehindASharedShard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := slowKey{ticks: 3, keys: 10, tick: time.Millisecond, slow: 2 * time.Millisecond}
		p99, err := s.measure(newShards(1))
		require.NoError(t, err)
		assert.EqualValues(t, 4000, p99, "called at 2 ms, behind 6 ms of the slow key")

		q, err := newQueue(narrow(2))
		require.NoError(t, err)
		p99, err = s.measure(q)
		require.NoError(t, err)
		assert.Zero(t, p99)
	})
}

func TestRefusalsFailTheRow(t *testing.T) {
	for _, r := range rows {
		q, err := newQueue(r.pool(2))
		require.NoError(t, err)
		q.pool.Release()
		_, err = r.load.measure(q)
		assert.ErrorIs(t, err, forage.ErrPoolClosed, r.name)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-run (":       "-run",
		"-run nothing": "matches no row",
		"-rounds 0":    "-rounds",
		"-rounds 1001": "-rounds",
		"-shards 0":    "-shards",
		"-shards 257":  "-shards",
		"stray":        `"stray"`,
	} {
		_, err := parse(strings.Fields(args), io.Discard)
		assert.ErrorContains(t, err, want, args)
	}
}

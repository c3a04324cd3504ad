package contract

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// A backlog has permits to spare, so the call is refused only after it has them.
func TestTryAcquireThatABacklogRefusesIsNoTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, err := forage.NewPool(2, forage.WithBacklog(8))
		require.NoError(t, err)
		defer root.Release()
		sub, err := root.Sub(0)
		require.NoError(t, err)
		release, err := sub.Acquire(t.Context(), 2)
		require.NoError(t, err)
		for n := 1; n <= 2; n++ {
			_, err = sub.TryAcquire(n)
			require.Equal(t, forage.ErrPoolOverload, err)
		}
		release()
		for _, p := range []*forage.Pool{sub, root} {
			require.NoError(t, p.Wait(t.Context()))
			s := p.Stats()
			assert.Equal(t, []uint64{1, 1, 2}, []uint64{s.Submitted, s.Completed, s.RejectedFull})
		}
	})
}

//go:noinline
func leakThroughAHelper(t *testing.T, p *forage.Pool) { t.Cleanup(acquireInAHelper(t, p)) }

//go:noinline
func acquireInAHelper(t *testing.T, p *forage.Pool) (release func()) {
	release, err := p.Acquire(t.Context(), 1)
	require.NoError(t, err)
	return release
}

func TestLongestHasTheStackOfAnAcquire(t *testing.T) {
	p, _ := openPool(t, 2, withTimings)
	leakThroughAHelper(t, p)
	require.NoError(t, p.Do(t.Context(), func() {
		var stacks string
		for _, task := range p.Longest(2) {
			stacks += task.Stack
		}
		require.Regexp(t, `^\S+acquireInAHelper\n\t.*acquire_stats_test.go:\d+\n\S+leakThroughAHelper\n`, stacks)
		require.Equal(t, 1, strings.Count(stacks, "TestLongestHasTheStack"), "Do has no stack")
	}))
}

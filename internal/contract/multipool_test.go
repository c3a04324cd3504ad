package contract

// Multi-pools of several members. With one member they pass every other test.

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

var strategies = []forage.LoadBalancingStrategy{forage.RoundRobin, forage.LeastTasks}

type indexed interface {
	RunningByIndex(int) (int, error)
	FreeByIndex(int) (int, error)
	WaitingByIndex(int) (int, error)
}

// perMember returns a count for each member of p, once the bubble is quiet.
func perMember(p *subject, count func(indexed, int) (int, error)) (counts []int) {
	synctest.Wait()
	for {
		n, err := count(p.controls.(indexed), len(counts))
		if err != nil {
			return counts
		}
		counts = append(counts, n)
	}
}

func TestMultiPoolRejectsBadArguments(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		for s, want := range map[shape]error{
			{0, 1, forage.RoundRobin}:  forage.ErrInvalidMultiPoolSize,
			{-1, 1, forage.LeastTasks}: forage.ErrInvalidMultiPoolSize,
			{0, 1, 0}:                  forage.ErrInvalidMultiPoolSize,
			{2, 1, 0}:                  forage.ErrInvalidLoadBalancingStrategy,
			{2, 1, 3}:                  forage.ErrInvalidLoadBalancingStrategy,
		} {
			_, err := k.build(s)
			same(t, want, err)
		}
		p := k.openShape(t, shape{2, 1, forage.RoundRobin}).controls.(indexed)
		for _, count := range []func(int) (int, error){p.RunningByIndex, p.FreeByIndex, p.WaitingByIndex} {
			for _, index := range []int{-1, 2} {
				n, err := count(index)
				require.Equal(t, -1, n)
				same(t, forage.ErrInvalidPoolIndex, err)
			}
		}
	})
}

func TestMultiPoolCountsAreSums(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		unlimited := k.openShape(t, shape{4, -1, forage.RoundRobin})
		assert.Equal(t, []int{-4, -4}, []int{unlimited.Cap(), unlimited.Free()})

		p := k.openShape(t, shape{3, 2, forage.RoundRobin})
		g := occupy(t, p, 4)
		assert.Equal(t, []int{6, 4, 2}, []int{p.Cap(), p.Running(), p.Free()})
		assert.Equal(t, []int{0, 1, 1}, perMember(p, indexed.FreeByIndex))
		for range 4 {
			beginSubmit(p, g.task)
		}
		assert.Equal(t, []int{1, 1, 0}, perMember(p, indexed.WaitingByIndex))
		assert.Equal(t, 2, p.Waiting())
		p.Tune(5)
		assert.Equal(t, 15, p.Cap())
		assert.Equal(t, []int{3, 3, 2}, perMember(p, indexed.RunningByIndex))
	})
}

func TestRoundRobinTakesMembersInTurn(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		p := k.openShape(t, shape{3, 10, forage.RoundRobin})
		g := newGate(t)
		want := make([]int, 3)
		for i := range 8 {
			require.NoError(t, p.Submit(g.task))
			want[i%3]++
			require.Equal(t, want, perMember(p, indexed.RunningByIndex))
		}
	})
}

func TestRoundRobinFallsBackWhenAMemberRefuses(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		p := k.openShape(t, shape{3, 1, forage.RoundRobin}, forage.WithNonblocking(true))
		occupy(t, p, 2)
		for _, submit := range []func(func()) error{
			p.Submit, p.TrySubmit,
			func(f func()) error { return p.SubmitContext(t.Context(), f) },
			func(f func()) error { _, err := p.SubmitBatch(t.Context(), []func(){f}); return err },
		} {
			for range 3 { // whichever member's turn it is
				require.NoError(t, submit(nothing))
				synctest.Wait()
			}
		}
		requireRoom(t, p, 1)
	})
}

func TestLeastTasksIgnoresIdleWorkers(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		p := k.openShape(t, shape{2, 1, forage.LeastTasks})
		occupy(t, p, 1)
		warm(t, p, 1)
		require.Equal(t, []int{1, 1}, perMember(p, indexed.RunningByIndex))
		beginSubmit(p, nothing).requireReturned(t, nil)
	})
}

func TestLeastTasksEvensTheLoad(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		p := k.openShape(t, shape{3, 10, forage.LeastTasks})
		occupy(t, p, 7)
		require.Equal(t, []int{3, 2, 2}, perMember(p, indexed.RunningByIndex))
	})
}

func TestMultiPoolTimeoutKeepsItsCause(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		busy := func() *subject {
			p := k.openShape(t, shape{3, 1, forage.RoundRobin})
			occupy(t, p, 2)
			return p
		}
		start := time.Now()
		require.ErrorIs(t, busy().ReleaseTimeout(time.Minute), forage.ErrTimeout)
		require.Equal(t, time.Minute, time.Since(start), "the members share one timeout")
		require.ErrorIs(t, busy().ReleaseContext(cancelled()), context.Canceled)
	})
}

func TestMultiPoolClosesEveryMemberBeforeItWaits(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		p := k.openShape(t, shape{2, 1, forage.RoundRobin})
		g := occupy(t, p, 2)
		first, second := beginSubmit(p, never(t)), beginSubmit(p, never(t))
		release := begin(func() error { return p.ReleaseTimeout(time.Hour) })
		first.requireReturned(t, forage.ErrPoolClosed)
		second.requireReturned(t, forage.ErrPoolClosed)
		g.let(1)
		release.requireBlocked(t)
		g.let(1)
		release.requireReturned(t, nil)
		p.Reboot()
		requireRoom(t, p, 2)
	})
}

func TestMultiPoolRunsEachTaskExactlyOnce(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		for _, strategy := range strategies {
			p := k.openShape(t, shape{3, 2, strategy})
			checkOnce(t, p, scaled(3000), func(step int) {
				if p.Tune(1 + step%3); step%41 == 40 {
					p.Release()
					p.Reboot()
				}
			})
		}
	})
}

func TestMultiPoolBatchUsesEveryMember(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		for _, strategy := range strategies {
			p := k.openShape(t, shape{3, 2, strategy}, forage.WithNonblocking(true))
			g := newGate(t)
			n, err := p.SubmitBatch(t.Context(), slices.Repeat([]func(){g.task}, 10))
			same(t, forage.ErrPoolOverload, err)
			require.Equal(t, 6, n)
			require.Equal(t, 6, g.held())
		}
	})
}

// The task hops from member to member, so each is empty at some time.
func TestMultiPoolWaitFollowsTasksAcrossMembers(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		p := k.openShape(t, shape{3, 2, forage.RoundRobin})
		hops := 0
		var hop func()
		hop = func() {
			time.Sleep(time.Millisecond)
			if hops++; hops < 20 {
				assert.NoError(t, p.Submit(hop))
			}
		}
		require.NoError(t, p.Submit(hop))
		drain(t, p)
		require.Equal(t, 20, hops)
	})
}

func TestMultiPoolStatsAreSums(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		p := k.openShape(t, shape{3, 1, forage.RoundRobin}, forage.WithBacklog(1))
		warm(t, p, 3)
		occupy(t, p, 6)
		same(t, forage.ErrPoolOverload, p.TrySubmit(never(t)))
		beginSubmit(p, nothing)
		require.Equal(t, forage.Stats{Busy: 3, Queued: 3, Waiting: 1, Submitted: 9, Completed: 3, Rejected: 1, RejectedFull: 1}, totals(p))
	})
}

package contract

// The behaviour of ants: Release, ReleaseTimeout, ReleaseContext, Reboot and
// the default pool.

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestReleaseLetsAcceptedTasksRunConcurrently(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		const n = 300
		p := k.open(t, n)
		g := newGate(t)
		for range n {
			require.NoError(t, p.Submit(g.task))
		}
		require.False(t, p.IsClosed())
		p.Release()
		p.Release()
		require.True(t, p.IsClosed())
		require.Equal(t, n, g.held())
		require.Equal(t, n, p.Running())
		g.let(n)
		require.Zero(t, p.Running())
	})
}

func TestReleaseRefusesBlockedAndLaterSubmitters(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		occupy(t, p, 1)
		forms := []func() error{
			func() error { return p.Submit(never(t)) },
			func() error { return p.SubmitContext(t.Context(), never(t)) },
			func() error { _, err := p.SubmitBatch(t.Context(), []func(){never(t)}); return err },
		}
		var blocked []*pending
		for _, form := range forms {
			blocked = append(blocked, begin(form))
		}
		require.Equal(t, 3, p.Waiting())
		p.Release()
		for i, form := range forms {
			blocked[i].requireReturned(t, forage.ErrPoolClosed)
			same(t, forage.ErrPoolClosed, form())
		}
		same(t, forage.ErrPoolClosed, p.TrySubmit(never(t)))
		require.Zero(t, p.Waiting())
	})
}

func TestReleaseFromATask(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		require.NoError(t, p.Submit(p.Release))
		drain(t, p)
		require.True(t, p.IsClosed())
	})
}

func TestReleaseTimeoutWaitsForTasksAndWorkers(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, release := range []func(*subject) error{
			func(p *subject) error { return p.ReleaseTimeout(time.Hour) },
			func(p *subject) error { return p.ReleaseContext(t.Context()) },
		} {
			p := k.open(t, 5)
			warm(t, p, 5)
			finished := false
			require.NoError(t, p.Submit(func() { time.Sleep(time.Minute); finished = true }))
			start := time.Now()
			require.NoError(t, release(p))
			require.True(t, finished)
			require.Zero(t, p.Running())
			require.Equal(t, time.Minute, time.Since(start))
		}
	})
}

// requireCause requires the bare sentinel of a single pool. A multi-pool may
// add which members failed.
func (k kind) requireCause(t *testing.T, want, got error) {
	t.Helper()
	if k.multi {
		require.ErrorIs(t, got, want)
		return
	}
	same(t, want, got)
}

func TestReleaseTimeoutExpires(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		g := occupy(t, p, 1)
		start := time.Now()
		k.requireCause(t, forage.ErrTimeout, p.ReleaseTimeout(time.Minute))
		require.Equal(t, time.Minute, time.Since(start))
		require.True(t, p.IsClosed())
		require.Equal(t, 1, g.held())
	})
}

func TestReleaseContextReturnsTheContextsError(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		soon, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for want, ctx := range map[error]context.Context{context.DeadlineExceeded: soon, context.Canceled: cancelled()} {
			p := k.open(t, 1)
			occupy(t, p, 1)
			k.requireCause(t, want, p.ReleaseContext(ctx))
			require.True(t, p.IsClosed())
		}
	})
}

func TestReleaseContextDoesNotWaitWhenNilOrClosed(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		p := k.open(t, 1)
		occupy(t, p, 1)
		require.NoError(t, p.ReleaseContext(noContext))
		require.True(t, p.IsClosed())
		same(t, forage.ErrPoolClosed, p.ReleaseTimeout(time.Hour))
		same(t, forage.ErrPoolClosed, p.ReleaseContext(t.Context()))
		same(t, forage.ErrPoolClosed, p.ReleaseContext(noContext))
	})
}

func beginReboot(p *subject) *pending {
	return begin(func() error { p.Reboot(); return nil })
}

func TestRebootDoesNothingToAnOpenPool(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		occupy(t, p, 1)
		blocked := beginSubmit(p, nothing)
		beginReboot(p).requireReturned(t, nil)
		blocked.requireBlocked(t)
		require.Equal(t, 1, p.Running())
	})
}

func TestRebootWaitsForTheOldTasks(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 2)
		for range 3 {
			g := occupy(t, p, 2)
			p.Release()
			reboots := []*pending{beginReboot(p), beginReboot(p)}
			g.let(1)
			reboots[0].requireBlocked(t)
			require.True(t, p.IsClosed())
			same(t, forage.ErrPoolClosed, p.Submit(never(t)))
			g.let(1)
			reboots[0].requireReturned(t, nil)
			reboots[1].requireReturned(t, nil)
			require.False(t, p.IsClosed())
			requireRoom(t, p, 2)
		}
		time.Sleep(time.Minute)
		require.Zero(t, p.Running(), "workers expire after a reboot too")
	})
}

func TestRebootDoesNotReviveARefusedSubmitter(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		for range scaled(100) {
			g := occupy(t, p, 1)
			blocked := beginSubmit(p, never(t))
			p.Release()
			g.open()
			p.Reboot()
			blocked.requireReturned(t, forage.ErrPoolClosed)
		}
	})
}

func TestDefaultPool(t *testing.T) {
	t.Cleanup(forage.Reboot)
	require.Equal(t, math.MaxInt32, forage.Cap())
	for _, release := range []func() error{
		func() error { return forage.ReleaseTimeout(patience) },
		func() error { return forage.ReleaseContext(t.Context()) },
	} {
		forage.Reboot()
		g := newGate(t)
		require.NoError(t, forage.Submit(g.task))
		assert.Equal(t, 1, forage.Running())
		assert.Equal(t, math.MaxInt32-1, forage.Free())
		g.open()
		require.NoError(t, release())
		assert.EqualValues(t, 1, g.entered.Load())
		assert.Zero(t, forage.Running())
		same(t, forage.ErrPoolClosed, forage.Submit(never(t)))
	}
}

func TestDefaultPoolMayBeReleasedBeforeItsFirstUse(t *testing.T) {
	child := inChild(t, func() {
		forage.Release()
		fmt.Println(forage.Submit(nothing))

		p, _ := openPool(t, 2)
		var parts atomic.Int64
		forage.For(p, 3, func(int) { forage.Join(p, func() { parts.Add(1) }, func() { parts.Add(1) }) })
		fmt.Println(parts.Load())
		fmt.Println(forage.Async(t.Context(), p, answer).Wait(t.Context()))

		forage.Reboot()
		fmt.Println(forage.Submit(nothing))
	})
	require.Equal(t, process{stdout: "this pool has been closed\n6\n42 <nil>\n<nil>\n"}, child)
}

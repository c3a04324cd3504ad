//go:build !explore

package errgroup

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/reuse"
)

// withStartingWorkers runs test in a bubble, whose clock makes every task short, with a task of
// which nothing is known, on a group that seems to have workers starting.
func withStartingWorkers(t *testing.T, test func(t *testing.T, g *Group, f func() error)) {
	SkipUnlessSharing(t)
	synctest.Test(t, func(t *testing.T) {
		f := func() error { return nil }
		shortTasksOf(f).Clear()
		g := &Group{taskQueue: taskQueue{starting: enoughStarting}}
		test(t, g, f)
		synctest.Wait()
		for range g.starting { // Only those that the test has made up are left.
			g.started(0)
		}
		require.NoError(t, g.Wait())
	})
}

func (g *Group) queues(f func() error) bool {
	g.Go(f)
	synctest.Wait()
	return g.queued()
}

func TestTasksShareOnlyWhileKnownToBeShort(t *testing.T) {
	withStartingWorkers(t, func(t *testing.T, g *Group, f func() error) {
		assert.False(t, g.queues(f), "before any was timed")
		time.Sleep(2 * reuse.Lifetime)
		assert.False(t, g.queues(f), "after a pause")
		assert.True(t, g.queues(f), "straight after a short one")
	})
}

func TestLongTasksNeverShare(t *testing.T) {
	withStartingWorkers(t, func(t *testing.T, g *Group, _ func() error) {
		long := func() error { time.Sleep(20 * time.Microsecond); return nil }
		shortTasksOf(long).Clear()
		for range 3 {
			assert.False(t, g.queues(long))
			time.Sleep(21 * time.Microsecond)
		}
	})
}

func TestALateSuccessorStartsEveryQueuedTask(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	withStartingWorkers(t, func(t *testing.T, g *Group, f func() error) {
		shortTasksOf(f).Renew(clock.Now())
		for range 5 {
			require.True(t, g.queues(f))
		}
		g.starting, g.sharing = 2, successorPending // One is left starting, so there is no chain.
		created := clock.Now()
		time.Sleep(100 * time.Microsecond)
		g.started(created)
		synctest.Wait()
		assert.Zero(t, g.active)
		assert.False(t, shortTasksOf(f).Known(&clock))
	})
}

func TestAWrongGuessStartsOneBatch(t *testing.T) {
	withStartingWorkers(t, func(t *testing.T, g *Group, _ func() error) {
		var started atomic.Int64
		held := make(chan struct{})
		defer close(held)
		g.sharing = sharing
		for range 3 * reuse.MaxWakeBatch {
			g.Go(func() error { started.Add(1); <-held; return nil })
		}
		g.starting, g.sharing = 2, successorPending
		created := clock.Now()
		time.Sleep(100 * time.Microsecond)
		g.started(created)
		synctest.Wait()
		assert.EqualValues(t, reuse.MaxWakeBatch, started.Load())
	})
}

func TestASlowTurnStartsEveryQueuedTask(t *testing.T) {
	withStartingWorkers(t, func(t *testing.T, g *Group, _ func() error) {
		var meet sync.WaitGroup
		meet.Add(4)
		g.sharing = sharing
		g.Go(func() error { time.Sleep(100 * time.Microsecond); return nil })
		for range 4 {
			g.Go(func() error { meet.Done(); meet.Wait(); return nil })
		}
		g.active++
		go g.work(func() error { return nil })
		meet.Wait()
		synctest.Wait()
		assert.Equal(t, notSharing, g.sharing)
	})
}

func TestTryGoStartsAGoroutineWhereGoWouldPause(t *testing.T) {
	withStartingWorkers(t, func(t *testing.T, g *Group, _ func() error) {
		held := make(chan struct{})
		defer close(held)
		f := func() error { <-held; return nil } // A worker whose task ended would drain the queue.
		MarkShort(f)
		for range longQueue*segmentTasks + 10 {
			require.True(t, g.TryGo(f))
		}
		assert.EqualValues(t, longQueue*segmentTasks, Queued(g))
	})
}

//go:build !explore

package errgroup

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A fullGroup is a group at its limit. The test plays its tasks and its blocked
// callers, so a caller runs only when the test says so.
type fullGroup struct {
	Group
	callers []*waiter
	ran     atomic.Int64 // tasks of the callers
}

func newFullGroup(limit, callers int) *fullGroup {
	g := new(fullGroup)
	g.SetLimit(limit)
	g.active = int32(limit)
	for range callers {
		s := new(waiter)
		s.Value.task.f = g.count
		g.limiter.blocked.Push(s)
		g.callers = append(g.callers, s)
	}
	return g
}

func (g *fullGroup) count() error { g.ran.Add(1); return nil }

// endTask ends one of the running tasks, and lets its worker go as far as it can.
func (g *fullGroup) endTask() {
	go g.work(func() error { return nil })
	synctest.Wait()
}

// resumeCallers lets every caller run. All must have been admitted.
func (g *fullGroup) resumeCallers() {
	for _, s := range g.callers {
		s.Value.woken.Done()
		synctest.Wait()
	}
}

func TestAWorkerSleepsForTheCallerThatItAdmits(t *testing.T) {
	SkipUnlessSharing(t)
	synctest.Test(t, func(t *testing.T) {
		g := newFullGroup(2, 1)
		g.endTask()
		require.Zero(t, g.ran.Load(), "the worker did not wait for the caller")
		g.resumeCallers()
		assert.EqualValues(t, 1, g.ran.Load())
		g.endTask()
		assert.False(t, g.busy())
	})
}

func TestAWorkerDoesNotSleepWhereNobodyCanRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newFullGroup(1, 1)
		g.endTask()
		assert.EqualValues(t, 1, g.ran.Load())
		assert.False(t, g.busy())
	})
}

func TestWhenTheCallersGoFirst(t *testing.T) {
	type state struct{ running, starting, queued, blocked, woken int32 }
	for s, want := range map[state]bool{
		{running: 1, queued: 1, woken: 1}:                true,
		{running: 1, queued: lowWater, woken: 1}:         true,
		{running: 1, queued: lowWater + 1, woken: 1}:     false,
		{running: 1, queued: segmentTasks + 1, woken: 1}: false,
		{queued: 1, woken: 1}:                            false,
		{starting: 1, queued: 1, woken: 1}:               false,
		{running: 1, queued: 1, woken: 1, blocked: 1}:    false,
		{running: 1, queued: 1}:                          false,
		{running: 1, woken: 1}:                           false,
		{running: 1, woken: 2}:                           true,
	} {
		g := newFullGroup(int(s.running+s.starting+s.queued), int(s.blocked))
		g.starting = uint8(s.starting)
		for range s.queued {
			g.push(task{})
		}
		var w worker
		for range s.woken {
			w.addWoken()
		}
		assert.Equal(t, want, g.callersGoFirst(&w), "%+v", s)
	}
}

func TestAWorkerAdmitsEveryCallerAndThenSleepsUntilAllHaveRun(t *testing.T) {
	SkipUnlessSharing(t)
	synctest.Test(t, func(t *testing.T) {
		g := newFullGroup(1, 3)
		g.endTask()
		assert.EqualValues(t, 3, g.ran.Load())
		for _, s := range slices.Backward(g.callers) {
			require.True(t, g.searching())
			s.Value.woken.Done()
			synctest.Wait()
		}
		assert.False(t, g.busy())
	})
}

// Its next user would be woken by a caller that it had not admitted.
func TestAWokenIsNotReusedBeforeItsCallersHaveRun(t *testing.T) {
	var w worker
	woken := w.addWoken()
	w.exit()
	assert.NotSame(t, woken, new(worker).addWoken())
}

func TestANewTaskIsLeftForASleepingWorker(t *testing.T) {
	SkipUnlessSharing(t)
	synctest.Test(t, func(t *testing.T) {
		g := newFullGroup(2, 1)
		g.endTask()
		g.endTask() // This worker takes the caller's task, and then exits.
		require.EqualValues(t, 1, g.ran.Load())
		g.Go(g.count)
		synctest.Wait()
		assert.EqualValues(t, 1, g.ran.Load())
		g.resumeCallers()
		assert.EqualValues(t, 2, g.ran.Load())
		assert.False(t, g.busy())
	})
}

func TestTheSecondTaskGetsAGoroutineEvenIfShort(t *testing.T) {
	withStartingWorkers(t, func(t *testing.T, g *Group, f func() error) {
		shortTasksOf(f).Renew(clock.Now())
		g.starting = 1
		assert.False(t, g.queues(f), "beside one starting worker")
		g.starting = 2
		assert.True(t, g.queues(f), "beside two")
	})
}

// Either has yet to take the group's lock, so Wait must not return.
func TestAGroupIsBusyUntilSleepingWorkersAndCancellableCallersHaveRun(t *testing.T) {
	assert.True(t, (&Group{limiter: &limiter{searching: 1}}).busy())
	assert.True(t, (&Group{limiter: &limiter{resuming: 1}}).busy())
}

func TestAWorkerExitsAfterItsTurnIfEnoughOthersAreStarting(t *testing.T) {
	for starting, stays := range map[uint8]bool{enoughStarting - 1: true, enoughStarting: false} {
		synctest.Test(t, func(t *testing.T) {
			g := &Group{taskQueue: taskQueue{active: 4, starting: starting, sharing: sharing}}
			g.push(task{})
			w := worker{turn: turn{began: clock.Now(), ran: turnTasks - 1, check: turnTasks}}
			_, ok := g.next(&w, func() error { return nil })
			assert.Equal(t, stays, ok, "%d starting", starting)
		})
	}
}

// Otherwise the time for which it slept would be taken for a slow task's.
func TestSleepingEndsAWorkersTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newFullGroup(2, 1)
		var w worker
		w.turn.begin()
		go g.next(&w, g.count)
		synctest.Wait()
		g.resumeCallers()
		assert.False(t, w.turn.begun())
	})
}

// Each of these fails if its mechanism never acts; bench/mechanisms.go pairs them.
// They play the workers themselves, which takes real pinning to one P.
//go:build !explore && !purego

package forage

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/reuse"
)

func TestTicksTellShortTasksFromLong(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		s.withOneWorker()
		s.submitMany(1)
		w := s.enter()
		require.True(s.t, s.shortTasks.Unknown())
		s.run(w, 4*minSampleTasks, 100*time.Nanosecond)
		assert.False(s.t, s.shortTasks.Unknown(), "after short tasks")
		s.run(w, 2*maxInterval, 20*time.Microsecond)
		assert.True(s.t, s.shortTasks.Unknown(), "after long ones")
	})
}

func TestTasksOfUnknownLengthGetAWorkerEach(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		s.submitMany(5)
		s.assertWorkers(5)
		_, err := s.submitAll(upTo(5))
		require.NoError(s.t, err)
		s.assertWorkers(10)
	})
}

func TestShortTasksExpireInAPause(t *testing.T) {
	for pause, want := range map[time.Duration]int{reuse.Lifetime / 2: 1, 2 * reuse.Lifetime: 5} {
		withManualPool(t, 0, func(s manualPool) {
			s.withShortTasks()
			time.Sleep(pause)
			s.submitMany(5)
			s.assertWorkers(want)
		})
	}
}

func TestALateSuccessorWakesAWorkerForEachTask(t *testing.T) {
	for link, want := range map[time.Duration]int{time.Microsecond: 3, 55 * time.Microsecond: 10} {
		withManualPool(t, 0, func(s manualPool) {
			s.withShortTasks().submitMany(10)
			s.enter()
			time.Sleep(link)
			s.enter()
			s.assertWorkers(want)
		})
	}
}

func TestCallsOfDoRenewShortTasks(t *testing.T) {
	withManualPool(t, 2, func(s manualPool) {
		for range maxInterval {
			s.endInline()
		}
		assert.False(s.t, s.shortTasks.Unknown())
	})
}

func TestAPWithNoWorkerToBeHadReliesOnAnothersSearcher(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		other := &s.procs.add(99).workers
		s.workers.Init(singleWorker{idleWorkers{s.scheduler}}, s.gate.Lent())
		s.gate.Lent().Add(1)
		require.True(s.t, s.workers.Wake(other))
		synctest.Wait()
		s.workers.Init(idleWorkers{s.scheduler}, s.gate.Lent())
		s.withShortTasks().submitMany(3)
		s.assertWorkers(1)
		other.StopSearching()
		s.submitMany(1)
		s.assertWorkers(2)
	})
}

func TestOverflowPassesThroughNoLock(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		s.withShortTasks().submitMany(ringSize[int]() + 1)
		assert.Equal(s.t, ringSize[int]()/2, s.shared.len())
		assert.Zero(s.t, s.shared.injected.Load())
	})
}

func TestProcsUseTheAssembly(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		s.submitMany(1)
		assert.Equal(s.t, haveAsm, s.procs.scan()[0].asm)
	})
}

// A task that is sent to the standby enters no queue.
func TestOnlyALoneTaskLeavesAStandby(t *testing.T) {
	oneP(t)
	for _, c := range []struct {
		tasks, backlog int
		standby        bool
	}{{tasks: 1, standby: true}, {tasks: 3}, {tasks: 1, backlog: 1}} {
		synctest.Test(t, func(t *testing.T) {
			p, err := NewPool(4, WithBacklog(c.backlog))
			require.NoError(t, err)
			defer p.Release()
			var ran atomic.Int64
			for range 5 {
				for range c.tasks {
					require.NoError(t, p.Submit(func() { ran.Add(1) }))
				}
				synctest.Wait()
			}
			require.Equal(t, c.standby, p.sched.procs.here().Standby() != nil, "%+v", c)
			assert.EqualValues(t, 5*c.tasks, ran.Load())
			if c.standby {
				assert.Equal(t, 1, p.Stats().Idle)
				require.NoError(t, p.Submit(nil))
				assert.False(t, p.sched.AnyQueued())
			}
			time.Sleep(2 * DefaultCleanIntervalTime)
			synctest.Wait()
			assert.Zero(t, p.Running(), "after expiry")
		})
	}
}

func TestASubmitterLimitsItsPendingWakes(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		s.submitMany(2 * maxPendingWakes)
		s.assertWorkers(maxPendingWakes)
	})
}

func TestASubmitterThatWasBlockedWakesFewerWorkers(t *testing.T) {
	withManualPool(t, 2, func(s manualPool) {
		s.submitMany(2)
		w := s.enter()
		resume := s.block(admit.Request[int]{})
		s.next(w)
		resume()
		s.line.Tune(0)
		s.submitMany(2 * maxPendingWakesWhenFull)
		assert.Equal(s.t, maxPendingWakesWhenFull, w.at.Searchers())

		s.setSearchers(0)
		s.submitMany(2 * maxPendingWakesWhenFull)
		assert.Equal(s.t, 2*maxPendingWakesWhenFull, w.at.Searchers(), "once there has been no searcher")
	})
}

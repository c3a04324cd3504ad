// Each of these fails if its mechanism never acts; bench/mechanisms.go pairs them.
// They play the workers themselves, which takes real pinning to one P.
//go:build !explore && !purego

package forage

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/reuse"
)

// A pausedPool is a pool whose workers are counted but never run.
type pausedPool struct {
	*scheduler[int]
	t *testing.T
}

type pausedWorkers struct{ workerSource }

func (pausedWorkers) work(*procWorkers) {}

// A singleWorker is a workerSource whose tasks never seem to need a second worker.
type singleWorker struct{ pausedWorkers }

func (singleWorker) inFlight() int64 { return 1 }

func withPausedPool(t *testing.T, size int, play func(pausedPool)) {
	oneP(t)
	synctest.Test(t, func(t *testing.T) {
		opts, err := resolve(size, []Option{WithDisablePurge(true)})
		require.NoError(t, err)
		s := pausedPool{newScheduler(size, func(int) {}, opts), t}
		s.workers.sched = pausedWorkers{s.scheduler}
		play(s)
	})
}

func (s pausedPool) withShortTasks() pausedPool {
	s.shortTasks.Renew(s.clock.Now())
	return s
}

func (s pausedPool) submitMany(n int) {
	for _, task := range upTo(n) {
		require.NoError(s.t, s.trySubmit(task))
	}
}

// enter plays a searcher up to the start of a task.
func (s pausedPool) enter() *worker[int] {
	w := &worker[int]{sched: s.scheduler, searching: s.procs.here()}
	_, ok := w.find()
	require.True(s.t, ok)
	return w
}

// run plays a worker through n tasks of the given length.
func (s pausedPool) run(w *worker[int], n int, each time.Duration) {
	for range n {
		time.Sleep(each)
		s.submitMany(1)
		w.turnEnds = 0 // Nobody else is there to take the P.
		_, ok := w.next()
		require.True(s.t, ok)
	}
}

// block puts r in line, and returns a function that plays its caller once it is served.
func (s pausedPool) block(r request[int]) (resume func()) {
	_, w, err := s.gate.admit(1, r, true)
	require.NoError(s.t, err)
	require.NotNil(s.t, w)
	return func() { require.NoError(s.t, s.gate.await(r.ctx, w)) }
}

func (s pausedPool) assertWorkers(want int) {
	s.t.Helper()
	assert.EqualValues(s.t, want, s.workers.live.Load())
}

func TestTicksTellShortTasksFromLong(t *testing.T) {
	withPausedPool(t, 0, func(s pausedPool) {
		s.workers.sched = singleWorker{pausedWorkers{s.scheduler}}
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
	withPausedPool(t, 0, func(s pausedPool) {
		s.submitMany(5)
		s.assertWorkers(5)
		_, err := s.submitBatch(s.t.Context(), upTo(5))
		require.NoError(s.t, err)
		s.assertWorkers(10)
	})
}

func TestASubmitterLimitsItsPendingWakes(t *testing.T) {
	withPausedPool(t, 0, func(s pausedPool) {
		s.submitMany(2 * maxPendingWakes)
		s.assertWorkers(maxPendingWakes)
	})
}

func TestShortTasksExpireInAPause(t *testing.T) {
	for pause, want := range map[time.Duration]int{reuse.Lifetime / 2: 1, 2 * reuse.Lifetime: 5} {
		withPausedPool(t, 0, func(s pausedPool) {
			s.withShortTasks()
			time.Sleep(pause)
			s.submitMany(5)
			s.assertWorkers(want)
		})
	}
}

func TestALateSuccessorWakesAWorkerForEachTask(t *testing.T) {
	for link, want := range map[time.Duration]int{time.Microsecond: 3, 55 * time.Microsecond: 10} {
		withPausedPool(t, 0, func(s pausedPool) {
			s.withShortTasks().submitMany(10)
			s.enter()
			time.Sleep(link)
			s.enter()
			s.assertWorkers(want)
		})
	}
}

func TestAGrowingDequeWakesASecondSearcher(t *testing.T) {
	withPausedPool(t, 0, func(s pausedPool) {
		s.withShortTasks().submitMany(backupDepth(ringSize[int]()))
		s.assertWorkers(1)
		s.submitMany(1)
		s.assertWorkers(2)
	})
}

func TestOneWaiterAtATimeIsWoken(t *testing.T) {
	for _, c := range []struct {
		kind       waiterKind
		size, want int
	}{{submitCall, minOvertakeLimit, 2}, {submitCall, minOvertakeLimit - 1, 0}, {inlineCall, 2, 2}, {inlineCall, 1, 0}} {
		withPausedPool(t, c.size, func(s pausedPool) {
			s.withShortTasks().submitMany(c.size)
			for range 3 {
				s.block(request[int]{kind: c.kind})
			}
			for range 3 {
				s.finish()
			}
			assert.Equal(s.t, c.want, s.waiting(), "%+v", c)
		})
	}
}

// The cancelled caller was to serve the next. A job in its place never would, and the
// last caller would stay blocked on an idle pool.
func TestAJobBehindACancelledCallerIsNotTheWokenWaiter(t *testing.T) {
	for _, kind := range []waiterKind{jobRequest, jobRequeue} {
		withPausedPool(t, minOvertakeLimit, func(s pausedPool) {
			s.withShortTasks().submitMany(minOvertakeLimit)
			ctx, cancel := context.WithCancel(s.t.Context())
			s.block(request[int]{ctx: ctx})
			s.block(request[int]{kind: kind})
			s.block(request[int]{})
			cancel()
			s.finish()
			s.finish()
			assert.Zero(s.t, s.waiting(), "kind %d", kind)
		})
	}
}

func TestOnlyTasksThatAreStillShortOvertake(t *testing.T) {
	withPausedPool(t, 2, func(s pausedPool) {
		s.withShortTasks().submitMany(2)
		time.Sleep(time.Second)
		for range 3 {
			s.block(request[int]{kind: inlineCall})
		}
		for range 3 {
			s.finish()
		}
		assert.Zero(s.t, s.waiting())
	})
}

func TestCallsOfDoRenewShortTasks(t *testing.T) {
	withPausedPool(t, 2, func(s pausedPool) {
		for range maxInterval {
			s.endInline()
		}
		assert.False(s.t, s.shortTasks.Unknown())
	})
}

func TestAPWithNoWorkerToBeHadReliesOnAnothersSearcher(t *testing.T) {
	withPausedPool(t, 0, func(s pausedPool) {
		other := &s.procs.add(99).workers
		other.startSearching()
		s.workers.live.Store(1)
		s.withShortTasks().submitMany(3)
		s.assertWorkers(1)
		other.stopSearching()
		s.submitMany(1)
		s.assertWorkers(2)
	})
}

func TestOverflowPassesThroughNoLock(t *testing.T) {
	withPausedPool(t, 0, func(s pausedPool) {
		s.withShortTasks().submitMany(ringSize[int]() + 1)
		assert.Equal(s.t, ringSize[int]()/2, s.shared.len())
		assert.Zero(s.t, s.shared.inject.len.Load())
	})
}

func TestProcsUseTheAssembly(t *testing.T) {
	withPausedPool(t, 0, func(s pausedPool) {
		s.submitMany(1)
		assert.Equal(s.t, haveAsm, s.procs.scan()[0].asm)
	})
}

func TestARetryLoopGivesWayToWorkers(t *testing.T) {
	for gap, want := range map[time.Duration]bool{0: true, 2 * retryGap: false} {
		withPausedPool(t, 1, func(s pausedPool) {
			s.opts.Nonblocking = true
			s.submitMany(1)
			var ran atomic.Bool
			yielded := 0
			for range 20 {
				time.Sleep(retryRun * gap)
				ran.Store(false)
				go ran.Store(true)
				for range retryRun {
					require.True(s.t, s.submitSlow(s.t.Context(), 0, true) == ErrPoolOverload)
				}
				if ran.Load() {
					yielded++
				}
				synctest.Wait()
			}
			assert.Equal(s.t, want, yielded > 10)
		})
	}
}

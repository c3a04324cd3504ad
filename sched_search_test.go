//go:build !explore && !purego

package forage

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// usuallyYields reports whether f mostly lets a goroutine run that was waiting for the
// P. The runtime may preempt f, and under -race it shuffles its run queues, so the
// majority decides. The caller is in a bubble, on one P.
func usuallyYields(f func()) bool {
	const calls = 100
	yielded := 0
	for range calls {
		var ran atomic.Bool
		go ran.Store(true)
		f()
		if ran.Load() {
			yielded++
		}
		synctest.Wait()
	}
	return yielded > calls/2
}

func TestAWorkerYieldsAfterItsTurnOnlyIfItHasMoreToDo(t *testing.T) {
	for tasks, want := range map[int]bool{1: false, 2: true} {
		withPausedPool(t, 0, func(s pausedPool) {
			s.settings.FixedInterval = 1
			s.workers.sched = singleWorker{pausedWorkers{s.scheduler}}
			w := &worker[int]{sched: s.scheduler}
			time.Sleep(turnLength)
			assert.Equal(s.t, want, usuallyYields(func() {
				s.submitMany(tasks)
				p := s.procs.pin()
				p.pop(false, false)
				p.unpin()
				w.turnEnds = 1
				w.next()
				if w.searching != nil {
					take(&w.searching).stopSearching()
				}
			}), "%d tasks", tasks)
		})
	}
}

func TestAWorkerThatParksForgetsItsTurnAndItsSuccessor(t *testing.T) {
	withPausedPool(t, 0, func(s pausedPool) {
		s.submitMany(1)
		w := s.enter()
		w.next()
		w.turnEnds = 1
		w.at.lastWake.record(0)
		go w.park(true)
		synctest.Wait()
		s.close()
		synctest.Wait()
		assert.Zero(s.t, w.turnEnds)
		assert.Zero(s.t, w.at.lastWake.clear())
	})
}

// The worker goes on to a task of the inject queue, so the admitted one needs another.
func TestATickThatQueuesASubmittersTaskLeavesASearcher(t *testing.T) {
	withPausedPool(t, 2, func(s pausedPool) {
		s.settings.FixedInterval = 1
		s.submitMany(1)
		w := s.enter()
		const injected = -1
		_, err := s.submitBatch(s.t.Context(), []int{injected})
		require.NoError(s.t, err)
		w.at.stopSearching() // The second worker exits, as after a panic.
		s.workers.retire(true)
		s.block(request[int]{})
		s.block(request[int]{})
		s.procs.scan()[0].visitDue = true
		task, _ := w.next()
		require.Equal(s.t, injected, task)
		assert.True(s.t, w.at.hasSearcher())
	})
}

func TestTheInjectQueueDoesNotStarveTheOverflow(t *testing.T) {
	withPausedPool(t, 0, func(s pausedPool) {
		s.withShortTasks().submitMany(ringSize[int]() + 1)
		_, err := s.submitBatch(s.t.Context(), upTo(1000))
		require.NoError(s.t, err)
		w := &worker[int]{sched: s.scheduler}
		for range 4 {
			require.False(s.t, s.shared.overflow.Empty())
			w.visit(s.procs.pin())
		}
		assert.True(s.t, s.shared.overflow.Empty())
	})
}

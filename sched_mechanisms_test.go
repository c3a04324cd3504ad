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

	"github.com/forage/forage/internal/reuse"
)

// A stage is a pool whose workers are counted but never run.
type stage struct {
	*core[int]
	t *testing.T
}

type absentees struct{ employer }

func (absentees) work(*post) {}

func onStage(t *testing.T, size int, play func(stage)) {
	oneP(t)
	synctest.Test(t, func(t *testing.T) {
		opts, err := resolve(size, []Option{WithDisablePurge(true)})
		require.NoError(t, err)
		s := stage{newCore(size, func(int) {}, opts), t}
		s.crew.pool = absentees{s.core}
		play(s)
	})
}

func (s stage) trusting() stage {
	s.trust.Renew(s.clock.Now())
	return s
}

func (s stage) submitMany(n int) {
	for _, task := range upTo(n) {
		require.NoError(s.t, s.trySubmit(task))
	}
}

// enter plays a searcher up to the start of a task.
func (s stage) enter() *worker[int] {
	w := &worker[int]{pool: s.core, searching: s.procs.here()}
	_, ok := w.find()
	require.True(s.t, ok)
	return w
}

// run plays a worker through n tasks of the given length.
func (s stage) run(w *worker[int], n int, each time.Duration) {
	for range n {
		time.Sleep(each)
		s.submitMany(1)
		_, ok := w.next()
		require.True(s.t, ok)
	}
}

// block puts r in line.
func (s stage) block(r request[int]) {
	_, w, err := s.gate.admit(1, r, true)
	require.NoError(s.t, err)
	require.NotNil(s.t, w)
}

func (s stage) assertWorkers(want int) {
	s.t.Helper()
	assert.EqualValues(s.t, want, s.crew.workers.Load())
}

func TestTicksEarnTrustAndEndIt(t *testing.T) {
	onStage(t, 0, func(s stage) {
		s.submitMany(1)
		w := s.enter()
		require.True(s.t, s.trust.Ended())
		s.run(w, firstInterval, time.Microsecond)
		assert.False(s.t, s.trust.Ended(), "after short tasks")
		s.run(w, 2*maxInterval, 20*time.Microsecond)
		assert.True(s.t, s.trust.Ended(), "after long ones")
	})
}

func TestUntrustedTasksGetAWorkerEach(t *testing.T) {
	onStage(t, 0, func(s stage) {
		s.submitMany(5)
		s.assertWorkers(5)
		_, err := s.submitBatch(s.t.Context(), upTo(5))
		require.NoError(s.t, err)
		s.assertWorkers(10)
	})
}

func TestASubmitterWakesNoMoreThanAThrong(t *testing.T) {
	onStage(t, 0, func(s stage) {
		s.submitMany(2 * throng)
		s.assertWorkers(throng)
	})
}

func TestTrustLapsesInAPause(t *testing.T) {
	for pause, want := range map[time.Duration]int{reuse.Lapse / 2: 1, 2 * reuse.Lapse: 5} {
		onStage(t, 0, func(s stage) {
			s.trusting()
			time.Sleep(pause)
			s.submitMany(5)
			s.assertWorkers(want)
		})
	}
}

func TestAStalledChainWakesEveryone(t *testing.T) {
	for link, want := range map[time.Duration]int{time.Microsecond: 3, 55 * time.Microsecond: 10} {
		onStage(t, 0, func(s stage) {
			s.trusting().submitMany(10)
			s.enter()
			time.Sleep(link)
			s.enter()
			s.assertWorkers(want)
		})
	}
}

func TestAGrowingDequeWakesASecondSearcher(t *testing.T) {
	onStage(t, 0, func(s stage) {
		s.trusting().submitMany(backupDepth(ringSize[int]()))
		s.assertWorkers(1)
		s.submitMany(1)
		s.assertWorkers(2)
	})
}

func TestADryWorkerLingers(t *testing.T) {
	onStage(t, 0, func(s stage) {
		s.trusting().submitMany(1)
		w, parks := s.enter(), 0
		const rounds = 10 * lingerProbe
		for range rounds {
			_, ok := w.next()
			require.False(s.t, ok)
			go s.submitMany(1) // runs once the worker yields or parks
			_, ok = w.find()
			require.True(s.t, ok)
			if take(&w.sleeper) != nil {
				parks++
			}
		}
		assert.Less(s.t, parks, rounds/2)
	})
}

func TestPostsThatTradeWorkersShareASearcher(t *testing.T) {
	onStage(t, 0, func(s stage) {
		var other post
		other.startSearching()
		other.startSearching()
		s.trusting().waker.enter(s.procs.here(), &other, false)
		s.submitMany(2)
		s.assertWorkers(0)
	})
}

func TestOneWaiterAtATimeHasTheBaton(t *testing.T) {
	for _, c := range []struct {
		kind       kind
		size, want int
	}{{submitter, batonLimit, 2}, {submitter, batonLimit - 1, 0}, {borrower, 2, 2}, {borrower, 1, 0}} {
		onStage(t, c.size, func(s stage) {
			s.trusting().submitMany(c.size)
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

func TestAWorkerTakesAWaitersTask(t *testing.T) {
	onStage(t, 1, func(s stage) {
		s.submitMany(1)
		w := s.enter()
		s.block(request[int]{task: 7})
		task, ok := w.next()
		assert.True(s.t, ok)
		assert.Equal(s.t, 7, task)
	})
}

// crowdedTick plays a worker with 10 searchers behind it through a run of long tasks,
// before which the P was someone else's for a while. It reports whether it parked.
func (s stage) crowdedTick(others time.Duration, meanwhile func()) bool {
	s.submitMany(11)
	p := s.procs.scan()[0]
	p.endRun(s.clock.Now())
	time.Sleep(others)
	w := s.enter()
	meanwhile()
	s.run(w, p.left-1, 10*time.Microsecond)
	go func() {
		if _, ok := w.next(); !ok {
			w.find()
		}
	}()
	synctest.Wait()
	s.t.Cleanup(s.crew.close)
	return p.post.asleep() == 1
}

func TestAGlutOfWorkersParks(t *testing.T) {
	onStage(t, 0, func(s stage) {
		require.True(s.t, s.crowdedTick(0, func() {}))
		at := s.procs.here()
		assert.Equal(s.t, minInterval, s.procs.scan()[0].left, "the next run")
		s.submitMany(5)
		assert.Equal(s.t, 1, at.asleep(), "it was woken for nothing")

		for range at.searchers() { // Each enters a task that blocks.
			s.enter()
		}
		assert.False(s.t, at.glut.Load(), "after the last searcher")
	})
}

func TestNoGlutOnAPThatOthersUse(t *testing.T) {
	onStage(t, 0, func(s stage) {
		assert.False(s.t, s.crowdedTick(time.Millisecond, func() {}), "beside a neighbour")
	})
	onStage(t, 0, func(s stage) {
		assert.False(s.t, s.crowdedTick(0, func() { time.Sleep(time.Microsecond); s.enter() }), "after a task that blocked")
	})
}

func TestWorkersYieldWhenTheirBudgetIsSpent(t *testing.T) {
	onStage(t, 0, func(s stage) {
		s.settings.FixedInterval = 1
		s.trusting().submitMany(1)
		w := s.enter()
		s.run(w, 1, 0)
		// Only a worker that yields drops the link.
		yields := func(after time.Duration) bool {
			time.Sleep(after)
			s.submitMany(1)
			s.procs.here().link.forged.Store(1)
			_, ok := w.next()
			require.True(s.t, ok)
			return s.procs.here().link.forged.Load() == 0
		}
		assert.False(s.t, yields(yieldAfter/2))
		assert.True(s.t, yields(yieldAfter/2))
	})
}

func TestOverflowPassesThroughNoLock(t *testing.T) {
	onStage(t, 0, func(s stage) {
		s.trusting().submitMany(ringSize[int]() + 1)
		assert.Equal(s.t, ringSize[int]()/2, s.shared.len())
		assert.Zero(s.t, s.shared.inject.len.Load())
	})
}

func TestProcsUseTheAssembly(t *testing.T) {
	onStage(t, 0, func(s stage) {
		s.submitMany(1)
		assert.Equal(s.t, haveAsm, s.procs.scan()[0].asm)
	})
}

func TestARetryLoopGivesWayToWorkers(t *testing.T) {
	for gap, want := range map[time.Duration]bool{0: true, 2 * spinGap: false} {
		onStage(t, 1, func(s stage) {
			s.opts.Nonblocking = true
			s.submitMany(1)
			var ran atomic.Bool
			yielded := 0
			for range 20 {
				time.Sleep(spinRun * gap)
				ran.Store(false)
				go ran.Store(true)
				for range spinRun {
					require.True(s.t, s.submit(s.t.Context(), 0, true) == ErrPoolOverload)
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

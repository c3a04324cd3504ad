//go:build !explore && !purego

package forage

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWorkerSleepsForTheSubmitterThatItAdmits(t *testing.T) {
	for name, c := range map[string]struct {
		size, running, waiters int
		sleeps                 bool
	}{
		"another task is running":  {size: 2, running: 2, waiters: 1, sleeps: true},
		"no other task is running": {size: 1, running: 1, waiters: 1},
		"many tasks are queued":    {size: 8, running: 2, waiters: 1},
		"more submitters wait":     {size: 2, running: 2, waiters: 2},
	} {
		t.Run(name, func(t *testing.T) {
			withPausedPool(t, c.size, func(s pausedPool) {
				s.submitMany(c.size)
				var w *worker[int]
				for range c.running {
					w = s.enter()
				}
				for range c.waiters {
					s.block(request[int]{task: 7})
				}
				_, ok := w.next()
				assert.Equal(s.t, c.sleeps, w.wait == forSubmitters)
				assert.Equal(s.t, c.sleeps, !ok)
				assert.Equal(s.t, c.waiters-1, s.waiting())
			})
		})
	}
}

func TestAWorkerSleepsForASubmitterOnceTheQueueIsLow(t *testing.T) {
	withPausedPool(t, 6, func(s pausedPool) {
		s.settings.FixedInterval = maxInterval
		s.submitMany(6)
		s.enter()
		w := s.enter()
		s.block(request[int]{task: 7})
		ran := 0
		for _, ok := w.next(); ok; _, ok = w.next() {
			ran++
		}
		assert.Equal(s.t, 4, ran)
		assert.Equal(s.t, 1, s.stats().Queued)
	})
}

func TestEverySubmitterGoesFirstAfterALostTimeSlice(t *testing.T) {
	for gap, sleeps := range map[time.Duration]bool{lostSlice / 2: false, lostSlice: true} {
		withGap := func(s pausedPool) {
			s.settings.FixedInterval = 1
			s.submitMany(1)
			w := s.enter()
			for range 4 {
				s.block(request[int]{task: 7})
			}
			time.Sleep(time.Microsecond)
			w.next()
			time.Sleep(gap)
			w.turnEnds = 0
			w.next()
			assert.Equal(s.t, sleeps, w.wait == forSubmitters, "after %v", gap)
		}
		withPausedPool(t, 1, withGap)
	}
}

func TestASubmitterThatWasBlockedWakesFewerWorkers(t *testing.T) {
	withPausedPool(t, 2, func(s pausedPool) {
		s.submitMany(2)
		w := s.enter()
		resume := s.block(request[int]{})
		w.next()
		resume()
		s.resize(0)
		s.submitMany(2 * maxPendingWakesWhenFull)
		assert.EqualValues(s.t, maxPendingWakesWhenFull, w.at.searchers())

		w.at.counts.Store(0)
		s.submitMany(2 * maxPendingWakesWhenFull)
		assert.EqualValues(s.t, 2*maxPendingWakesWhenFull, w.at.searchers(), "once there has been no searcher")
	})
}

// goFind lets w look for its next task, and returns a channel that will have it.
func goFind(w *worker[int]) <-chan int {
	found := make(chan int, 1)
	go func() {
		task, _ := w.find()
		found <- task
	}()
	synctest.Wait()
	return found
}

func TestTheLastSubmitterToRunWakesTheWorker(t *testing.T) {
	withPausedPool(t, 2, func(s pausedPool) {
		s.settings.FixedInterval = maxInterval
		s.submitMany(2)
		s.enter()
		w := s.enter()
		first, second := s.block(request[int]{task: 7}), s.block(request[int]{task: 8})
		w.next()
		w.next()
		found := goFind(w)
		assert.True(s.t, w.at.hasSearcher(), "the queued task has no searcher")
		second()
		synctest.Wait()
		require.Empty(s.t, found, "the worker did not wait for both")
		first()
		assert.Equal(s.t, 8, <-found)
	})
}

// If it parked, the submitter's next task would wake it ahead of other woken submitters.
func TestAWorkerThatRunsDryWaitsForItsSubmittersAsASearcher(t *testing.T) {
	withPausedPool(t, 1, func(s pausedPool) {
		s.submitMany(1)
		w := s.enter()
		resume := s.block(request[int]{})
		w.next()
		_, ok := w.next()
		require.False(s.t, ok)
		found := goFind(w)
		assert.Zero(s.t, w.at.numIdle())
		require.NoError(s.t, s.trySubmit(7))
		resume()
		assert.Equal(s.t, 7, <-found)
	})
}

func TestOvertakenSearchersGetTheirTasks(t *testing.T) {
	for name, c := range map[string]struct {
		change func(pausedPool)
		parks  bool
	}{
		"tasks of unknown length": {func(pausedPool) {}, true},
		"short tasks":             {func(s pausedPool) { s.withShortTasks() }, false},
		"a contended P":           {func(s pausedPool) { s.procs.here().contended.set(true) }, false},
		"the searchers have gone": {func(s pausedPool) { s.procs.here().counts.Store(0); s.workers.live.Store(0) }, false},
	} {
		withPausedPool(t, 0, func(s pausedPool) {
			s.settings.FixedInterval = maxInterval
			s.submitMany(2)
			w := s.enter()
			_, ok := w.next()
			require.True(s.t, ok, "before any searcher was overtaken")
			w.next()
			found := goFind(w) // It parks, with the second task's searcher yet to run.
			require.NoError(s.t, s.trySubmit(7))
			require.Equal(s.t, 7, <-found)

			c.change(s)
			s.submitMany(1)
			w.next()
			assert.Equal(s.t, c.parks, w.wait == forTask, name)
		})
	}
}

// A turn that lasted for lostSlice would make the P contended for every other pool too.
func TestATurnOnAContendedPIsLongButEnds(t *testing.T) {
	withPausedPool(t, 0, func(s pausedPool) {
		w := &worker[int]{sched: s.scheduler, at: s.procs.here()}
		w.at.contended.set(true)
		w.at.counts.Store(enoughSearchers + 1)
		assert.False(s.t, w.turnIsOver(0))
		assert.False(s.t, w.turnIsOver(longTurnLength))
		assert.True(s.t, w.turnIsOver(lostSlice/4))
	})
}

func TestALongGapIsLostTimeOnlyWhileWorkWaits(t *testing.T) {
	for c, want := range map[struct{ waiters, backlog int }]bool{
		{}: false, {waiters: 1}: false, {waiters: 2}: true, {backlog: 1}: true,
	} {
		withPausedPool(t, 2, func(s pausedPool) {
			s.submitMany(2)
			w := s.enter()
			for range c.waiters {
				s.block(request[int]{})
			}
			s.backlog.places = int64(c.backlog)
			assert.Equal(s.t, want, w.workWaits(s.procs.scan()[0]), "%+v", c)
		})
	}
}

// tickAfter plays a task of the given length, after which the worker ticks. It
// reports whether the worker has yielded, and so will begin a new turn.
func (s pausedPool) tickAfter(w *worker[int], length time.Duration) (yielded bool) {
	time.Sleep(length)
	_, ok := w.next()
	require.True(s.t, ok)
	return w.turnEnds == 0
}

func TestAWorkerYieldsWhenItsTurnIsOver(t *testing.T) {
	withPausedPool(t, 0, func(s pausedPool) {
		s.settings.FixedInterval = 1
		s.workers.sched = singleWorker{pausedWorkers{s.scheduler}}
		s.withShortTasks().submitMany(10)
		w := s.enter()
		assert.False(s.t, s.tickAfter(w, turnLength), "at the first tick")
		assert.False(s.t, s.tickAfter(w, turnLength/2))
		assert.True(s.t, s.tickAfter(w, turnLength/2))
	})
}

func TestAWorkerParksWhereManySearchersWait(t *testing.T) {
	for searchers, parks := range map[int]bool{enoughSearchers: false, enoughSearchers + 1: true} {
		withPausedPool(t, 0, func(s pausedPool) {
			s.settings.FixedInterval = 1
			s.submitMany(searchers + 1)
			w := s.enter()
			w.next()
			assert.Equal(s.t, parks, w.wait == forTask, "%d searchers", searchers)
		})
	}
}

// Among many searchers every tick ends with the worker's parking.
func TestATickIsFollowedByAVisitThoughTheWorkerParks(t *testing.T) {
	withPausedPool(t, 0, func(s pausedPool) {
		s.settings.FixedInterval = 2
		s.submitMany(enoughSearchers + 8)
		w := s.enter()
		const injected = -1
		s.enqueueShared(injected)
		w.next()
		w.next()
		require.Equal(s.t, forTask, w.wait)
		task, _ := (&worker[int]{sched: s.scheduler, searching: s.procs.here()}).find()
		assert.Equal(s.t, injected, task)
	})
}

// A goroutine that yields waits in the runtime's global queue, and so does one that
// has been preempted. If a worker went there too, they would alternate.
func TestWorkersKeepOutOfTheGlobalQueue(t *testing.T) {
	oneP(t)
	p, err := NewPool(1, WithBacklog(1000))
	require.NoError(t, err)
	defer p.Release()
	const tasks = 200
	var ran atomic.Int64
	for range tasks {
		require.NoError(t, p.Submit(func() {
			for start := time.Now(); time.Since(start) < longTurnLength/2; {
			}
			ran.Add(1)
		}))
	}
	yields := 0
	for ; ran.Load() < tasks; yields++ {
		runtime.Gosched()
	}
	assert.Less(t, yields, tasks/8)
}

// A lockedContext needs a lock for Done, which only the first call finds free.
type lockedContext struct {
	context.Context
	asked    atomic.Bool
	unlocked chan struct{}
}

func (c *lockedContext) Done() <-chan struct{} {
	if c.asked.Swap(true) {
		<-c.unlocked
	}
	return c.Context.Done()
}

// The worker sleeps as a searcher, so nothing may keep the submitter from waking it.
func TestNoTaskWaitsForTheContextOfAnAdmittedSubmitter(t *testing.T) {
	oneP(t)
	synctest.Test(t, func(t *testing.T) {
		p, err := NewPool(2)
		require.NoError(t, err)
		defer p.Release()
		ctx := &lockedContext{Context: t.Context(), unlocked: make(chan struct{})}
		defer close(ctx.unlocked)
		free := make(chan struct{})
		require.NoError(t, p.Submit(func() { <-free }))
		require.NoError(t, p.Submit(func() { <-ctx.unlocked }))
		var ran atomic.Bool
		go func() { assert.NoError(t, p.SubmitContext(ctx, func() { ran.Store(true) })) }()
		synctest.Wait()
		close(free)
		synctest.Wait()
		assert.True(t, ran.Load())
	})
}

// The last tick of a burst nearly always finds tasks in the backlog.
func TestAPauseBetweenBurstsIsNotALostTimeSlice(t *testing.T) {
	for _, runsDry := range []bool{false, true} {
		withPausedPool(t, 0, func(s pausedPool) {
			s.settings.FixedInterval = 2
			s.submitMany(3)
			s.backlog.places = 8
			w := s.enter()
			time.Sleep(time.Microsecond)
			w.next()
			w.next() // This ticks, and takes the last task.
			w.next()
			if runsDry {
				_, n, _ := w.search()
				require.Zero(s.t, n)
			}
			time.Sleep(lostSlice)
			s.submitMany(1)
			w.next()
			assert.Equal(s.t, !runsDry, w.at.contended.Load())
		})
	}
}

// A worker that parks at the end of its turn, and is the next that its submitter wakes,
// would keep the P with that submitter through runnext. The pools would then change
// places once in a time slice, which is hundreds of tasks.
func TestTwoFullPoolsTakeTurnsOnOneP(t *testing.T) {
	if testing.Short() {
		t.Skip("under emulation a time slice holds too few tasks")
	}
	oneP(t)
	const tasks = 20_000
	var (
		last          atomic.Pointer[Pool]
		ran, switches atomic.Int64
		submitters    sync.WaitGroup
	)
	for range 2 {
		p, err := NewPool(100)
		require.NoError(t, err)
		task := func() {
			if ran.Add(1); last.Swap(p) != p {
				switches.Add(1)
			}
			for start := time.Now(); time.Since(start) < 10*time.Microsecond; {
			}
		}
		submitters.Go(func() {
			for ran.Load() < tasks {
				assert.NoError(t, p.Submit(task))
			}
			assert.NoError(t, p.ReleaseTimeout(time.Minute))
		})
	}
	submitters.Wait()
	assert.Greater(t, switches.Load(), int64(tasks/200))
}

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

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/handoff"
	"github.com/forage/forage/internal/reuse"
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
			withManualPool(t, c.size, func(s manualPool) {
				s.submitMany(c.size)
				var w *worker[int]
				for range c.running {
					w = s.enter()
				}
				for range c.waiters {
					s.block(admit.Request[int]{Task: 7})
				}
				_, ok := s.next(w)
				assert.Equal(s.t, c.sleeps, w.wait == forSubmitters)
				assert.Equal(s.t, c.sleeps, !ok)
				assert.Equal(s.t, c.waiters-1, s.line.Waiting())
			})
		})
	}
}

func TestAWorkerSleepsForASubmitterOnceTheQueueIsLow(t *testing.T) {
	withManualPool(t, 6, func(s manualPool) {
		s.fixInterval(maxInterval)
		s.submitMany(6)
		s.enter()
		w := s.enter()
		s.block(admit.Request[int]{Task: 7})
		ran := 0
		for _, ok := s.next(w); ok; _, ok = s.next(w) {
			ran++
		}
		assert.Equal(s.t, 4, ran)
		assert.Equal(s.t, 1, s.stats().Queued)
	})
}

func TestEverySubmitterGoesFirstAfterALostTimeSlice(t *testing.T) {
	for gap, sleeps := range map[time.Duration]bool{lostSlice / 2: false, lostSlice: true} {
		withGap := func(s manualPool) {
			s.fixInterval(1)
			s.submitMany(1)
			w := s.enter()
			for range 4 {
				s.block(admit.Request[int]{Task: 7})
			}
			time.Sleep(time.Microsecond)
			s.next(w)
			time.Sleep(gap)
			w.turnEnds = 0
			s.next(w)
			assert.Equal(s.t, sleeps, w.wait == forSubmitters, "after %v", gap)
		}
		withManualPool(t, 1, withGap)
	}
}

func TestASubmitterThatJoinsABacklogGoesFirstOnAContendedP(t *testing.T) {
	for _, contended := range []bool{false, true} {
		withManualPool(t, 1, func(s manualPool) {
			s.fixInterval(maxInterval)
			s.submitMany(1 + 4)
			w := s.enter()
			for range 3 {
				s.block(admit.Request[int]{})
			}
			w.at.Contended.Set(contended)
			s.next(w)
			assert.Equal(s.t, contended, w.wait == forSubmitters)
			assert.Equal(s.t, 2, s.line.Waiting())
		}, WithBacklog(4))
	}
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
	withManualPool(t, 2, func(s manualPool) {
		s.fixInterval(maxInterval)
		s.submitMany(2)
		s.enter()
		w := s.enter()
		first, second := s.block(admit.Request[int]{Task: 7}), s.block(admit.Request[int]{Task: 8})
		s.next(w)
		s.next(w)
		found := goFind(w)
		assert.True(s.t, w.at.HasSearcher(), "the queued task has no searcher")
		second()
		synctest.Wait()
		require.Empty(s.t, found, "the worker did not wait for both")
		first()
		assert.Equal(s.t, 8, <-found)
	})
}

// If it parked, the submitter's next task would wake it ahead of other woken submitters.
func TestAWorkerThatRunsDryWaitsForItsSubmittersAsASearcher(t *testing.T) {
	withManualPool(t, 1, func(s manualPool) {
		s.submitMany(1)
		w := s.enter()
		resume := s.block(admit.Request[int]{})
		s.next(w)
		_, ok := s.next(w)
		require.False(s.t, ok)
		found := goFind(w)
		assert.Zero(s.t, w.at.NumIdle())
		require.NoError(s.t, s.trySubmit(7))
		resume()
		assert.Equal(s.t, 7, <-found)
	})
}

func TestOvertakenSearchersGetTheirTasks(t *testing.T) {
	for name, c := range map[string]struct {
		change func(manualPool)
		parks  bool
	}{
		"tasks of unknown length": {func(manualPool) {}, true},
		"short tasks":             {func(s manualPool) { s.withShortTasks() }, false},
		"a contended P":           {func(s manualPool) { s.procs.here().Contended.Set(true) }, false},
		"the searchers have gone": {func(s manualPool) { s.setSearchers(0) }, false},
	} {
		withManualPool(t, 0, func(s manualPool) {
			s.fixInterval(maxInterval)
			s.submitMany(2)
			w := s.enter()
			_, ok := s.next(w)
			require.True(s.t, ok, "before any searcher was overtaken")
			s.next(w)
			found := goFind(w) // It parks, with the second task's searcher yet to run.
			require.NoError(s.t, s.trySubmit(7))
			require.Equal(s.t, 7, <-found)

			c.change(s)
			s.submitMany(1)
			s.next(w)
			assert.Equal(s.t, c.parks, w.wait == forTask, name)
		})
	}
}

// A turn that lasted for lostSlice would make the P contended for every other pool too.
func TestATurnOnAContendedPIsLongButEnds(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		w := &worker[int]{sched: s.scheduler, at: s.procs.here()}
		w.at.Contended.Set(true)
		s.setSearchers(enoughSearchers + 1)
		assert.False(s.t, w.turnIsOver(0))
		assert.False(s.t, w.turnIsOver(longTurnLength))
		assert.True(s.t, w.turnIsOver(lostSlice/4))
	})
}

func TestALongGapIsLostTimeOnlyWhileWorkWaits(t *testing.T) {
	for c, want := range map[struct{ waiters, backlog, shared int }]bool{
		{}: false, {waiters: 1}: false, {waiters: 2}: true, {backlog: 3}: true, {shared: 1}: true,
	} {
		withManualPool(t, 2, func(s manualPool) {
			s.submitMany(2 + c.backlog)
			w := s.enter()
			for range c.waiters {
				s.block(admit.Request[int]{})
			}
			if c.backlog > 0 {
				s.next(w)
			}
			s.shared.add(false, upTo(c.shared))
			assert.Equal(s.t, want, w.workWaits(), "%+v", c)
		}, WithBacklog(c.backlog))
	}
}

// tickAfter plays a task of the given length, after which the worker ticks. It
// reports whether the worker has yielded, and so will begin a new turn.
func (s manualPool) tickAfter(w *worker[int], length time.Duration) (yielded bool) {
	time.Sleep(length)
	_, ok := s.next(w)
	require.True(s.t, ok)
	return w.turnEnds == 0
}

func TestAWorkerYieldsWhenItsTurnIsOver(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		s.fixInterval(1)
		s.withOneWorker()
		s.withShortTasks().submitMany(10)
		w := s.enter()
		assert.False(s.t, s.tickAfter(w, turnLength), "at the first tick")
		assert.False(s.t, s.tickAfter(w, turnLength/2))
		assert.True(s.t, s.tickAfter(w, turnLength/2))
	})
}

func TestAWorkerParksWhereManySearchersWait(t *testing.T) {
	for searchers, parks := range map[int]bool{enoughSearchers: false, enoughSearchers + 1: true} {
		withManualPool(t, 0, func(s manualPool) {
			s.fixInterval(1)
			s.submitMany(searchers + 1)
			w := s.enter()
			s.next(w)
			assert.Equal(s.t, parks, w.wait == forTask, "%d searchers", searchers)
		})
	}
}

// Among many searchers every tick ends with the worker's parking.
func TestATickIsFollowedByAVisitThoughTheWorkerParks(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		s.fixInterval(2)
		s.submitMany(enoughSearchers + 8)
		w := s.enter()
		const injected = -1
		s.EnqueueShared(injected)
		s.next(w)
		s.next(w)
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
		withManualPool(t, 0, func(s manualPool) {
			s.fixInterval(2)
			s.submitMany(1)
			w := s.enter()
			time.Sleep(time.Microsecond)
			s.procs.scan()[0].contention.update(s.clock.Now(), true)
			s.next(w)
			if runsDry {
				_, n := w.search()
				require.Zero(s.t, n)
			}
			time.Sleep(lostSlice)
			s.submitMany(1)
			s.next(w)
			assert.Equal(s.t, !runsDry, w.at.Contended.Load())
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

func TestTheCallerOfForYieldsOnceATurn(t *testing.T) {
	oneP(t)
	for gap, want := range map[time.Duration]bool{0: false, longTurnLength: true} {
		synctest.Test(t, func(t *testing.T) {
			p, err := NewPool(1)
			require.NoError(t, err)
			p.Release() // Without workers, the caller has no other reason to stop.
			time.Sleep(longTurnLength)
			p.sched.yieldIfDue()
			assert.Equal(t, want, usuallyYields(func() {
				p.sched.procs.scan()[0].callerYielded -= gap // as if that long had passed
				For(p, 2, func(int) {})
			}), "%v apart", gap)
		})
	}
}

func TestForOfOnePartAllocatesNoLoop(t *testing.T) {
	p, err := NewPool(1)
	require.NoError(t, err)
	p.Release() // With no worker to ask for, a loop allocates the same for any n.
	var parts []int
	For(p, 1, func(i int) { parts = append(parts, i) })
	assert.Equal(t, []int{0}, parts)
	allocs := func(n int) float64 { return testing.AllocsPerRun(20, func() { For(p, n, func(int) {}) }) }
	assert.LessOrEqual(t, allocs(1), 1.0)
	assert.Greater(t, allocs(2), 1.0)
	assert.Panics(t, func() { For(p, 1, func(int) { panic("part") }) })
}

func TestOnlyAPlainSubmitterIsHandedTheP(t *testing.T) {
	for name, c := range map[string]struct {
		kind           admit.Kind
		locked, sleeps bool
	}{
		"a submitter":    {sleeps: true},
		"a caller of Do": {kind: admit.Inline},
		"locked threads": {locked: true},
	} {
		withManualPool(t, 2, func(s manualPool) {
			s.settings.LockedThreads = c.locked
			s.withShortTasks().submitMany(2)
			s.enter()
			w := s.enter()
			s.block(admit.Request[int]{Kind: c.kind})
			s.next(w)
			assert.Equal(s.t, c.sleeps, w.wait == forSubmitters, name)
		})
	}
}

// The worker goes on to the task that was queued first, so the admitted one needs another.
func TestAWorkerThatQueuesASubmittersTaskLeavesASearcher(t *testing.T) {
	for _, interval := range []int{1, maxInterval} {
		withManualPool(t, 2, func(s manualPool) {
			s.fixInterval(interval)
			s.submitMany(2)
			w := s.enter()
			w.at.StopSearching() // The second worker exits, as after a panic.
			s.workers.Retire()
			s.block(admit.Request[int]{})
			s.block(admit.Request[int]{})
			_, ok := s.next(w)
			require.True(s.t, ok)
			assert.True(s.t, w.at.HasSearcher(), "interval %d", interval)
		})
	}
}

func TestContentionNeedsWaitingWorkAndIsForgotten(t *testing.T) {
	var c contention
	now := time.Second
	tickAfter := func(gap time.Duration, busy bool) bool {
		now += gap
		return c.update(now, busy)
	}
	assert.False(t, tickAfter(0, true), "at the first tick")
	assert.False(t, tickAfter(lostSlice-1, false))
	assert.False(t, tickAfter(lostSlice, true), "after a tick at which nothing waited")
	assert.True(t, tickAfter(lostSlice, false))
	assert.True(t, tickAfter(contentionMemory-1, false))
	assert.False(t, tickAfter(1, false))
}

func TestAWorkerOfABacklogOrAThreadHasALongerTurn(t *testing.T) {
	for c, want := range map[struct{ backlog, locked bool }]time.Duration{
		{}: turnLength, {backlog: true}: longTurnLength, {locked: true}: longTurnLength,
	} {
		withManualPool(t, 1, func(s manualPool) {
			s.settings.LockedThreads = c.locked
			if c.backlog {
				s.submitMany(3)
				s.finish()
			}
			w := &worker[int]{sched: s.scheduler, at: s.procs.here()}
			w.turnIsOver(0)
			assert.False(s.t, w.turnIsOver(want-1), "%+v", c)
			assert.True(s.t, w.turnIsOver(want), "%+v", c)
		}, WithBacklog(2))
	}
}

func TestAWorkerParksAfterItsTurnOnlyIfAnotherWillTakeOver(t *testing.T) {
	for c, want := range map[struct{ searchers, woken int }]workerWait{
		{searchers: 1}: forNothing, {searchers: 2}: forTask,
		{searchers: 1, woken: 1}: forSubmitters, {searchers: 2, woken: 1}: forTask,
	} {
		withManualPool(t, 0, func(s manualPool) {
			s.fixInterval(1)
			s.withShortTasks().submitMany(10)
			w := s.enter()
			s.setSearchers(c.searchers)
			w.woken = new(handoff.Woken)
			for range c.woken {
				w.woken.Add()
			}
			w.turnEnds = 1
			time.Sleep(turnLength)
			s.next(w)
			assert.Equal(s.t, want, w.wait, "%+v", c)
		})
	}
}

func TestAWorkerThatYieldsCountsAsASearcher(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		s.submitMany(1)
		w := s.enter()
		w.at.LastWake.Record(0)
		w.yield()
		w.yield()
		assert.EqualValues(s.t, 1, w.at.Searchers())
		assert.Zero(s.t, w.at.LastWake.Clear(), "its absence would be blamed on a task")
	})
}

func TestLongCallsOfDoAreNotTakenForShort(t *testing.T) {
	withManualPool(t, 2, func(s manualPool) {
		for range maxInterval {
			time.Sleep(20 * time.Microsecond)
			s.endInline()
		}
		assert.True(s.t, s.shortTasks.Unknown())
		for range maxInterval {
			s.endInline()
		}
		assert.True(s.t, s.shortTasks.Known(&s.clock), "after short ones")
	})
}

// overtake fills the pool and leaves one caller woken and another being overtaken, so
// that wanted is clear. It returns a worker that is in a task.
func (s manualPool) overtake(size int) *worker[int] {
	s.withShortTasks().submitMany(size)
	w := s.enter()
	s.block(admit.Request[int]{Kind: admit.Inline})
	s.block(admit.Request[int]{Kind: admit.Inline})
	s.finish()
	require.Equal(s.t, 1, s.line.Waiting())
	require.False(s.t, s.gate.Wanted())
	return w
}

func TestAStarvingCallerIsServedAtATickOrByDo(t *testing.T) {
	for name, end := range map[string]func(manualPool, *worker[int]){
		"tick": func(s manualPool, w *worker[int]) { s.next(w) },
		"Do": func(s manualPool, _ *worker[int]) {
			s.procs.scan()[0].calls = maxInterval - 1
			s.endInline()
		},
	} {
		for wait, left := range map[time.Duration]int{reuse.Lifetime / 2: 1, admit.StarvationThreshold: 0} {
			withManualPool(t, 4, func(s manualPool) {
				s.fixInterval(1)
				w := s.overtake(4)
				time.Sleep(wait)
				end(s, w)
				assert.Equal(s.t, left, s.line.Waiting(), "%s after %v", name, wait)
			})
		}
	}
}

func TestAJobsSlotIsWantedByACallerThatIsBeingOvertaken(t *testing.T) {
	withManualPool(t, 4, func(s manualPool) {
		assert.False(s.t, s.line.SlotWanted())
		s.overtake(4)
		assert.True(s.t, s.line.SlotWanted())
	})
}

// The submitter ahead in the line is slow to wake, which gives later callers their chance.
func TestABlockedSubmitterIsOvertakenForAMillisecondAtMost(t *testing.T) {
	withManualPool(t, 16, func(s manualPool) {
		s.withOneWorker()
		s.withShortTasks().submitMany(16)
		w := s.enter()
		s.block(admit.Request[int]{})
		s.block(admit.Request[int]{})
		s.finish()
		overtook := 0
		for start := time.Now(); s.line.Waiting() > 0; time.Sleep(time.Microsecond) {
			require.LessOrEqual(s.t, time.Since(start), admit.StarvationThreshold+2*tickPeriod)
			w.turnEnds = 0
			s.next(w)
			if s.trySubmit(0) == nil {
				overtook++
			}
		}
		assert.Greater(s.t, overtook, 900)
	})
}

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
		withManualPool(t, 0, func(s manualPool) {
			s.fixInterval(1)
			s.withOneWorker()
			w := &worker[int]{sched: s.scheduler}
			time.Sleep(turnLength)
			assert.Equal(s.t, want, usuallyYields(func() {
				s.submitMany(tasks)
				p := s.procs.pin()
				p.pop(false, false)
				p.unpin()
				w.turnEnds = 1
				s.next(w)
				if w.searching != nil {
					take(&w.searching).StopSearching()
				}
			}), "%d tasks", tasks)
		})
	}
}

func TestAWorkerThatParksForgetsItsTurnAndItsSuccessor(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		s.submitMany(1)
		w := s.enter()
		s.next(w)
		w.turnEnds = 1
		w.at.LastWake.Record(0)
		go w.park(true)
		synctest.Wait()
		s.line.Close()
		synctest.Wait()
		assert.Zero(s.t, w.turnEnds)
		assert.Zero(s.t, w.at.LastWake.Clear())
	})
}

// The worker goes on to a task of the inject queue, so the admitted one needs another.
func TestATickThatQueuesASubmittersTaskLeavesASearcher(t *testing.T) {
	withManualPool(t, 2, func(s manualPool) {
		s.fixInterval(1)
		s.submitMany(1)
		w := s.enter()
		const injected = -1
		_, err := s.submitAll([]int{injected})
		require.NoError(s.t, err)
		w.at.StopSearching() // The second worker exits, as after a panic.
		s.workers.Retire()
		s.block(admit.Request[int]{})
		s.block(admit.Request[int]{})
		s.procs.scan()[0].visitDue = true
		task, _ := s.next(w)
		require.Equal(s.t, injected, task)
		assert.True(s.t, w.at.HasSearcher())
	})
}

func TestTheInjectQueueDoesNotStarveTheOverflow(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		s.withShortTasks().submitMany(ringSize[int]() + 1)
		_, err := s.submitAll(upTo(1000))
		require.NoError(s.t, err)
		w := &worker[int]{sched: s.scheduler}
		for range 4 {
			require.False(s.t, s.shared.overflow.Empty())
			w.visit(s.procs.pin())
		}
		assert.True(s.t, s.shared.overflow.Empty())
	})
}

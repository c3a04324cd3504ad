// These tests predict the order of tasks, which takes real pinning to one P.
//go:build !explore && !purego

package forage

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/workers"
)

// oneP gives a test a single P, and so a single deque.
func oneP(t *testing.T) {
	old := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

// A manualPool is a pool whose workers are counted but never run, so that a test can play them.
type manualPool struct {
	*scheduler[int]
	t     *testing.T
	fixed *bool // the interval does not adapt
}

type idleWorkers struct{ workers.Scheduler }

func (idleWorkers) Work(*workers.Proc) {}

// With a singleWorker, tasks never seem to need a second worker.
type singleWorker struct{ workers.Scheduler }

func (singleWorker) InFlight() int64 { return 1 }

func withManualPool(t *testing.T, size int, play func(manualPool), options ...Option) {
	oneP(t)
	synctest.Test(t, func(t *testing.T) {
		opts, err := resolve(size, append(options, WithDisablePurge(true)))
		require.NoError(t, err)
		s := manualPool{newScheduler(size, func(int) {}, opts), t, new(bool)}
		s.workers.Init(idleWorkers{s.scheduler}, s.gate.Lent())
		play(s)
	})
}

func (s manualPool) withShortTasks() manualPool {
	s.shortTasks.Renew(s.clock.Now())
	return s
}

func (s manualPool) withOneWorker() {
	s.workers.Init(singleWorker{idleWorkers{s.scheduler}}, s.gate.Lent())
}

// fixInterval has workers tick after every n calls of next.
func (s manualPool) fixInterval(n int) {
	s.setInterval(n)
	*s.fixed = true
}

func (s manualPool) next(w *worker[int]) (task int, ok bool) {
	if *s.fixed {
		s.keepInterval()
	}
	return w.next()
}

func (s manualPool) submitMany(n int) {
	for _, task := range upTo(n) {
		require.NoError(s.t, s.trySubmit(task))
	}
}

// enter plays a searcher up to the start of a task.
func (s manualPool) enter() *worker[int] {
	w := &worker[int]{sched: s.scheduler, searching: s.procs.here()}
	_, ok := w.find()
	require.True(s.t, ok)
	return w
}

// run plays a worker through n tasks of the given length.
func (s manualPool) run(w *worker[int], n int, each time.Duration) {
	for range n {
		time.Sleep(each)
		s.submitMany(1)
		w.turnEnds = 0 // Nobody else is there to take the P.
		_, ok := s.next(w)
		require.True(s.t, ok)
	}
}

// block puts r in line, and returns a function that plays its caller once it is served.
func (s manualPool) block(r admit.Request[int]) (resume func()) {
	_, w, err := s.line.Admit(&r, 1)
	require.NoError(s.t, err)
	require.NotNil(s.t, w)
	return func() { require.NoError(s.t, s.line.Await(r.Ctx, w)) }
}

// setSearchers makes n the number of searchers on this P.
func (s manualPool) setSearchers(n int) {
	at := s.procs.here()
	for at.Searchers() < n {
		at.StartSearching()
	}
	for at.Searchers() > n {
		at.StopSearching()
	}
}

func (s manualPool) assertWorkers(want int) {
	s.t.Helper()
	assert.EqualValues(s.t, want, s.workers.Live())
}

// oneWorker returns a pool with one worker, which runs fn and ticks after every so many
// tasks. So it takes them in an order that a test can predict.
func oneWorker(t *testing.T, interval int, fn func(int)) *scheduler[int] {
	oneP(t)
	var c *poolCore[int]
	c = newRoot(0, func(task int) {
		fn(task)
		c.sched.keepInterval()
	}, new(Options))
	s := c.sched
	s.workers.Init(singleWorker{s}, s.gate.Lent())
	s.setInterval(interval)
	s.shortTasks.Renew(s.clock.Now())
	t.Cleanup(func() { require.NoError(t, s.methods().ReleaseContext(context.Background())) })
	return s
}

func (s *scheduler[T]) setInterval(n int) {
	p := s.procs.pin()
	p.left = n
	p.interval.Store(int64(n))
	p.unpin()
}

// keepInterval makes this interval look as if it included idle time, so that the next is
// as long.
func (s *scheduler[T]) keepInterval() {
	p := s.procs.pin()
	p.ranDry = true
	p.unpin()
}

func (s *scheduler[T]) methods() poolMethods {
	return poolMethods{&poolCore[T]{Line: s.line, sched: s, opts: s.opts}}
}

func (s *scheduler[T]) stats() Stats { return s.methods().Stats() }

// trySubmit and submitAll never pause, since no other worker would end the pause.

func (s *scheduler[T]) trySubmit(task T) error {
	if s.submitFast(task) {
		return nil
	}
	paid, _, err := s.line.Admit(&admit.Request[T]{Task: task, NoWait: true}, 1)
	if paid > 0 {
		s.Enqueue(task)
	}
	return err
}

func (s *scheduler[T]) submitAll(tasks []T) (paid int, err error) {
	paid, _, err = s.line.Admit(&admit.Request[T]{NoWait: true}, len(tasks))
	s.enqueueShared(false, tasks[:paid]...)
	return paid, err
}

func inBubble(test func(*testing.T)) func(*testing.T) {
	return func(t *testing.T) { synctest.Test(t, test) }
}

func upTo(n int) (tasks []int) {
	for i := range n {
		tasks = append(tasks, i+1)
	}
	return tasks
}

// A local task resubmits itself while a burst waits in the inject queue. Neither
// may starve the other: each tick takes tickCap tasks, of which one runs at once
// and the rest queue up.
func TestTickFairnessBound(t *testing.T) { synctest.Test(t, testTickFairnessBound) }

func testTickFairnessBound(t *testing.T) {
	const local, burst, interval = 0, 1000, 61
	var (
		s     *scheduler[int]
		order []int
		left  = burst
	)
	s = oneWorker(t, interval, func(task int) {
		order = append(order, task)
		if len(order) == 1 {
			_, err := s.submitAll(upTo(burst))
			assert.NoError(t, err)
		}
		if task != local {
			left--
		} else if left > 0 {
			assert.NoError(t, s.trySubmit(local))
		}
	})
	require.NoError(t, s.trySubmit(local))
	require.NoError(t, s.methods().Wait(context.Background()))

	longest, run := 0, 0
	for _, task := range order {
		if run++; task == local {
			run = 0
		}
		longest = max(longest, run)
	}
	assert.Equal(t, tickCap-1, longest, "injected tasks between two turns of the local one")
	assert.Equal(t, interval, slices.Index(order, 1), "tasks before the first injected one")
	assert.LessOrEqual(t, len(order), (burst/tickCap+2)*interval)
	assert.ElementsMatch(t, upTo(burst), slices.DeleteFunc(order, func(task int) bool { return task == local }))
}

func TestOverflowMovesHalves(t *testing.T) { synctest.Test(t, testOverflowMovesHalves) }

func testOverflowMovesHalves(t *testing.T) {
	var (
		s     *scheduler[int]
		ran   []int
		stats Stats
	)
	s = oneWorker(t, maxInterval, func(task int) {
		if task > 0 {
			ran = append(ran, task)
			return
		}
		for _, task := range upTo(256 + 128 + 1) {
			assert.NoError(t, s.trySubmit(task))
		}
		stats = s.stats()
	})
	require.NoError(t, s.trySubmit(0))
	require.NoError(t, s.methods().Wait(context.Background()))
	assert.EqualValues(t, 256, stats.Procs[0].Overflowed)
	assert.Equal(t, 129, stats.Procs[0].Depth)
	assert.Equal(t, 385, stats.Queued)
	assert.ElementsMatch(t, upTo(385), ran)
	assert.EqualValues(t, 256, s.stats().Procs[0].Injected)
}

// A proc that no goroutine will own again holds a task, and the only worker never
// runs dry.
func TestTickVisitsNeglectedProcs(t *testing.T) { synctest.Test(t, testTickVisitsNeglectedProcs) }

func testTickVisitsNeglectedProcs(t *testing.T) {
	const busy, stranded = 0, 1
	var (
		s     *scheduler[int]
		turns int
		found bool
	)
	s = oneWorker(t, 10, func(task int) {
		if found = found || task == stranded; found {
			return
		}
		if turns++; turns == 1 {
			s.gate.Lent().Add(1)
			assert.True(t, s.procs.add(99).push(stranded, false))
		}
		if turns < 1000 {
			assert.NoError(t, s.trySubmit(busy))
		}
	})
	require.NoError(t, s.trySubmit(busy))
	require.NoError(t, s.methods().Wait(context.Background()))
	assert.True(t, found)
	assert.LessOrEqual(t, turns, 30, "two procs take three ticks at most")
}

// With long tasks the interval is short, so ticks could take every turn, or keep
// the deque overflowing.
func TestNoTaskStarvesBetweenShortTicks(t *testing.T) {
	for _, tasks := range []int{2, 40, 300, 513, 1000, 1024} {
		for interval := minInterval; interval <= 5; interval++ {
			t.Run(fmt.Sprintf("%d tasks, interval %d", tasks, interval), inBubble(func(t *testing.T) {
				var (
					s     *scheduler[int]
					ran   = map[int]bool{}
					turns int
				)
				s = oneWorker(t, interval, func(task int) {
					if turns++; turns == 1 {
						_, err := s.submitAll(upTo(tasks - 1))
						assert.NoError(t, err)
					}
					if turns < 20*tasks {
						ran[task] = true
						assert.NoError(t, s.trySubmit(task))
					}
				})
				require.NoError(t, s.trySubmit(0))
				require.NoError(t, s.methods().Wait(context.Background()))
				assert.Equal(t, tasks, len(ran))
			}))
		}
	}
}

func TestBatchSize(t *testing.T) {
	for _, c := range []struct{ queued, workers, room, limit, want int }{
		{0, 2, 256, 32, 0},
		{1, 1, 256, 32, 1},
		{10, 4, 256, 32, 3},
		{10, 0, 256, 32, 10},
		{1000, 4, 256, 32, 32},
		{1000, 4, 256, 128, 128},
		{1000, 4, 5, 32, 6},
		{1000, 4, 0, 32, 1},
	} {
		assert.Equal(t, c.want, batchSize(c.queued, c.workers, c.room, c.limit), "%+v", c)
	}
}

func TestBlendEqualsTaskByTask(t *testing.T) {
	want := 5000.0
	for range 20 {
		want += taskWeight * (300 - want)
	}
	assert.InEpsilon(t, want, blend(5000, 20*300, 20), 1e-9)
}

// settle runs p through enough runs of tasks of one length for it to adapt.
func (p *ticker) settle(task time.Duration) int {
	for range 200 {
		p.endInterval(p.began + time.Duration(p.left)*task)
	}
	return p.left
}

func TestIntervalFollowsTaskTime(t *testing.T) {
	var p ticker
	p.init()
	assert.Equal(t, firstInterval, p.left)
	assert.Equal(t, 127, p.settle(20*time.Nanosecond))
	assert.Equal(t, 22, p.settle(900*time.Nanosecond))
	assert.Equal(t, 1, p.settle(time.Second))
	assert.Equal(t, 127, p.settle(0), "a stopped clock")
}

func TestIdleTimeIsNotTaskTime(t *testing.T) {
	var p ticker
	p.init()
	p.settle(100 * time.Nanosecond)
	p.ranDry = true
	p.endInterval(p.began + time.Hour)
	assert.Equal(t, 127, p.left)
}

// greedy is a taker that shares with nobody.
type greedy struct{}

func (greedy) injectShare(most int) (sharers, limit int) { return 1, most }

func TestSweepKeepsTheOrderOfTheRest(t *testing.T) {
	withManualPool(t, 0, func(s manualPool) {
		q, batch := &s.shared, ringSize[int]()/2
		isNegative := func(task int) bool { return task < 0 }
		q.add(false, slices.Concat(slices.Repeat([]int{-1}, batch), []int{1, -1, 2}, slices.Repeat([]int{-1}, batch)))
		assert.Equal(s.t, 2*batch+1, q.sweep(math.MaxInt, math.MaxInt, isNegative))
		q.add(false, []int{3})
		for _, want := range []int{1, 2, 3} {
			task, _ := q.take(greedy{}, 1)
			assert.Equal(s.t, want, task)
		}
		assert.False(s.t, q.any())
	})
}

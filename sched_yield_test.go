//go:build !explore && !purego

package forage

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/handoff"
	"github.com/forage/forage/internal/reuse"
)

func TestTheCallerOfForYieldsOnceATurn(t *testing.T) {
	oneP(t)
	for gap, want := range map[time.Duration]bool{0: false, longTurnLength: true} {
		synctest.Test(t, func(t *testing.T) {
			p, err := NewPool(1)
			require.NoError(t, err)
			p.Release() // Without workers, the caller has no other reason to stop.
			time.Sleep(longTurnLength)
			p.poolState.sched.yieldIfDue()
			assert.Equal(t, want, usuallyYields(func() {
				p.poolState.sched.procs.scan()[0].callerYielded -= gap // as if that long had passed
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
		kind           waiterKind
		locked, sleeps bool
	}{
		"a submitter":    {sleeps: true},
		"a caller of Do": {kind: inlineCall},
		"locked threads": {locked: true},
	} {
		withPausedPool(t, 2, func(s pausedPool) {
			s.settings.LockedThreads = c.locked
			s.withShortTasks().submitMany(2)
			s.enter()
			w := s.enter()
			s.block(request[int]{kind: c.kind})
			w.next()
			assert.Equal(s.t, c.sleeps, w.wait == forSubmitters, name)
		})
	}
}

// The worker goes on to the task that was queued first, so the admitted one needs another.
func TestAWorkerThatQueuesASubmittersTaskLeavesASearcher(t *testing.T) {
	for _, interval := range []int{1, maxInterval} {
		withPausedPool(t, 2, func(s pausedPool) {
			s.settings.FixedInterval = interval
			s.submitMany(2)
			w := s.enter()
			w.at.stopSearching() // The second worker exits, as after a panic.
			s.workers.retire(true)
			s.block(request[int]{})
			s.block(request[int]{})
			_, ok := w.next()
			require.True(s.t, ok)
			assert.True(s.t, w.at.hasSearcher(), "interval %d", interval)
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

func TestAWorkerThatCannotBeReplacedHasALongerTurn(t *testing.T) {
	for c, want := range map[struct{ backlog, locked bool }]time.Duration{
		{}: turnLength, {backlog: true}: longTurnLength, {locked: true}: longTurnLength,
	} {
		withPausedPool(t, 2, func(s pausedPool) {
			s.workers.enforcesSize, s.settings.LockedThreads = c.backlog, c.locked
			w := &worker[int]{sched: s.scheduler, at: s.procs.here()}
			w.turnIsOver(0)
			assert.False(s.t, w.turnIsOver(want-1), "%+v", c)
			assert.True(s.t, w.turnIsOver(want), "%+v", c)
		})
	}
}

func TestAWorkerParksAfterItsTurnOnlyIfAnotherWillTakeOver(t *testing.T) {
	for c, want := range map[struct{ searchers, woken int }]workerWait{
		{searchers: 1}: forNothing, {searchers: 2}: forTask,
		{searchers: 1, woken: 1}: forSubmitters, {searchers: 2, woken: 1}: forTask,
	} {
		withPausedPool(t, 0, func(s pausedPool) {
			s.settings.FixedInterval = 1
			s.withShortTasks().submitMany(10)
			w := s.enter()
			w.at.counts.Store(int64(c.searchers))
			w.woken = new(handoff.Woken)
			for range c.woken {
				w.woken.Add()
			}
			w.turnEnds = 1
			time.Sleep(turnLength)
			w.next()
			assert.Equal(s.t, want, w.wait, "%+v", c)
		})
	}
}

func TestAWorkerThatYieldsCountsAsASearcher(t *testing.T) {
	withPausedPool(t, 0, func(s pausedPool) {
		s.submitMany(1)
		w := s.enter()
		w.at.lastWake.record(0)
		w.yield()
		w.yield()
		assert.EqualValues(s.t, 1, w.at.searchers())
		assert.Zero(s.t, w.at.lastWake.clear(), "its absence would be blamed on a task")
	})
}

func TestLongCallsOfDoAreNotTakenForShort(t *testing.T) {
	withPausedPool(t, 2, func(s pausedPool) {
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
func (s pausedPool) overtake(size int) *worker[int] {
	s.withShortTasks().submitMany(size)
	w := s.enter()
	s.block(request[int]{kind: inlineCall})
	s.block(request[int]{kind: inlineCall})
	s.finish()
	require.Equal(s.t, 1, s.waiting())
	require.False(s.t, s.gate.wanted.Load())
	return w
}

func TestAStarvingCallerIsServedAtATickOrByDo(t *testing.T) {
	for name, end := range map[string]func(pausedPool, *worker[int]){
		"tick": func(_ pausedPool, w *worker[int]) { w.next() },
		"Do": func(s pausedPool, _ *worker[int]) {
			s.procs.scan()[0].calls = maxInterval - 1
			s.endInline()
		},
	} {
		for wait, left := range map[time.Duration]int{reuse.Lifetime / 2: 1, starvationThreshold: 0} {
			withPausedPool(t, 4, func(s pausedPool) {
				s.settings.FixedInterval = 1
				w := s.overtake(4)
				time.Sleep(wait)
				end(s, w)
				assert.Equal(s.t, left, s.waiting(), "%s after %v", name, wait)
			})
		}
	}
}

func TestAJobsSlotIsWantedByACallerThatIsBeingOvertaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, err := NewPool(2)
		require.NoError(t, err)
		defer p.Release()
		assert.False(t, p.slotWanted())
		p.poolState.sched.gate.starvesAt.Store(int64(starvationThreshold))
		assert.True(t, p.slotWanted())
	})
}

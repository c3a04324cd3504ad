//go:build !explore

package workers

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/forage/forage/internal/prim"
)

// idlers is a Scheduler whose workers find nothing, and so park at once.
type idlers struct {
	Set
	tasks  prim.Int64
	period time.Duration
	at     [2]Proc
	turn   int // the P on which the next worker starts
}

func newIdlers(size int, tasks int64) *idlers {
	e := &idlers{period: time.Second}
	e.Init(e, &e.tasks)
	e.SetSize(size)
	e.tasks.Store(tasks)
	return e
}

func (e *idlers) InFlight() int64       { return e.tasks.Load() }
func (e *idlers) Expiry() time.Duration { return e.period }
func (e *idlers) CheckDrained()         {}

func (e *idlers) Procs() []*Proc { return []*Proc{&e.at[0], &e.at[1]} }

func (e *idlers) Work(at *Proc) {
	defer e.Exited()
	s := &Idle{Parker: prim.NewParker(), searchAt: at}
	for s.searchAt != nil {
		time.Sleep(time.Nanosecond)
		if at = s.searchAt; !e.AddIdle(s, at, at) {
			return
		}
		s.Park()
	}
}

// fill starts as many workers as the set allows, on one P after another, and says how
// many it then has.
func (e *idlers) fill() int64 {
	for ; e.Wake(&e.at[e.turn%2]); e.turn++ {
	}
	time.Sleep(time.Microsecond)
	return e.live.Load()
}

func (e *idlers) asleep() int {
	_, n := e.Count()
	return n
}

func TestWakeTakesAnIdleWorkerOfAnyPButPrefersItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newIdlers(10, 2)
		e.period = 0
		e.fill()
		here, there := &e.at[1], &e.at[0]
		assert.True(t, e.Wake(here))
		assert.Equal(t, []int{0, 1}, []int{here.NumIdle(), there.NumIdle()})
		assert.True(t, e.Wake(here))
		assert.Equal(t, []int{2, 0}, []int{here.Searchers(), there.Searchers()})
		assert.False(t, e.Wake(here))
		assert.False(t, e.CanWake(), "a set that is full and awake need not be scanned")
		e.Close()
		time.Sleep(time.Microsecond)
	})
}

func TestATrickleOnEveryPKeepsOneWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newIdlers(10, 4)
		e.fill()
		for i := range 30 {
			time.Sleep(e.period / 10)
			e.Wake(&e.at[i%2])
		}
		assert.EqualValues(t, 1, e.live.Load())
		e.Close()
		time.Sleep(time.Microsecond)
	})
}

func TestWorkersStartOnlyAsTasksNeedThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newIdlers(10, 3)
		assert.EqualValues(t, 3, e.fill())
		assert.EqualValues(t, 3, e.asleep())
		time.Sleep(2 * e.period)
		assert.True(t, e.AllRetired(), "after expiry")
	})
}

func TestNoWorkerParksBeyondTheSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newIdlers(2, 5)
		assert.EqualValues(t, 2, e.fill())
		e.Close()
		synctest.Wait()
		assert.True(t, e.AllRetired())
		assert.False(t, e.Exiting())
	})
}

func TestAPauseLastsUntilASearcherStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newIdlers(1, 1)
		at := &e.at[0]
		e.AwaitWoken(at) // There is none.
		at.StartSearching()
		at.StartSearching()
		resumed := make(chan struct{}, 2)
		for range 2 {
			go func() { e.AwaitWoken(at); resumed <- struct{}{} }()
		}
		synctest.Wait()
		assert.Empty(t, resumed)
		at.StopSearching()
		synctest.Wait()
		assert.Len(t, resumed, 2)
	})
}

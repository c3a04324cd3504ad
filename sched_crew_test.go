//go:build !explore

package forage

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/forage/forage/internal/prim"
)

// idlers employ a crew whose workers find nothing, and so park at once.
type idlers struct {
	crew
	tasks prim.Int64
}

func newIdlers(size int, capped bool, tasks int64) *idlers {
	e := new(idlers)
	e.init(e, new(Options), &e.tasks, capped)
	e.resize(size)
	e.tasks.Store(tasks)
	return e
}

func (e *idlers) inFlight() int64 { return e.tasks.Load() }
func (e *idlers) settle()         {}

func (e *idlers) work() {
	defer e.left()
	s := &sleeper{Parker: prim.NewParker()}
	for e.lieDown(s, true) {
		if s.Park(); s.dismissed {
			return
		}
	}
}

// fill starts as many workers as the crew allows, and says how many it then has.
func (e *idlers) fill() int64 {
	e.start = func() { time.Sleep(time.Nanosecond); e.work() }
	for e.wake(math.MaxUint32) {
	}
	time.Sleep(time.Microsecond)
	return e.workers.Load()
}

func TestCrewGrowsOnlyAsFarAsTasksNeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newIdlers(10, false, 3)
		assert.EqualValues(t, 3, e.fill())
		assert.EqualValues(t, 3, e.asleep())
		assert.False(t, e.wake(0))
		time.Sleep(2 * DefaultCleanIntervalTime)
		assert.True(t, e.disbanded(), "after expiry")
	})
}

func TestCappedCrewKeepsToItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newIdlers(4, true, 100)
		assert.EqualValues(t, 4, e.fill())
		e.resize(2)
		assert.EqualValues(t, 2, e.asleep())
		assert.Equal(t, []bool{true, true, false}, []bool{e.seat(), e.seat(), e.seat()})
		assert.Zero(t, e.asleep())
		e.unseat()
		assert.EqualValues(t, 2, e.fill())
		e.unseat()
		e.close()
		synctest.Wait()
		assert.True(t, e.disbanded())
		assert.Zero(t, e.leaving.Load())
	})
}

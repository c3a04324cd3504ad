package errgroup

import (
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
)

// A turn ends after turnTasks tasks or about turnTime. Without one, a goroutine
// beside a busy group would wait for the runtime's 10 ms preemption. Shorter
// turns cost tiny-100k in the groups suite.
const (
	turnTasks = 128
	turnTime  = 200 * time.Microsecond
)

// One clock serves inside and outside testing/synctest bubbles: its readings are
// only compared, and a wrong guess does no harm.
var clock prim.Clock

func init() {
	if !prim.Exploring { // the explorer's time exists only during a search
		clock = prim.NewClock()
	}
}

// A turn is a worker's budget between two yields. Reading the clock costs more
// than a short task, so it is read after ever more tasks.
type turn struct {
	began time.Duration
	ran   int // tasks since began
	check int // the value of ran at which to read the clock; 0 before begin
}

func (t *turn) begin()      { *t = turn{began: clock.Now(), check: 1} }
func (t *turn) end()        { *t = turn{} }
func (t *turn) begun() bool { return t.check != 0 }

// spend counts f, which has just returned. It reports whether the turn is over,
// and whether its tasks have proved slow. If they are short, it says so to others.
func (t *turn) spend(f func() error) (over, slow bool) {
	t.ran++
	if t.ran != t.check {
		return false, false
	}
	now := clock.Now()
	elapsed := now - t.began
	if reuse.IsShort(int64(t.ran), elapsed) {
		shortTasksOf(f).Renew(now)
	}
	return t.review(elapsed), reuse.IsLong(int64(t.ran), elapsed)
}

// review reports whether the turn is over. If not, it sets the next check for
// when the time should run out, but at most eight times as many tasks ahead.
func (t *turn) review(elapsed time.Duration) bool {
	if prim.Exploring || t.ran >= turnTasks || elapsed >= turnTime {
		return true
	}
	fit := time.Duration(t.ran) * turnTime / max(elapsed, turnTime/8)
	t.check = min(max(int(fit), t.ran+1), turnTasks)
	return false
}

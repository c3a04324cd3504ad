package errgroup

import (
	"time"

	"github.com/forage/forage/internal/prim"
)

// A turn ends after turnTasks tasks or about turnTime. Without one, a goroutine
// beside a busy group would wait for the runtime's 10 ms preemption. Shorter
// turns cost tiny-100k in bench/groups.
const (
	turnTasks = 128
	turnTime  = 200 * time.Microsecond
)

// Only differences between one goroutine's readings are used, so one clock
// serves inside and outside testing/synctest bubbles.
var clock prim.Clock

func init() {
	if !prim.Exploring { // the explorer's time exists only during a search
		clock = prim.NewClock()
	}
}

// A turn is a worker's budget between two yields. Reading the clock costs more
// than a short task, so it is read at growing strides.
type turn struct {
	began time.Duration
	ran   int // tasks since began
	check int // the value of ran at which to read the clock; 0 before begin
}

func (t *turn) begin()      { *t = turn{began: clock.Now(), check: 1} }
func (t *turn) begun() bool { return t.check != 0 }

// spend counts a finished task and reports whether the turn is over.
func (t *turn) spend() bool {
	t.ran++
	return t.ran == t.check && t.review(clock.Now()-t.began)
}

// review reports whether the turn is over. If not, it sets the next check for
// when the time should run out, but trusts the pace so far only eightfold.
func (t *turn) review(elapsed time.Duration) bool {
	if prim.Exploring || t.ran >= turnTasks || elapsed >= turnTime {
		return true
	}
	fit := time.Duration(t.ran) * turnTime / max(elapsed, turnTime/8)
	t.check = min(max(int(fit), t.ran+1), turnTasks)
	return false
}

package forage

import (
	"time"

	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
)

// A worker of a job keeps a slot that others want for slotTurn (bench/keyed,
// narrow-100), and a P for procTurn, which is a tick's period.
const (
	slotTurn = 50 * time.Microsecond
	procTurn = tickPeriod
)

// StartTurn adds 1 because the clock may read 0.
func (j *poolJob) StartTurn() hook.Turn { return hook.Turn(j.pool.sched.clock.Now() + 1) }

func (j *poolJob) ShouldYield(turn hook.Turn) bool {
	ps, length := &j.pool, slotTurn
	if ps.timings == nil && ps.line.adaptive == nil && !ps.slotWanted() {
		if turn == 0 || ps.sched.procs.here().searchers() == 0 {
			return false
		}
		length = procTurn
	}
	return turn == 0 || prim.Exploring || time.Duration(j.StartTurn()-turn) >= length
}

// slotWanted reports whether somebody waits for a slot of this pool, in a line or a
// backlog, or the pool runs more tasks than its size.
func (ps *poolState) slotWanted() bool {
	if ps.line.Contended() {
		return true
	}
	s, size := ps.sched, int64(ps.sched.size())
	return s.gate.wanted.Load() || s.gate.starvesAt.Load() != 0 ||
		size > 0 && s.gate.permits.lent.Load() > size && s.inFlight() > size
}

// limit returns the least size of this pool and those above it, or -1 if none has one.
func (ps *poolState) limit() int {
	least := ps.sched.size()
	for s := ps.sub; s != nil; s = s.up {
		if size := s.size(); size > 0 && (least < 0 || size < least) {
			least = size
		}
	}
	return least
}

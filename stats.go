package forage

import (
	"slices"

	"github.com/forage/forage/internal/prim"
)

// Stats describes a pool. It is exact if the pool is at rest. Otherwise the fields
// are read one after another and need not add up, and Submitted may include a call
// that is about to be refused. Reading it orders nothing: to use the results of
// tasks, call Wait. The counts go on across Reboot, and include the requests for
// help that Join and For submit.
type Stats struct {
	Busy    int // workers that are running a task or looking for one
	Idle    int // workers that are parked
	Queued  int // tasks accepted and not yet started
	Waiting int // submitters blocked on a full pool

	Submitted uint64 // tasks accepted
	Completed uint64 // tasks that have ended, in whatever way
	Rejected  uint64 // calls to submit that returned an error
	Panicked  uint64 // tasks that panicked

	Procs []ProcStats // each P that has used the pool, by ID
}

// ProcStats describes a pool's deque on one P, a processor of the Go scheduler.
type ProcStats struct {
	ID         int    // the P's number
	Run        uint64 // tasks that ended here
	Stolen     uint64 // tasks taken from other Ps
	Injected   uint64 // tasks taken from the inject and overflow queues
	Overflowed uint64 // tasks moved out because the deque was full
	Depth      int    // tasks in the deque now
	Interval   int    // tasks between two visits to the inject queue now
}

// counts are the counters that no P keeps. Anyone adds to them.
type counts struct {
	rejected, panicked prim.Uint64
}

func (c *core[T]) stats() Stats {
	s := Stats{
		Idle:     int(c.crew.asleep()),
		Queued:   c.shared.len(),
		Waiting:  c.waiting(),
		Rejected: c.counts.rejected.Load(),
		Panicked: c.counts.panicked.Load(),
	}
	s.Busy = max(int(c.crew.workers.Load())-s.Idle, 0)
	for _, p := range c.procs.table.Load().byID {
		if p == nil {
			continue
		}
		ps := ProcStats{
			ID:         p.id,
			Run:        p.completed.Load(),
			Stolen:     p.stolen.Load(),
			Injected:   p.injected.Load(),
			Overflowed: p.overflowed.Load(),
			Depth:      p.load().len(),
			Interval:   int(p.interval.Load()),
		}
		s.Completed += ps.Run
		s.Queued += ps.Depth
		s.Procs = append(s.Procs, ps)
	}
	for _, p := range c.procs.scan() { // last, so that it is never below Completed
		s.Submitted += p.submitted.Load()
	}
	return s
}

// add makes s the sum of s and t. A P's Interval is the shortest of the two.
func (s *Stats) add(t Stats) {
	s.Busy += t.Busy
	s.Idle += t.Idle
	s.Queued += t.Queued
	s.Waiting += t.Waiting
	s.Submitted += t.Submitted
	s.Completed += t.Completed
	s.Rejected += t.Rejected
	s.Panicked += t.Panicked
	for _, q := range t.Procs {
		i, found := slices.BinarySearchFunc(s.Procs, q.ID, func(p ProcStats, id int) int { return p.ID - id })
		if !found {
			s.Procs = slices.Insert(s.Procs, i, q)
			continue
		}
		p := &s.Procs[i]
		p.Run += q.Run
		p.Stolen += q.Stolen
		p.Injected += q.Injected
		p.Overflowed += q.Overflowed
		p.Depth += q.Depth
		p.Interval = min(p.Interval, q.Interval)
	}
}

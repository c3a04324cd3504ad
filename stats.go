package forage

import (
	"math"
	"slices"
	"time"
)

// Stats describes a pool. It is exact if the pool is at rest. Otherwise the fields
// are read one after another and need not add up, and Submitted may include a call
// that is about to be refused. Reading it orders nothing: to use the results of
// tasks, call Wait. The counts go on across Reboot, and include the requests for
// help that Join and For submit. A call of Do or Async that is cancelled in a backlog
// counts as submitted and completed.
type Stats struct {
	Name string // see WithName

	// Limit is how many tasks may run at once: what Cap returns, or under
	// WithAdaptiveLimit the limit now. It is -1 if the pool is unlimited.
	Limit int

	Busy    int // workers that are running a task or looking for one, calls of Do, and acquired slots
	Idle    int // workers that are parked
	Queued  int // tasks accepted and not yet started, those in the backlogs of subs included
	Waiting int // submitters blocked on a full pool

	Submitted uint64 // tasks accepted
	Completed uint64 // tasks that have ended, in whatever way
	Rejected  uint64 // calls to submit that returned an error
	Panicked  uint64 // tasks that panicked, unless into a caller of Do, Join, For or stream

	// Rejected, by reason.
	RejectedFull      uint64 // the pool was full, and the caller might not wait
	RejectedShed      uint64 // see WithShedding
	RejectedClosed    uint64 // the pool was released
	RejectedCancelled uint64 // the caller's context was done

	// These stay zero without WithTimings.
	WaitTime Histogram     // of tasks that have started, from the call to the start
	RunTime  Histogram     // of tasks that have ended
	Oldest   time.Duration // how long the oldest running task has run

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

func (c *poolCore[T]) stats() Stats {
	failures := c.Failures()
	s := Stats{
		Name:              c.opts.name,
		Limit:             c.Limit(),
		Waiting:           c.Waiting(),
		Panicked:          failures.Panicked,
		Rejected:          failures.Full + failures.Shed + failures.Closed + failures.Cancelled,
		RejectedFull:      failures.Full,
		RejectedShed:      failures.Shed,
		RejectedClosed:    failures.Closed,
		RejectedCancelled: failures.Cancelled,
	}
	for task := range c.timings.Running() {
		s.Oldest = max(s.Oldest, task.Age)
	}
	for d := range c.timings.Durations() {
		s.WaitTime.addRecorded(&d.Wait)
		s.RunTime.addRecorded(&d.Run)
	}
	if c.IsRoot() {
		c.sched.describe(&s)
	}
	queued, withdrawn := c.Backlogged(func() {
		if !c.IsRoot() {
			s.Busy = c.running()
			s.Submitted, s.Completed = c.Tasks()
			return
		}
		for _, p := range c.sched.procs.scan() { // after describe, so that it is never below Completed
			s.Submitted += p.submitted.Load()
		}
	})
	s.Queued += queued
	s.Submitted += uint64(queued) + withdrawn
	s.Completed += withdrawn
	return s
}

// describe fills in what s says of the workers, the queues and the Ps.
func (sched *scheduler[T]) describe(s *Stats) {
	_, s.Idle = sched.workers.Count()
	s.Queued = sched.shared.len() + sched.gate.Ready()
	for _, p := range sched.procs.table.Load().byID {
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
	// Callers of Do are in no queue, and are no workers.
	s.Busy = max(int(sched.workers.Live())-s.Idle, int(sched.line.InUse())-s.Queued, 0)
}

// add makes s the sum of s and t. A P's Interval is the shortest of the two.
func (s *Stats) add(t Stats) {
	s.Name = t.Name
	if s.Limit < 0 || t.Limit < 0 {
		s.Limit = -1
	} else {
		s.Limit += min(t.Limit, math.MaxInt-s.Limit)
	}
	s.Busy += t.Busy
	s.Idle += t.Idle
	s.Queued += t.Queued
	s.Waiting += t.Waiting
	s.Submitted += t.Submitted
	s.Completed += t.Completed
	s.Rejected += t.Rejected
	s.Panicked += t.Panicked
	s.RejectedFull += t.RejectedFull
	s.RejectedShed += t.RejectedShed
	s.RejectedClosed += t.RejectedClosed
	s.RejectedCancelled += t.RejectedCancelled
	s.WaitTime.add(t.WaitTime)
	s.RunTime.add(t.RunTime)
	s.Oldest = max(s.Oldest, t.Oldest)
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

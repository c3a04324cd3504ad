//go:build explore

package forage

import (
	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/workers"
)

// These are for the explorer's scenarios.
var (
	TurnLength = turnLength         // how long a worker keeps its P
	RingSize   = ringSize[func()]() // how many tasks a deque holds
)

// Internals lets the explorer's scenarios put a pool in states that would otherwise take
// thousands of tasks to reach. No other build has it.
type Internals struct{ ps *poolState }

// InternalsOf returns the internals of p.
func InternalsOf(p *Pool) Internals { return Internals{p.poolState} }

// Gate returns the pool's gate.
func (in Internals) Gate() *admit.Gate[func()] { return &in.ps.sched.gate }

// Here returns the workers of the caller's P.
func (in Internals) Here() *workers.Proc { return in.ps.sched.procs.here() }

// AssumeShortTasks has the pool take its tasks to be short.
func (in Internals) AssumeShortTasks() { in.ps.sched.shortTasks.Renew(in.ps.sched.clock.Now()) }

// ForgetShortTasks undoes AssumeShortTasks.
func (in Internals) ForgetShortTasks() { in.ps.sched.shortTasks.Clear() }

// HasShortTasks reports whether the pool takes its tasks to be short.
func (in Internals) HasShortTasks() bool { return !in.ps.sched.shortTasks.Unknown() }

// LimitWorkers keeps the pool from starting more than n workers, as if no other could get a P.
func (in Internals) LimitWorkers(n int64) {
	s := in.ps.sched
	s.workers.Init(fewTasks{s, n}, s.gate.Lent())
}

type fewTasks struct {
	workers.Scheduler
	most int64
}

func (f fewTasks) InFlight() int64 { return min(f.Scheduler.InFlight(), f.most) }

// Wake wakes a worker if the caller's P has no searcher.
func (in Internals) Wake() { in.ps.sched.tasksMoved() }

// WaitingJoins returns the number of Joins that wait for a slot.
func (in Internals) WaitingJoins() int64 { return in.ps.waitingJoins.Load() }

// IsMemberClosed reports whether the ith member of m is closed.
func IsMemberClosed(m *MultiPool, i int) bool { return m.multi.members[i].IsClosed() }

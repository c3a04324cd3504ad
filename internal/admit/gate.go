// Package admit decides which tasks of a pool may run, and who waits.
//
// A pool has one [Gate], and the pool and each of its sub-pools have a [Line] there.
//
//	slot     One unit of a pool's or sub-pool's limit. A task holds a slot of its own
//	         pool and of each pool above it.
//	permit   A slot of the root. A task that has one may run, and is never kept waiting
//	         for another to end. Free permits lie with the gate or on the Ps.
//	waiter   A request that stands in a line. Package waitq says whose turn it is.
//	         It is heavy if it wants several slots, and detached if no caller is blocked
//	         on it for want of room.
//	backlog  A queue of tasks that have been accepted, and have no slot yet. Each takes
//	         one of its places.
//
// Every slot that is not taken on the scheduler's fast path is taken by [Line.Admit]
// (admit.go), and given back by [Line.Release] (release.go). In between, serve.go passes
// free slots to waiters.
//
// Tests refer to the invariants by name:
//
//	Limit    Tasks in flight plus the permits on Ps equal permits.lent, which is never
//	         raised past permits.limit.
//	Wanted   While a waiter lacks only a permit, completions are told to serve it, or
//	         a caller that has been woken will.
//	Backlog  While a caller is blocked in a line, no backlog has a place for it.
package admit

import (
	"errors"
	_ "sync/atomic" // see package prim

	"github.com/forage/forage/internal/prim"
)

// These errors have ants' messages, and package forage exports them.
var (
	ErrClosed   = errors.New("this pool has been closed")
	ErrOverload = errors.New("too many goroutines blocked on submit or Nonblocking is set")
)

// A Scheduler runs the tasks that a Gate admits.
type Scheduler[T any] interface {
	// These are given tasks that have their slots. The gate's lock is not held.

	Enqueue(task T)       // queues the task of a submitter that has waited
	EnqueueShared(task T) // queues a job's request, where the job can find it again
	WakeFor(n int)        // is told of n more tasks for [Gate.TakeReady]

	// These take no lock, so the gate may hold its own.

	Count(submitted, completed int) // counts tasks on the caller's P
	InFlight() int64                // counts the tasks that have a permit, and never too few
	AnyQueued() bool                // reports whether a task is in one of the scheduler's queues
	TasksAreShort() bool

	// The gate holds its lock for these, which concern the workers.

	SetSize(size int)
	SetClosed(closed bool)
	Retired() bool // reports whether no worker is left
	Exited() bool  // reports whether no goroutine is on its way out, as in a panic handler
}

// A Gate is a pool's semaphore. It gives free permits to callers whose P has none, and
// makes them wait in line if the pool is full.
type Gate[T any] struct {
	wanted prim.Bool // a completion must serve the line; read for every task
	full   prim.Bool // wanted is set, and no permit was found after that
	sched  Scheduler[T]
	clock  *prim.Clock
	spares prim.Cache[Waiter[T]]

	hasBacklogs      prim.Bool // some line has had a backlog; set without mu
	minOvertakeLimit int64     // the constant, except in the explorer
	_                prim.CacheLinePad

	// A full pool passes these and the first fields of root between its cores for every task,
	// so they lie together (the bounded suite).
	mu      prim.SpinMutex // guards wanted, full, the lines and all below; atomics are read without it
	served  servedList[T]  // for unlock to dispatch
	waiters int            // in all lines
	permits permits
	root    Line[T]

	starvesAt   prim.Int64 // when overtaking the next waiter must stop; 0 if nobody may
	waiterWoken bool       // a waiter has been woken, and will serve the next
	_           prim.CacheLinePad

	closed    prim.Bool
	suspended []*Waiter[T] // the requests of jobs whose lines are closed
	roomIn    *Line[T]     // see Line.noteRoom
	numReady  prim.Int64   // ready.len()
	_         prim.CacheLinePad

	ready fifo[T] // tasks that have left a backlog with their slots, and await a worker
	fast  fastBacklog[T]
}

// Init readies g for a pool of the given size, and returns that pool's line.
func (g *Gate[T]) Init(sched Scheduler[T], procs Procs, clock *prim.Clock, size int, c Config) *Line[T] {
	g.sched, g.permits.procs, g.clock, g.minOvertakeLimit = sched, procs, clock, minOvertakeLimit
	g.root.init(g, nil, size, c)
	return &g.root
}

// Wanted reports whether free permits are to go to waiters. While it does, a submitter
// must not spend its P's permits, and whoever frees one must call [Gate.Serve].
func (g *Gate[T]) Wanted() bool { return g.wanted.Load() }

// Lent returns a count of the permits that are in use or on Ps. It is no fewer than the
// tasks in flight, and cheaper to read.
func (g *Gate[T]) Lent() *prim.Int64 { return &g.permits.lent }

// unlock releases mu and dispatches the waiters that were served under it.
func (g *Gate[T]) unlock() { g.dispatch(g.unlockAndTake()) }

// unlockAndTake releases mu, and returns what the caller must dispatch. Whatever has
// happened under the lock may have made room in the backlog or drained the pool, so both are
// checked here.
func (g *Gate[T]) unlockAndTake() servedList[T] {
	for g.roomIn != nil {
		take(&g.roomIn).offerPlaces()
		g.serve()
	}
	if g.root.drain.watched.Load() {
		g.root.wakeDrained()
	}
	served := take(&g.served)
	g.mu.Unlock()
	return served
}

// take empties a variable and returns what it held.
func take[T any](v *T) (held T) {
	held, *v = *v, held
	return held
}

package forage

// The scheduler
//
// Tasks may block, and nothing tells the pool when one does. So a worker owns nothing
// but the task that it is running: queues belong to Ps, and workers come and go as they
// are needed.
//
//	proc      The pool's state on one P, chiefly a deque. Whichever goroutine is
//	          pinned to the P owns it, a submitter as much as a worker.
//	slot      One unit of the limit of a pool or sub-pool.
//	permit    A slot of the root pool: the right to run one task. A push spends one of
//	          its proc's permits, and a completion gives one to the proc it happens on.
//	searcher  A worker that is awake, outside any task, and counted as such. It is
//	          to a pool what a spinning M is to the runtime. A worker that sleeps only
//	          until runnable goroutines have run counts as awake; see sched_handoff.go.
//	tick      A worker's look at the clock and at the other queues, between two tasks
//	          and about every 20 µs.
//	turn      The time for which a worker keeps a P or a slot before it yields.
//	pause     A submitter's sleep while workers start the tasks that are queued.
//
// The files that begin with pool, multi, future, join, stats and options are the API.
// From pool.go, a task is
//
//	admitted  in sched_submit.go if this P has a permit, and otherwise in internal/admit,
//	          which also holds the blocked callers, the backlogs and the limits of subs;
//	queued    in sched_submit.go, on this P's deque (deque.go) or a shared queue (inject.go),
//	          unless it is sent straight to a worker (sched_standby.go) or waits in a backlog;
//	announced in sched_wake.go, which has internal/workers wake or start a worker;
//	stolen    or otherwise found in sched_search.go;
//	run       in sched_worker.go, which then frees its slot;
//	counted   on the proc where it comes and goes (deque_word.go), and summed in stats.go.
//
// While the pool has room and its workers have work, that costs two locked instructions,
// each on a cache line of the P that executes it: one admits and publishes the task, and
// one frees the previous task's slot and claims this one.
//
// Tests refer to the invariants by name. These are the scheduler's, and package admit has
// the others.
//
//	Once      A queued task is in one cell of one queue, and leaves it only with the
//	          goroutine whose atomic operation claimed that cell.
//	Searcher  While a task is queued, there is a searcher, or each queued task has a
//	          worker that is between tasks. See sched_wake.go.
//
// Locks nest in the order memberSet.mu or poolJob.mu, the gate's, the worker set's, and that
// of one P's idle workers. No other lock is taken under sharedQueues.mu. No user code runs
// under a lock or while pinned.

import (
	"context"
	_ "sync/atomic" // see package prim
	"time"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
	"github.com/forage/forage/internal/timing"
	"github.com/forage/forage/internal/workers"
)

// A scheduler queues and runs tasks of type T. It backs every pool type.
type scheduler[T any] struct {
	// These are read for every task, and seldom or never written.
	fn           func(T)
	procs        procs[T]
	line         *admit.Line[T] // the root pool's
	opts         *Options
	settings     hook.Settings
	clock        prim.Clock
	mayBeWrapped prim.Bool       // a queued task may be a wrappedTask; never cleared
	sampler      *poolState      // times the tasks that are not wrapped; set by NewPool, or nil
	labels       context.Context // the pprof labels of workers
	labeledSubs  prim.Bool       // a sub has had a label of its own; set by Sub
	registry     timing.Registry // lists the running timed tasks of the pool and its subs

	gate       admit.Gate[T]
	_          prim.CacheLinePad
	workers    workers.Set
	backoff    pauseBackoff
	_          prim.CacheLinePad
	shortTasks reuse.ShortTasks // written by ticks, submitters and searchers; see sched_wake.go
	_          prim.CacheLinePad
	shared     sharedQueues[T]
}

func newScheduler[T any](size int, fn func(T), opts *Options) *scheduler[T] {
	s := &scheduler[T]{fn: fn, opts: opts, settings: *hook.Of(opts), clock: prim.NewClock(), labels: nameLabel(opts.name)}
	s.procs.init(&s.settings, &s.clock)
	s.shared.procs, s.shared.workers, s.shared.members = &s.procs, &s.workers, 1
	s.workers.Init(s, s.gate.Lent())
	s.line = s.gate.Init(s, &s.procs, &s.clock, size, opts.admission())
	// The goroutines of ants keep alive a program that ends in select {}.
	prim.StayAlive()
	return s
}

// finish frees a permit, for a caller that will not look for another task.
func (s *scheduler[T]) finish() {
	p := s.procs.pin()
	p.finish()
	p.unpin()
	s.gate.PermitFreed(p.rank)
}

// The rest implements admit.Scheduler and workers.Scheduler, with Work and Enqueue.

func (s *scheduler[T]) InFlight() int64 { return min(s.procs.unfinished(), s.gate.Lent().Load()) }

func (s *scheduler[T]) Count(submitted, completed int) { s.procs.count(submitted, completed) }
func (s *scheduler[T]) EnqueueShared(task T)           { s.enqueueShared(false, task) }
func (s *scheduler[T]) WakeFor(n int)                  { s.tasksQueued(s.procs.here(), n) }
func (s *scheduler[T]) AnyQueued() bool                { return s.shared.any() || s.procs.queued(1) > 0 }
func (s *scheduler[T]) TasksAreShort() bool            { return s.shortTasks.Known(&s.clock) }
func (s *scheduler[T]) SetSize(size int)               { s.workers.SetSize(size) }
func (s *scheduler[T]) Retired() bool                  { return s.workers.AllRetired() }
func (s *scheduler[T]) Exited() bool                   { return !s.workers.Exiting() }
func (s *scheduler[T]) CheckDrained()                  { s.line.CheckDrained() }

func (s *scheduler[T]) SetClosed(closed bool) {
	if closed {
		s.workers.Close()
	} else {
		s.workers.Reopen()
	}
}

func (s *scheduler[T]) Procs() []*workers.Proc {
	prim.Scan()
	return s.procs.table.Load().workers
}

func (s *scheduler[T]) Expiry() time.Duration {
	if s.opts.DisablePurge {
		return 0
	}
	return s.opts.expiry()
}

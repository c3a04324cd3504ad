package forage

// The scheduler
//
// Tasks may block, and nothing tells the pool when one does. So a worker owns nothing
// but the task that it is running: queues belong to Ps, and workers come and go as they
// are needed.
//
//	proc      The pool's state on one P, chiefly a deque. Whichever goroutine is
//	          pinned to the P owns it, a submitter as much as a worker.
//	permit    The right to have one task in flight. A push spends one of its
//	          proc's permits, and a completion gives one to the proc it happens on.
//	searcher  A worker that is awake, outside any task, and counted as such. It is
//	          to a pool what a spinning M is to the runtime. A worker that sleeps only
//	          until runnable goroutines have run counts as awake; see sched_handoff.go.
//	tick      A worker's pause between two tasks, about every 20 µs, in which it
//	          reads the clock and attends to other queues and goroutines.
//	turn      The time for which a worker keeps a P or a slot before it yields.
//
// The files are grouped by what they decide:
//
//	pool*, multi*, future, join*, stats*  the API, sub-pools and Do
//	admit*                                who may have a task in flight, and who waits
//	sched*                                which worker runs a task, and when
//	inject*, deque*                       where the task is meanwhile
//
// To follow one task, read pool.go, sched_submit.go (it is pushed on this P's deque),
// sched_wake.go (a worker is woken), sched_search.go (the worker finds it) and
// sched_worker.go (the worker runs it and frees the slot). While the pool has room and
// its workers have work, that costs two locked instructions, each on a cache line of
// the P that executes it: one admits and publishes the task, and one frees the previous
// task's slot and claims this one.
//
// Tests refer to the invariants by name:
//
//	Once      A queued task is in one slot, and leaves it only with the goroutine
//	          whose atomic operation claimed that slot.
//	Limit     Tasks in flight plus the permits on procs equal permits.lent, which
//	          is never raised past permits.limit.
//	Searcher  While a task is queued and may start, there is a searcher, or each
//	          queued task has a worker that is between tasks. See sched_wake.go.
//	Wanted    While a submitter is blocked, completions are told to serve it, or
//	          a submitter that has been woken will. See admit_gate.go.
//
// Locks nest in the order memberSet.mu or poolJob.mu, gate.mu, workerSet.mu,
// procWorkers.mu. No other lock is taken under injectQueue.mu. No user code runs under
// a lock or while pinned.

import (
	"context"
	_ "sync/atomic" // see package prim

	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
	"github.com/forage/forage/internal/timing"
)

// A cacheLinePad keeps the fields on either side out of each other's cache lines, also
// where lines are 128 bytes long or fetched in pairs.
type cacheLinePad [128]byte

// A scheduler admits, queues and runs tasks of type T. It backs every pool type.
type scheduler[T any] struct {
	// These are read for every task, and seldom or never written.
	fn           func(T)
	procs        procs[T]
	backlog      backlog
	drain        drainWatch
	opts         *Options
	settings     hook.Settings
	clock        prim.Clock
	mayBeWrapped prim.Bool       // a queued task may be a wrappedTask; never cleared
	sampler      *poolState      // times the tasks that are not wrapped; set by NewPool, or nil
	labels       context.Context // the pprof labels of workers
	timings      *timing.Pool    // set by NewPool; nil unless the root has timings
	labeledSubs  prim.Bool       // a sub has had a label of its own; set by Sub
	registry     timing.Registry // lists the running timed tasks of the pool and its subs

	gate       admissionGate[T]
	_          cacheLinePad
	workers    workerSet
	waker      waker[T]
	shortTasks reuse.ShortTasks // written by ticks, submitters and searchers; see sched_wake.go
	_          cacheLinePad
	shared     sharedQueues[T]
	counts     sharedCounts
}

func newScheduler[T any](size int, fn func(T), opts *Options) *scheduler[T] {
	s := &scheduler[T]{fn: fn, opts: opts, settings: *hook.Of(opts), clock: prim.NewClock(), labels: nameLabel(opts.name)}
	s.procs.init(&s.settings, &s.clock)
	s.backlog.init(opts.backlog, &s.shortTasks)
	s.drain = drainWatch{mu: &s.gate.mu, isDrained: s.isDrained}
	s.gate.init(s)
	s.workers.init(s, opts, &s.gate.permits.lent, opts.backlog > 0)
	s.waker = waker[T]{workers: &s.workers, shortTasks: &s.shortTasks, procs: &s.procs, shared: &s.shared, clock: &s.clock}
	s.shared.procs = &s.procs
	s.gate.line.initAdaptive(size, &s.clock, s.applyLimit, s.slotsInUse)
	s.resize(size)
	// The goroutines of ants keep alive a program that ends in select {}.
	prim.StayAlive()
	return s
}

// resize sets the size and what follows from it. The caller holds gate.mu.
func (s *scheduler[T]) resize(size int) {
	if size <= 0 {
		size = -1
	}
	s.gate.permits.resize(s.backlog.resize(s.gate.line.setCeiling(size)))
	s.workers.resize(size)
}

// inFlight counts the tasks that are accepted and not finished. On a busy pool it may
// count too many, but never too few.
func (s *scheduler[T]) inFlight() int64 { return min(s.procs.unfinished(), s.gate.permits.lent.Load()) }

// perProc implements workerSource.
func (s *scheduler[T]) perProc() []*procWorkers {
	prim.Scan()
	return s.procs.table.Load().workers
}

// checkDrained wakes the callers of Wait, ReleaseTimeout and Reboot whose conditions
// are now met.
func (s *scheduler[T]) checkDrained() { s.drain.check() }

// finish frees a slot, for a caller that will not look for another task.
func (s *scheduler[T]) finish() {
	p := s.procs.pin()
	p.finish()
	p.unpin()
	s.slotFreed(p)
}

// slotFreed must be called after freeing a slot on p, by anyone but a worker that will
// look for another task. It passes the slot to a blocked submitter.
func (s *scheduler[T]) slotFreed(p *proc[T]) {
	if s.gate.wanted.Load() {
		s.gate.serveFrom(p)
	}
	s.checkDrained()
}

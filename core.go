package forage

// The scheduler
//
// Tasks may block, and nothing tells the pool when one does. So a worker owns
// nothing but the task that it is running: queues belong to Ps, and workers come
// and go as they are needed.
//
//	proc      The pool's state on one P, chiefly a deque. Whichever goroutine is
//	          pinned to the P owns it, a submitter as much as a worker.
//	permit    The right to have one task in flight. A push spends one of its
//	          proc's permits, and a completion gives one to the proc it happens on.
//	searcher  A worker that is awake, outside any task, and counted as such.
//
// A task goes from admission (admit.go, waiters.go) to the deque of its P
// (deque.go). A full deque sheds half into the overflow queue (overflow.go);
// batches and ordered work go to the inject queue (inject.go). Workers
// (worker.go) take from their own P, then from the shared queues, then from
// other Ps (search.go), and park when all are empty (idle.go). While the pool has
// room and its workers have work, a task costs two locked instructions, each on
// the cache line of the P that executes it: one admits and publishes the task,
// and one frees the previous task's slot and claims this one.
//
// Tests refer to the invariants by name:
//
//	Once      A queued task is in one slot, and leaves it only with the goroutine
//	          whose atomic operation claimed that slot.
//	Limit     Tasks in flight plus the permits on procs equal core.lent, which is
//	          never raised past core.limit.
//	Searcher  While a task is queued and may start, there is a searcher, or each
//	          queued task has a worker that is between tasks. See idle.go.
//	Wanted    While a submitter is blocked, completions are told to serve it, or
//	          a submitter that has been woken will. See waiters.go.
//
// Locks nest in the order multi.mu, mu, idle.mu. No user code runs under a lock or
// while pinned.

import (
	_ "sync/atomic" // see package prim

	"github.com/forage/forage/internal/faa"
	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
)

// A gap keeps the fields on either side out of each other's cache lines, also
// where lines are 128 bytes long or fetched in pairs.
type gap [128]byte

// A core is a pool of tasks of type T. It backs every pool type.
type core[T any] struct {
	// Read for every task, and seldom or never written.
	fn      func(T)
	procs   prim.Pointer[procTable[T]] // replaced by a P's first owner
	size    prim.Int64                 // -1 if unlimited; written under mu
	closed  prim.Bool                  // written under mu
	ordered prim.Bool                  // a pool of one with a backlog; written under mu
	crowded prim.Bool                  // a backlog, and more workers than size; written under idle.mu
	watched prim.Bool                  // vigils is not empty; written under mu

	backlog  int
	opts     *Options
	settings hook.Settings
	clock    prim.Clock
	start    func() // c.work, bound once
	batches  prim.Cache[batch[T]]
	spares   prim.Cache[waiter[T]]

	_ gap
	admission[T]
	_     gap
	idle  idleList
	link  link[T]
	_     gap
	trust reuse.Trust // that tasks are short; read for every task
	_     gap

	overflow   faa.Queue[batch[T]]
	overflowed prim.Int64 // tasks in overflow, for Stats; lags behind the queue
	_          gap
	inject     injectQueue[T]
	_          gap

	rejected prim.Uint64
	panicked prim.Uint64
}

func newCore[T any](size int, fn func(T), options []Option) (*core[T], error) {
	if fn == nil {
		return nil, ErrLackPoolFunc
	}
	opts, err := resolve(size, options)
	if err != nil {
		return nil, err
	}
	c := &core[T]{fn: fn, opts: opts, backlog: opts.backlog, clock: prim.NewClock()}
	c.settings = *hook.Of(opts)
	c.start = c.work
	c.procs.Store(new(procTable[T]))
	c.resize(size)
	// The goroutines of ants keep alive a program that ends in select {}.
	prim.StayAlive()
	return c, nil
}

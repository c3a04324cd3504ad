package forage

// Jobs
//
// For, Join, stream and keyed borrow slots through a job, whose methods hook.Job
// documents. A request for a worker is in one of these states:
//
//	deferred  The job has not asked the gate for it.
//	issued    It stands in line, or it has a slot and its task is queued.
//
// A job asks the gate only while it has nothing issued, and takes what free slots it
// can use, or else one place in line. The last issued request to start asks for the
// deferred ones. So a job keeps this invariant:
//
//	Issued  While a request is deferred, another is issued, and at most one of those
//	        stands in line or waits in a backlog.
//
// The exception is a request that waits for Block; see pool_job_block.go.

import (
	"context"
	"unsafe"

	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
)

// A jobWork is what a job's workers do.
type jobWork interface{ work() }

// A workFunc is a function as a jobWork.
type workFunc func()

func (f workFunc) work() { f() }

// A poolJob borrows a pool's workers for one For, Join, stream or key. It implements hook.Job.
type poolJob struct {
	// Only init writes these.
	pool   poolState // a copy, through which a worker finds the job; see slotFreed
	work   jobWork
	task   func()      // start, bound once so that Cancel can recognize it
	labels prim.Labels // for its workers, under WithCallerLabels

	// OnDrop and OnIdle write these before the first request. They may be nil.
	dropped, idle func()

	pending  prim.Int64 // issued plus deferred; written under mu
	requeues prim.Int64 // raised by Requeue, and cleared by slotFreed
	slots    prim.Int64 // held by its workers, if idle is set; raised by start, and lowered by slotFreed

	mu        prim.Mutex // guards the rest, and is taken before gate.mu
	issued    int
	waiter    *waiter[func()] // the issued request, if it had to stand in line
	revocable *batch[func()]  // the issued request, if it joined a long queue
	asCaller  bool            // Block has submitted the issued request
	cancelled bool
}

func (j *poolJob) init(ps *poolState, work jobWork) {
	j.pool, j.work, j.task = *ps, work, j.start
	j.pool.job = j
	if ps.line.opts.callerLabels {
		j.labels = prim.CurrentLabels()
	}
}

func (j *poolJob) OnDrop(f func()) { j.dropped = f }

func (j *poolJob) Request(n int) hook.Status {
	if j.pool.isClosed() {
		return hook.Closed
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.cancelled {
		return hook.Closed
	}
	if n < 1 {
		return hook.Pending
	}
	j.pending.Add(int64(n))
	if j.issued > 0 || j.needsBlock() {
		return hook.Pending
	}
	return j.issue()
}

// issue asks the gate for the deferred requests. The caller holds mu, and none is issued.
func (j *poolJob) issue() hook.Status {
	ps, s := &j.pool, j.pool.sched
	n := min(j.pending.Load(), runCap)
	if s.backlog.places > 0 {
		n = min(n, int64(s.size())-s.inFlight())
	}
	// Behind a long queue one request is enough, and Cancel must not have to search.
	behind := n < 1 || s.shared.len() >= runCap
	if behind {
		n = 1
	}
	task := j.wrapped()
	paid, w, err := ps.admit(int(n), request[func()]{task: task, kind: jobRequest, dropped: j.dropped}, true)
	switch {
	case err != nil:
		j.pending.Store(0)
		return hook.Closed
	case w != nil:
		j.issued, j.waiter = 1, w
		if j.refusesCallers() {
			return hook.Full
		}
		return hook.InLine
	case behind:
		s.procs.count(1)
		j.issued, j.revocable = 1, s.enqueueRevocable(task)
		return hook.Pending
	}
	tasks := append(make([]func(), 0, paid), task)
	for len(tasks) < paid {
		tasks = append(tasks, j.wrapped())
	}
	j.issued = paid
	s.enqueueShared(tasks...)
	return hook.Pending
}

// wrapped returns what to queue for one request.
func (j *poolJob) wrapped() func() {
	task := j.pool.wrap(j.task)
	if e := asWrappedTask(task); e != nil {
		e.labels = j.labels
	}
	return task
}

// refusesCallers reports whether the options would let no caller wait now.
func (j *poolJob) refusesCallers() bool {
	l := j.pool.line
	if l.opts.letsWait(l.Waiting()) {
		return false
	}
	backlog, unlock := j.pool.sched.gate.lockBacklogs(l)
	unlock()
	return backlog.free == 0
}

// start is the task of every request.
func (j *poolJob) start() {
	if j.idle != nil {
		j.slots.Add(1)
	}
	j.mu.Lock()
	if j.cancelled {
		j.mu.Unlock()
		return
	}
	j.issued--
	j.waiter, j.revocable, j.asCaller = nil, nil, false
	pending := j.pending.Add(-1)
	dropped := j.issued == 0 && pending > 0 && j.issue() == hook.Closed
	j.mu.Unlock()
	if dropped && j.dropped != nil {
		j.dropped()
	}
	j.work.work()
}

func (j *poolJob) Requeue() {
	if j.pool.plain {
		j.requeue()
		return
	}
	j.pool.hold(1)
	j.requeues.Add(1)
}

// slotFreed is called by a worker that has freed the slot of a wrapped task.
// The job is nil if the task belonged to none. It does not matter which of a job's
// workers takes up a Requeue, since each has freed a slot.
func (j *poolJob) slotFreed() {
	if j == nil {
		return
	}
	for n := j.requeues.Load(); n > 0; n = j.requeues.Load() {
		if j.requeues.CompareAndSwap(n, n-1) {
			j.requeue()
			j.Unhold()
			break
		}
	}
	if j.idle != nil && j.slots.Add(-1) == 0 {
		j.idle()
	}
}

// requeue makes the request of a Requeue.
func (j *poolJob) requeue() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.cancelled {
		return
	}
	j.pending.Add(1)
	if j.issued == 0 {
		j.issued, j.waiter = 1, j.pool.sched.gate.requeue(j.pool.line, j.wrapped())
		if j.pool.line.adaptive != nil && j.pool.slotWanted() {
			j.pool.noteWait(1)
		}
	}
}

func (j *poolJob) Cancel() {
	j.mu.Lock()
	defer j.mu.Unlock()
	ps, issued := &j.pool, j.issued
	if j.leaveLine() {
		return
	}
	ticket := j.revocable
	j.markCancelled()
	if ticket != nil {
		ps.revoke(ticket)
	} else if issued > 0 {
		// At most runCap were queued behind as many tasks. Only one that stood in line
		// can be farther back, and it will do nothing.
		for range ps.sched.shared.sweep(issued, 2*runCap, func(task func()) bool { return carries(task, j.task) }) {
			ps.release(ps.sched.finish)
		}
	}
}

func (j *poolJob) GiveUp() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.leaveLine() {
		return nil
	}
	return j.pool.countRefusal(ErrPoolOverload)
}

// leaveLine cancels the job if it stands in line, and reports whether it did. The
// caller holds mu.
func (j *poolJob) leaveLine() bool {
	if j.waiter == nil || !j.pool.sched.gate.withdraw(j.waiter) {
		return false
	}
	j.pool.sub.checkDrained()
	j.markCancelled()
	return true
}

func (j *poolJob) markCancelled() {
	j.cancelled = true
	j.forgetRequests()
}

// forgetRequests leaves the job with no request. The caller holds mu.
func (j *poolJob) forgetRequests() {
	j.issued, j.waiter, j.revocable, j.asCaller = 0, nil, nil, false
	j.pending.Store(0)
}

// carries reports whether task is f, wrapped or not. Go gives no way to ask
// whether two functions are one closure.
func carries(task, f func()) bool {
	if e := asWrappedTask(task); e != nil {
		task = e.task
	}
	return *(*unsafe.Pointer)(unsafe.Pointer(&task)) == *(*unsafe.Pointer)(unsafe.Pointer(&f))
}

func (j *poolJob) Submit(ctx context.Context, task func(), mayWait bool) error {
	err := ctxErr(ctx)
	if err != nil {
		return err
	}
	return j.pool.submit(ctx, j.pool.wrap(task), mayWait)
}

func (j *poolJob) Hold() bool {
	j.pool.hold(1) // before the check, as Release closes the pool before it reads the holds
	if j.pool.isClosed() {
		j.Unhold()
		return false
	}
	return true
}

func (j *poolJob) Refuse(err error) error { return j.pool.countRefusal(err) }

func (j *poolJob) Suspend() { j.pool.hold(1) }

func (j *poolJob) Resume() {
	j.requeue()
	j.Unhold()
}

func (j *poolJob) Unhold() {
	j.pool.hold(-1)
	j.pool.sub.checkDrained()
	j.pool.sched.checkDrained()
}

// hold changes the holds on this pool and on each above it.
func (ps *poolState) hold(n int64) {
	for s := ps.sub; s != nil; s = s.up {
		s.drain.holds.Add(n)
	}
	ps.sched.drain.holds.Add(n)
}

package forage

// Jobs
//
// For, Join, stream and keyed borrow slots through a job, whose methods hook.Job
// documents. A request for a worker is in one of these states:
//
//	deferred  The job has not asked the gate for it.
//	issued    It stands in line, is suspended by Release, or has a slot and is queued.
//
// A job asks the gate only while it has nothing issued, and takes what free slots it
// can use, or else one place in line. The last issued request to start asks for the
// deferred ones. So a job keeps this invariant:
//
//	Issued  While a request is deferred, another is issued, and at most one of those
//	        has no slot.
//
// The exception is a request that waits for Block. A job's place in line is not a blocked
// caller, since the job has other ways to go on. A stream on a strict pool has none once its
// last slot is gone. Block then replaces the job's waiter with that of a Submit, which is
// still the job's one issued request. While such a job holds no slot, Request only defers: a
// waiter that stood in line even for a moment could take a slot that a caller would be refused.

import (
	"context"
	"time"
	"unsafe"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
)

// A jobWork is what a job's workers do.
type jobWork interface{ Work() }

// A workFunc is a function as a jobWork.
type workFunc func()

func (f workFunc) Work() { f() }

// A poolJob borrows a pool's workers for one For, Join, stream or key. It implements hook.Job.
type poolJob struct {
	// Only init writes these.
	pool   poolState // a copy, through which a worker finds the job; see slotFreed
	work   jobWork
	task   func()      // start, bound once so that Cancel can recognize it
	labels prim.Labels // for its workers, under WithCallerLabels

	idle func() // OnIdle writes it before the first request, or it is nil

	pending  prim.Int64 // issued plus deferred; written under mu
	requeues prim.Int64 // raised by Requeue, and cleared by slotFreed
	slots    prim.Int64 // held by its workers, if idle is set; raised by start, and lowered by slotFreed

	mu        prim.Mutex // guards the rest, and is taken before the gate's lock
	issued    int
	waiter    *admit.Waiter[func()] // the issued request, if it had to stand in line
	asCaller  bool                  // Block has submitted the issued request
	cancelled bool
}

func (j *poolJob) init(ps *poolState, work jobWork) {
	j.pool, j.work, j.task = *ps, work, j.start
	j.pool.job = j
	if ps.opts.callerLabels {
		j.labels = prim.CurrentLabels()
	}
}

func (j *poolJob) Pending() int64 { return j.pending.Load() }

func (j *poolJob) Request(n int) hook.Status {
	if j.pool.line.IsClosed() {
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
	if s.shared.len() >= runCap {
		n = 1 // Behind a long queue one request is enough.
	}
	task := j.wrapped()
	paid, w, _ := ps.line.Admit(&admit.Request[func()]{Task: task, Kind: admit.JobRequest}, int(n)) // It refuses no job.
	if w != nil {
		j.issued, j.waiter = 1, w
		if ps.line.RefusesCallers() {
			return hook.Full
		}
		return hook.InLine
	}
	tasks := append(make([]func(), 0, paid), task)
	for len(tasks) < paid {
		tasks = append(tasks, j.wrapped())
	}
	j.issued = paid
	s.enqueueShared(false, tasks...)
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
	j.waiter, j.asCaller = nil, false
	if j.pending.Add(-1) > 0 && j.issued == 0 {
		j.issue()
	}
	j.mu.Unlock()
	j.work.Work()
}

func (j *poolJob) Requeue() {
	if j.pool.plain {
		j.requeue()
		return
	}
	j.pool.line.Hold()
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
		j.issued, j.waiter = 1, j.pool.line.Requeue(j.wrapped())
	}
}

func (j *poolJob) Cancel() {
	j.mu.Lock()
	defer j.mu.Unlock()
	ps, issued := &j.pool, j.issued
	if j.leaveLine() {
		return
	}
	j.markCancelled()
	// A request that is not near the front of the inject queue stays, and will do nothing.
	for range ps.sched.shared.sweep(issued, 2*runCap, func(task func()) bool { return carries(task, j.task) }) {
		ps.line.Release(0, ps.sched.finish)
	}
}

func (j *poolJob) GiveUp() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.leaveLine() {
		return nil
	}
	if j.pool.line.IsClosed() {
		return j.Refuse(ErrPoolClosed)
	}
	return j.Refuse(ErrPoolOverload)
}

// leaveLine cancels the job if it stands in line, and reports whether it did. The
// caller holds mu.
func (j *poolJob) leaveLine() bool {
	if j.waiter == nil || !j.pool.line.Withdraw(j.waiter) {
		return false
	}
	j.markCancelled()
	return true
}

func (j *poolJob) markCancelled() {
	j.cancelled = true
	j.forgetRequests()
}

// forgetRequests leaves the job with no request. The caller holds mu.
func (j *poolJob) forgetRequests() {
	j.issued, j.waiter, j.asCaller = 0, nil, false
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

func (j *poolJob) Submit(ctx context.Context, task func()) error {
	err := admit.Err(ctx)
	if err != nil {
		return err
	}
	return j.pool.submit(ctx, j.pool.wrap(task), true)
}

func (j *poolJob) Offer(task func()) (pause *prim.Parker, err error) {
	ps := &j.pool
	if task = ps.wrap(task); ps.submitFast(task) {
		return nil, nil
	}
	return ps.sched.offer(ps.line, &admit.Request[func()]{Task: task})
}

func (j *poolJob) Hold() bool {
	j.pool.line.Hold() // before the check, as Release closes the pool before it reads the holds
	if j.pool.line.IsClosed() {
		j.Unhold()
		return false
	}
	return true
}

func (j *poolJob) Refuse(err error) error { return j.pool.line.CountRefusal(err) }

func (j *poolJob) Suspend() { j.pool.line.Hold() }

func (j *poolJob) Resume() {
	j.requeue()
	j.Unhold()
}

func (j *poolJob) Unhold() { j.pool.line.Unhold() }

func (j *poolJob) OnIdle(f func()) {
	j.idle = f
	if j.pool.plain { // Only a wrapped task reports that its slot is free.
		j.pool.plain = false
		if !j.pool.sched.mayBeWrapped.Load() {
			j.pool.sched.mayBeWrapped.Store(true)
		}
	}
}

// needsBlock reports whether the job may ask for a slot only as a caller.
func (j *poolJob) needsBlock() bool { return j.idle != nil && j.slots.Load() == 0 }

func (j *poolJob) Block(ctx context.Context) (wait func() error, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.pending.Load() == 0 || j.asCaller || !j.needsBlock() {
		return nil, nil
	}
	ps := &j.pool
	ps.line.Hold() // The pool's Wait must see no gap between the two waiters.
	defer j.Unhold()
	if j.issued > 0 && (j.waiter == nil || !ps.line.Withdraw(j.waiter)) {
		return nil, nil // It has a slot.
	}
	r := admit.Request[func()]{Task: j.wrapped(), Ctx: ctx}
	if ps.line.MayUseBacklog() {
		r.Entry = new(admit.Waiter[func()]) // Cancel withdraws it from the backlog.
	}
	j.issued, j.waiter, j.asCaller = 1, r.Entry, true
	paid, w, err := ps.line.Admit(&r, 1)
	switch {
	case err != nil:
		j.forgetRequests()
	case paid > 0:
		ps.sched.EnqueueShared(r.Task)
	case w != nil:
		wait = func() error { return j.await(ctx, w) }
	}
	return wait, err
}

// await waits until w, the caller that Block has put in line, is served or refused.
func (j *poolJob) await(ctx context.Context, w *admit.Waiter[func()]) error {
	err := j.pool.line.Await(ctx, w)
	if err != nil {
		j.mu.Lock()
		j.forgetRequests()
		j.mu.Unlock()
	}
	return err
}

// StartTurn adds 1 because the clock may read 0.
func (j *poolJob) StartTurn() hook.Turn { return hook.Turn(j.pool.sched.clock.Now() + 1) }

func (j *poolJob) ShouldYield(turn hook.Turn) bool {
	ps, length := &j.pool, slotTurn
	if ps.timings == nil && ps.line.Adaptive() == nil && !ps.line.SlotWanted() {
		if turn == 0 || ps.sched.procs.here().Searchers() == 0 {
			return false
		}
		length = tickPeriod
	}
	return turn == 0 || prim.Exploring || time.Duration(j.StartTurn()-turn) >= length
}

package forage

// A job that waits as a caller
//
// A job's place in line is not a blocked caller, since the job has other ways to go on.
// A stream on a strict pool has none once its last slot is gone. Block then replaces the
// job's waiter with that of a Submit, which is still the job's one issued request.
//
// While such a job holds no slot, Request only defers, and Block issues. A waiter that
// stood in line even for a moment could take a slot that a caller would be refused.

import "context"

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
	ps.hold(1) // The pool's Wait must see no gap between the two waiters.
	defer j.Unhold()
	if j.issued > 0 && (j.waiter == nil || !ps.sched.gate.withdraw(j.waiter)) {
		return nil, nil // It has a slot, or Release has dropped it.
	}
	r := request[func()]{task: j.wrapped(), ctx: ctx}
	if ps.line.hasBacklog() {
		r.entry = new(waiter[func()]) // Cancel withdraws it from the backlog.
	}
	j.issued, j.waiter, j.asCaller = 1, r.entry, true
	paid, w, err := ps.admit(1, r, true)
	switch {
	case err != nil:
		j.forgetRequests()
	case paid > 0:
		ps.sched.procs.count(1)
		j.revocable = ps.sched.enqueueRevocable(r.task)
	case w != nil:
		wait = func() error { return j.await(ctx, w) }
	}
	return wait, err
}

// await waits until w, the caller that Block has put in line, is served or refused.
func (j *poolJob) await(ctx context.Context, w *waiter[func()]) error {
	err := j.pool.await(ctx, w)
	if err != nil {
		j.mu.Lock()
		j.forgetRequests()
		j.mu.Unlock()
	}
	return err
}

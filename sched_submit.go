package forage

import (
	"cmp"
	"context"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/prim"
)

// submitFast is the fast path of every submission: spend one of this P's permits and
// push the task on this P's deque. It reports false if the caller must call submitSlow.
func (s *scheduler[T]) submitFast(task T) bool {
	if s.gate.Wanted() {
		return false
	}
	id := prim.Pin()
	p := s.procs.own(id)
	if p == nil {
		prim.Unpin(id)
		return false
	}
	if standby := p.workers.Standby(); standby != nil && p.load().len() == 0 {
		return s.send(p, standby, task)
	}
	ok := p.push(task, true)
	p.unpin()
	if at := &p.workers; ok && (!at.HasSearcher() || !s.knownShort(at)) {
		s.tasksQueued(at, 1)
	}
	return ok
}

// submitSlow submits r's task to the pool or sub-pool whose line is l.
func (s *scheduler[T]) submitSlow(l *admit.Line[T], r *admit.Request[T]) error {
	if r.Entry == nil && l.TryBacklog(r.Task) {
		return nil
	}
	paid, err := s.admit(l, r, 1)
	if paid > 0 {
		awaitTaken(r.Ctx, s.enqueue(true, r.Task))
	}
	return err
}

// offer is submitSlow for a caller that must not sleep, for room or in a pause. It returns what
// enqueue does.
func (s *scheduler[T]) offer(l *admit.Line[T], r *admit.Request[T]) (taken *prim.Parker, err error) {
	r.NoWait = true
	paid, w, err := l.Admit(r, 1)
	if paid > 0 {
		taken = s.enqueue(true, r.Task)
	} else if w != nil {
		err = l.Await(r.Ctx, w) // It has been served already.
	}
	return taken, err
}

// submitBatch submits tasks in order, and says how many were accepted.
func (s *scheduler[T]) submitBatch(ctx context.Context, l *admit.Line[T], tasks []T) (accepted int, err error) {
	for accepted < len(tasks) {
		if err := admit.Err(ctx); err != nil {
			return accepted, err
		}
		rest := tasks[accepted:]
		paid, err := s.admit(l, &admit.Request[T]{Task: rest[0], Ctx: ctx}, min(len(rest), runCap))
		if err != nil {
			return accepted, err
		}
		if paid > 0 {
			awaitTaken(ctx, s.enqueueShared(true, rest[:paid]...))
		}
		accepted += max(paid, 1)
	}
	return accepted, nil
}

// admit gets slots for up to n tasks of a caller, waiting if need be. If it succeeds and
// yet pays for none, r's task has been queued already, or r had none.
func (s *scheduler[T]) admit(l *admit.Line[T], r *admit.Request[T], n int) (paid int, err error) {
	var w *admit.Waiter[T]
	if s.isAboutToRefuse(l, r) {
		paid, w, err = s.admitAfterPause(l, r, n)
	} else if paid, w, err = l.Admit(r, n); err == ErrPoolOverload && s.procs.here().HasWoken() && !s.backoff.skips() {
		paid, w, err = s.admitAfterPause(l, r, n)
	}
	if w != nil {
		err = l.Await(r.Ctx, w)
	}
	return paid, err
}

// Enqueue is enqueue for the gate.
func (s *scheduler[T]) Enqueue(task T) { s.enqueue(false, task) }

// enqueue queues a task that already has a permit. If the caller may pause and is far ahead
// of the workers, the result is what it must pass to awaitTaken.
func (s *scheduler[T]) enqueue(mayPause bool, task T) (taken *prim.Parker) {
	p, taken := s.pushLocal(mayPause, task)
	if p == nil {
		return cmp.Or(s.enqueueShared(mayPause, task), taken)
	}
	s.tasksQueued(&p.workers, 1)
	return taken
}

// pushLocal is enqueue on this P's deque, half of which it moves out if it is full. It
// returns that proc, or nil if the task must go to the inject queue. It wakes no worker for
// the task.
func (s *scheduler[T]) pushLocal(mayPause bool, task T) (p *proc[T], taken *prim.Parker) {
	for {
		p = s.procs.pin()
		ok := p.push(task, false)
		p.unpin()
		if ok {
			return p, taken
		}
		ok, spilt := s.shared.spill(mayPause)
		if !ok {
			return nil, taken
		}
		taken = cmp.Or(spilt, taken)
		s.tasksMoved() // The last searcher may have looked while they were in no queue.
	}
}

// enqueueShared is like enqueue, but goes straight to the inject queue.
func (s *scheduler[T]) enqueueShared(mayPause bool, tasks ...T) (taken *prim.Parker) {
	s.procs.count(len(tasks), 0)
	taken = s.shared.add(mayPause, tasks)
	s.tasksQueued(s.procs.here(), len(tasks))
	return taken
}

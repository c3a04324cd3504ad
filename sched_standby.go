package forage

// One task at a time
//
// A handler that submits one task and waits for it gains nothing from a queue. The task would
// be pushed, announced, searched for and popped, and its worker would look in every queue
// twice before it parked. So a worker that has been woken for a single task parks as its P's
// standby (see package workers), and the next submitter there sends it a task directly.
//
// A task that is sent cannot be stolen, and the tasks behind it need another worker. So a P
// has a standby only while it sees one submission for each worker that is woken there.
//
// A task that is sent is never queued, so the Searcher invariant does not concern it. The
// standby takes the steps of any worker that parks.

import (
	"unsafe"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/workers"
)

// A mailbox is the part of a parked worker that its waker uses.
type mailbox[T any] struct {
	workers.Idle // This is first, so that a pointer to it is one to the mailbox.
	task         T
	full         bool // task has been sent
}

// send is submitFast on a P that has a standby and an empty deque. The caller has pinned
// p, and send unpins it.
func (s *scheduler[T]) send(p *proc[T], standby *workers.Idle, task T) bool {
	if !p.spend() {
		p.unpin()
		return false
	}
	// The task is counted first. Otherwise another submitter could find no idle worker, and
	// yet no more tasks than workers.
	prim.Bump(&p.submitted, 1)
	if !p.workers.Claim(standby) {
		prim.Bump(&p.submitted, ^uint64(0))
		p.unpin()
		s.Enqueue(task)
		return true
	}
	p.unpin()
	m := (*mailbox[T])(unsafe.Pointer(standby))
	m.task, m.full = task, true
	m.Unpark()
	return true
}

// isAlone reports whether the task that has just ended, its worker's first since it was
// woken, is all that p has seen since the last such task. The caller owns p. A backlog's
// tasks could overtake one that was sent, so a pool that has one has no standby.
func (s *scheduler[T]) isAlone(p *proc[T]) bool {
	submitted := p.submitted.Load()
	alone := submitted == p.submittedAtWake+1
	p.submittedAtWake = submitted
	return alone && p.load().len() == 0 && !s.gate.Wanted() && s.opts.backlog == 0
}

// standBy makes the worker the standby of its P, if it can and nothing is queued. It reports
// whether the worker must Park, and then call resume.
func (w *worker[T]) standBy() bool {
	s, at, idle := w.sched, w.at, &w.mailbox.Idle
	w.wait = forNothing
	if !s.workers.StandBy(idle, at) {
		return false
	}
	if s.AnyQueued() || s.gate.Ready() > 0 {
		if at.StandDown(idle) {
			return false
		}
		s.recheckAt(at)
	}
	s.line.CheckDrained()
	w.turnEnds, w.ended, w.justWoken = 0, 0, true
	return true
}

// resume is find for a standby that has been woken.
func (w *worker[T]) resume() (task T, ok bool) {
	m := w.mailbox
	if take(&m.full) {
		w.at.Started()
		return take(&m.task), true
	}
	if w.searching = m.SearchAt(); w.searching == nil {
		return task, false
	}
	return w.find()
}

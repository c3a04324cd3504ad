package forage

// When a submitter lets the workers run
//
// A worker that a submitter wakes waits for the submitter's P. Submitting is so cheap that
// in one time slice a submitter could queue half a million tasks, or find the pool full as
// often, while the tasks that fill it have yet to start. So a submitter that is ahead of the
// workers pauses until they have started what is queued:
//
//   - If the shared queues hold more than maxQueued tasks, whoever adds a batch sleeps
//     until workers have taken that batch. Only one submission in a batch pauses, so tasks
//     that submit a few others seldom do, and a loop soon does.
//   - If it is about to be refused while a woken worker waits for its P, it sleeps until that
//     has run, and asks again.
//
// The Searcher invariant starts queued tasks whatever the running ones do. So a pause never
// waits for a task to end, and a submitter may hold a lock that every task needs.

import (
	"context"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/prim"
)

// awaitTaken pauses until workers have taken the batch for which enqueue has returned
// taken, or ctx is done.
func awaitTaken(ctx context.Context, taken *prim.Parker) {
	if taken != nil {
		taken.ParkUntil(admit.Done(ctx))
	}
}

// isAboutToRefuse reports whether r would be refused, and would then pause. It is only a
// guess, which spares the gate a refusal that shuts the procs and makes every completion
// take its lock.
func (s *scheduler[T]) isAboutToRefuse(l *admit.Line[T], r *admit.Request[T]) bool {
	return (r.NoWait || s.opts.Nonblocking) && l.IsRoot() && s.opts.backlog == 0 && s.backoff.left.Load() <= 0 &&
		s.gate.Lent().Load() == int64(l.Size()) && s.procs.here().HasWoken() && s.procs.Sum() == 0
}

// admitAfterPause is Admit for a caller that has found the pool full and a woken worker on
// its P. It may queue r's task itself.
func (s *scheduler[T]) admitAfterPause(l *admit.Line[T], r *admit.Request[T], n int) (paid int, w *admit.Waiter[T], err error) {
	for pauses := 1; ; pauses++ {
		slow := s.pause(pauses > 1 || s.backoff.length.Load() > 0)
		if paid, w, err = 0, nil, admit.Err(r.Ctx); err != nil {
			return paid, w, err
		}
		if r.Kind != admit.Submit || !l.IsRoot() || !s.submitFast(r.Task) {
			paid, w, err = l.Admit(r, n)
		}
		if refused := err == ErrPoolOverload; !refused || slow || pauses == maxPauses || !s.procs.here().HasWoken() {
			s.backoff.update(!refused && !slow)
			return paid, w, err
		}
	}
}

// pause sleeps until a worker that was woken on this P has run, and reports whether that was
// slow. The clock costs a third as much as a quick pause, so unless inDoubt is set only one
// pause in timedPauses is timed.
func (s *scheduler[T]) pause(inDoubt bool) (slow bool) {
	p := s.procs.pin()
	timed := inDoubt || p.pauses%timedPauses == 0
	p.pauses++
	p.unpin()
	if !timed {
		s.workers.AwaitWoken(&p.workers)
		return false
	}
	start := s.clock.Now()
	s.workers.AwaitWoken(&p.workers)
	return s.clock.Now()-start > slowPause
}

// A pauseBackoff keeps refused callers from pausing where that does not pay. A pause behind
// tasks that block frees no slot, and one behind a long task can cost a time slice. Any
// caller writes the fields, and a lost update is only a wrong guess.
type pauseBackoff struct {
	length prim.Int64 // how many pauses the last failure has ruled out; 0 after a success
	left   prim.Int64 // how many of those are still to come
}

// skips reports whether the caller is to do without its pause.
func (b *pauseBackoff) skips() bool {
	return b.left.Load() > 0 && b.left.Add(-1) >= 0
}

// update is told whether a pause has soon led to a free slot.
func (b *pauseBackoff) update(helped bool) {
	length := b.length.Load()
	switch {
	case !helped:
		length = min(length*backoffFactor+1, maxBackoff)
		b.length.Store(length)
		b.left.Store(length)
	case length != 0:
		b.length.Store(0)
	}
}

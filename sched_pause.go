package forage

// When a submitter lets the workers run
//
// A worker that a submitter wakes waits for the submitter's P. Submitting is so cheap that
// in one time slice a submitter could queue half a million tasks, or find the pool full as
// often, while the tasks that fill it have yet to start. So a submitter that is ahead of the
// workers pauses until they have started what is queued:
//
//   - If the shared queues hold maxQueued tasks for each P, whoever adds a batch sleeps
//     until workers have taken that batch. Only one submission in a batch pauses, so tasks
//     that submit a few others seldom do, and a loop soon does.
//   - If it is about to be refused while a searcher waits for its P, it sleeps until that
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

// admitAfterPause is Admit for a caller that has just been refused.
func (s *scheduler[T]) admitAfterPause(l *admit.Line[T], r *admit.Request[T], n int) (paid int, w *admit.Waiter[T], err error) {
	at := s.procs.here()
	if !at.HasSearcher() || s.backoff.skips() {
		return 0, nil, ErrPoolOverload
	}
	start := s.clock.Now()
	for pauses := 1; ; pauses++ {
		s.workers.AwaitSearcher(at)
		slow := s.clock.Now()-start > slowPause
		paid, w, err = l.Admit(r, n)
		at = s.procs.here()
		if refused := err == ErrPoolOverload; !refused || slow || pauses == maxPauses || !at.HasSearcher() {
			s.backoff.update(!refused && !slow)
			return paid, w, err
		}
	}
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
func (b *pauseBackoff) update(paid bool) {
	length := b.length.Load()
	switch {
	case !paid:
		length = min(length*backoffFactor+1, maxBackoff)
		b.length.Store(length)
		b.left.Store(length)
	case length != 0:
		b.length.Store(0)
	}
}

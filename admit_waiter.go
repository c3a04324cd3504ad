package forage

import (
	"context"
	"time"

	"github.com/forage/forage/internal/handoff"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/waitq"
)

// A request asks the gate for a permit, on behalf of a caller or a job.
type request[T any] struct {
	task         T // to be queued on its behalf if it has to wait
	kind         waiterKind
	skipsBacklog bool            // a caller that may not wait has no use for a place in a sub's backlog
	ctx          context.Context // a caller's, or nil

	entry   *waiter[T] // what is to hold task in a sub's backlog, or nil for a new waiter
	dropped func()     // if not nil, it is called when Release drops a jobRequest
}

// A waiterKind says who stands behind a request. The last three have no goroutine waiting,
// so they are not counted by Waiting, bounded by the options, or shed.
type waiterKind uint8

const (
	submitCall  waiterKind = iota // a caller with a task
	inlineCall                    // a caller that wants only the slot
	jobRequest                    // For's request for help, which Release drops
	jobRequeue                    // the rest of work that was accepted, which nothing drops
	backlogTask                   // an accepted task in a sub's backlog
)

func (k waiterKind) isCaller() bool { return k <= inlineCall }

// A waiter is a request's place in line. It belongs to the holder of gate.mu
// while it is queued, then to whoever took it out, until Unpark.
type waiter[T any] struct {
	// Passing a waiter between CPUs is most of what a full pool does, so what that
	// touches comes first (request-narrow).
	place      waitq.Waiter[*waiter[T]]
	line       *waitLine[T]  // the one that it was last put in
	next       *waiter[T]    // in a list of waiters
	starvesAt  time.Duration // when overtaking it must stop; 0 if nobody may overtake it
	wakesNext  bool
	backlogged bool // it has taken a place in a sub's backlog
	outcome    outcome
	done       <-chan struct{} // of its ctx
	request[T]
	prim.Parker
	woken *handoff.Woken // of the worker that has admitted it, if that may wait for it to run
}

// leave takes w out of its line unserved. The caller holds gate.mu.
func (w *waiter[T]) leave() {
	w.line.Remove(&w.place)
	if w.backlogged {
		w.line.freePlace(true)
	}
}

// An outcome is why a waiter was taken out of line. It is smaller than an error.
type outcome uint8

const (
	admitted outcome = iota
	refusedClosed
	refusedShed
	refusedCanceled
)

// err returns the error of a caller that waited under ctx.
func (f outcome) err(ctx context.Context) error {
	if f == refusedCanceled {
		return ctx.Err()
	}
	return [...]error{nil, ErrPoolClosed, errShed}[f]
}

// waiterList is a list of waiters on their way from a line to being woken.
type waiterList[T any] struct{ oldest, newest *waiter[T] }

func (q *waiterList[T]) push(w *waiter[T]) {
	if q.oldest == nil {
		q.oldest = w
	} else {
		q.newest.next = w
	}
	q.newest = w
}

// remove takes out w, which must be the oldest.
func (q *waiterList[T]) remove(w *waiter[T]) { q.oldest, w.next = w.next, nil }

package admit

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/forage/forage/internal/handoff"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/waitq"
)

// A Waiter is a request that stands in line. It belongs to the holder of the gate's lock
// while it is queued, then to whoever took it out, until Unpark.
type Waiter[T any] struct {
	// Passing a waiter between CPUs is most of what a full pool does, so what that
	// touches comes first (the benchmark row request-narrow).
	node      waitq.Waiter[*Waiter[T]]
	line      *Line[T]      // the one that it was last put in
	next      *Waiter[T]    // in a servedList
	starvesAt time.Duration // when overtaking it must stop; 0 if nobody may overtake it
	kind      Kind
	outcome   outcome
	wakesNext bool
	noBacklog bool
	done      <-chan struct{} // of its context
	task      T
	woken     *handoff.Woken // of the worker that has admitted it, if that may wait for it to run
	entry     *Waiter[T]     // see Request
	prim.Parker

	tasks fifo[T] // its tasks, in place of task, if it is a chunk; see backlog.go
}

// An outcome is why a waiter was taken out of line. It is smaller than an error.
type outcome uint8

const (
	granted    outcome = iota // it has its slots
	backlogged                // its task has joined a backlog
	refusedClosed
	refusedShed
	refusedCanceled
)

// errShed is counted apart, and then reaches the caller as ErrOverload.
var errShed = errors.New("shed")

// err returns the error of a caller that waited under ctx.
func (o outcome) err(ctx context.Context) error {
	if o == refusedCanceled {
		return ctx.Err()
	}
	return [...]error{refusedClosed: ErrClosed, refusedShed: errShed}[o]
}

// Await blocks until the caller w has been served, or says why it never will be. ctx is
// that of its request. A worker may be asleep until this has run, so no method of ctx,
// which is the user's code, is called before that worker has been told.
func (l *Line[T]) Await(ctx context.Context, w *Waiter[T]) error {
	g := l.gate
	if !w.ParkUntil(w.done) {
		if l.Withdraw(w) {
			g.recycle(w)
			return ctx.Err()
		}
		w.Park() // Its outcome was decided first, and the wake-up is on its way.
	}
	if w.woken != nil {
		take(&w.woken).Done()
	}
	if w.wakesNext {
		g.lock()
		g.waiterWoken = false
		g.serve()
		g.unlock()
	}
	err := w.outcome.err(ctx)
	g.recycle(w)
	return err
}

// Withdraw takes w out of l and reports true, unless somebody else has taken it out.
func (l *Line[T]) Withdraw(w *Waiter[T]) bool {
	g := l.gate
	g.lock()
	found := w.node.Queued()
	if found {
		w.leave()
		g.serve()
	} else if w.kind == JobRequest {
		if i := slices.Index(g.suspended, w); i >= 0 {
			g.suspended, found = slices.Delete(g.suspended, i, i+1), true
		}
	}
	g.unlock()
	return found
}

// spare returns a waiter that is in no line.
func (g *Gate[T]) spare() *Waiter[T] {
	w := g.spares.Get()
	if w == nil {
		w = &Waiter[T]{Parker: prim.NewParker()}
	}
	return w
}

// recycle keeps a caller or a chunk for reuse. A job or an Entry may still be withdrawn,
// and is left to the collector.
func (g *Gate[T]) recycle(w *Waiter[T]) {
	take(&w.task)
	w.done, w.line, w.entry = nil, nil, nil
	w.starvesAt, w.wakesNext, w.node.Backlogged, w.outcome = 0, false, false, granted
	g.spares.Put(w)
}

// The caller of the methods below holds the gate's lock, and must call serve.

// newWaiter returns a waiter for r; done is that of r's context.
func (l *Line[T]) newWaiter(r *Request[T], done <-chan struct{}) *Waiter[T] {
	g := l.gate
	w := g.spare()
	w.task, w.kind, w.done, w.noBacklog, w.entry = r.Task, r.Kind, done, r.NoBacklog, r.Entry
	w.node.Extra = r.Extra
	if g.allowsOvertaking(l, r.Kind) {
		w.starvesAt = g.clock.Now() + StarvationThreshold
	}
	return w
}

// addWaiter puts r at the back of l.
func (l *Line[T]) addWaiter(r *Request[T], done <-chan struct{}) *Waiter[T] {
	w := l.newWaiter(r, done)
	l.push(w)
	return w
}

// push puts w at the back of l.
func (l *Line[T]) push(w *Waiter[T]) {
	w.line, w.node.Value, w.node.Detached = l, w, w.node.Backlogged || !w.kind.isCaller()
	if w.node.Detached {
		l.backlog.newest = nil
	}
	l.countWaiters(1)
	l.queue.Push(&w.node)
}

func (l *Line[T]) countWaiters(n int) {
	l.waiters += n
	l.gate.waiters += n
}

// leave takes w out of its line unserved.
func (w *Waiter[T]) leave() {
	w.line.queue.Remove(&w.node)
	w.left()
}

// left follows the removal of an unserved waiter from its queue. It may have been all
// that kept a Wait on a sub waiting.
func (w *Waiter[T]) left() {
	l := w.line
	l.countWaiters(-1)
	if w.node.Backlogged {
		l.freePlace(true)
	}
	if !l.IsRoot() {
		l.noteRoom()
	}
	l.wakeDrainedSubs()
}

// refuse takes w out of its line, and has it told why.
func (w *Waiter[T]) refuse(why outcome) {
	w.leave()
	w.outcome = why
	w.line.gate.served.push(w)
}

// A servedList holds what has left the lines under the gate's lock, until that is released.
type servedList[T any] struct {
	oldest, newest *Waiter[T]
	ready          int      // tasks that have become ready
	moved          *Line[T] // a line with an adaptive limit whose backlog has moved, or nil
}

func (q *servedList[T]) push(w *Waiter[T]) {
	if q.oldest == nil {
		q.oldest = w
	} else {
		q.newest.next = w
	}
	q.newest = w
}

func (q *servedList[T]) pop() *Waiter[T] {
	w := q.oldest
	q.oldest = take(&w.next)
	return w
}

package admit

import (
	"context"
	"errors"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/waitq"
)

// A Request asks for slots, on behalf of a caller or a job.
type Request[T any] struct {
	Task      T // to be queued on the request's behalf if it has to wait
	Kind      Kind
	NoWait    bool            // it is refused rather than blocked, whatever the options say
	NoBacklog bool            // it has no use for a place in a backlog
	Extra     int64           // the slots that it wants beyond one, all at once; only for Inline
	Ctx       context.Context // a caller's, or nil

	Entry *Waiter[T] // if not nil, it is to hold Task in a backlog, from which it can be withdrawn
}

// A Kind says who stands behind a request. Only the first two have a goroutine that
// waits. The others are not counted by Waiting, bounded by the options, or shed.
type Kind uint8

const (
	Submit     Kind = iota // a caller with a task
	Inline                 // a caller that wants only the slots
	JobRequest             // a job's request for a worker, which is suspended while its line is closed
	JobRequeue             // the rest of work that was accepted, which Close leaves in line
	accepted               // one or more tasks in a backlog
)

func (k Kind) isCaller() bool { return k <= Inline }

// mayWait reports whether r may wait in l, where so many callers are blocked.
func (r *Request[T]) mayWait(l *Line[T], blocked int64) bool {
	return !r.NoWait && (!r.Kind.isCaller() || l.config.LetsWait(blocked))
}

// mayOvertake reports whether r may have a slot that is free while others wait. As with
// a semaphore's TryAcquire, a caller that only tries for slots may not.
func (r *Request[T]) mayOvertake() bool { return r.Kind != Inline || !r.NoWait }

// errReserved means that a sub is full only by slots that others have reserved and may
// yet give back. That is no reason to refuse, so Admit tries again.
var errReserved = errors.New("reserved")

// Admit decides what becomes of up to n tasks, of which r has the first. One of these
// results:
//
//   - It gives slots to paid tasks, which the caller must count and then queue or run.
//   - It returns a waiter for r. A caller must Await it, and a job may Withdraw it. The
//     gate counts the task when it has its slots.
//   - It fails.
//   - It takes r's task into a backlog, and will have it run. All results are then zero.
//
// A task of a sub reserves a slot of each sub and then takes a permit, with no lock.
// Whoever fails gives all back before it waits.
func (l *Line[T]) Admit(r *Request[T], n int) (paid int, w *Waiter[T], err error) {
	g := l.gate
	if l.IsRoot() && g.full.Load() && !r.mayWait(l, 0) && !g.closed.Load() {
		l.noteWait(1 + r.Extra)
		return 0, nil, ErrOverload
	}
	for {
		stop := &l.queue
		if r.Extra == 0 {
			stop = l.queue.Reserve()
			if n == 1 && stop.IsRoot() && l.spendPermit(r) {
				l.occupy()
				return 1, nil, nil
			}
		}
		done := Done(r.Ctx)
		g.lock()
		paid, w, err = l.admit(r, n, stop, done)
		g.unlock()
		if err != errReserved {
			break
		}
		prim.Yield()
	}
	if paid == 0 && !l.IsClosed() {
		l.noteWait(1 + r.Extra)
	}
	return paid, w, err
}

// spendPermit takes a permit of the caller's P for r, unless others should go first.
func (l *Line[T]) spendPermit(r *Request[T]) bool {
	g := l.gate
	return !g.wanted.Load() && (r.mayOvertake() || g.starvesAt.Load() == 0) && !l.queuesBehindReady(r) && g.permits.procs.Spend()
}

// admit is the part of Admit for which the caller holds mu. The caller has reserved a
// slot of each sub below stop, which it gives up here. done is that of r's context.
func (l *Line[T]) admit(r *Request[T], n int, stop *waitq.Queue[*Waiter[T]], done <-chan struct{}) (paid int, w *Waiter[T], err error) {
	g := l.gate
	closed, mayWait := l.IsClosed(), r.mayWait(l, l.queue.Blocked())
	if !closed && stop.IsRoot() && !(l.servedByCompletions() && (mayWait || l.hasPlaceFor(r))) {
		paid, stop = l.takeFree(r, n)
	}
	reserved, before := stop != &l.queue, l.waiters
	if reserved {
		l.queue.Unreserve(stop)
	}
	switch {
	case closed && r.Kind == JobRequest:
		w = l.newWaiter(r, nil)
		l.suspend(w)
	case closed:
		err = ErrClosed
	case paid == 1 && l.queuesBehindReady(r):
		g.makeReady(r.Task)
		paid = 0
	case paid > 0:
	case l.hasPlaceFor(r):
		w = l.addToBacklog(r, done)
	case mayWait:
		w = l.addWaiter(r, done)
		if !l.IsRoot() {
			l.noteRoom() // Until now, a task could free a slot of l without the lock.
		}
	default:
		paid, w, err = l.admitOrRefuse(r, n, done)
	}
	if reserved || l.waiters > before && !l.servedByCompletions() {
		g.serve()
	}
	if reserved { // That may have kept a Wait waiting, or a caller out of the backlog.
		l.noteRoom()
		l.wakeDrainedSubs()
	}
	if l.backlog.newest != nil {
		l.enterFastPath()
	}
	return paid, w, err
}

// servedByCompletions reports whether each completion already passes its permit on to l, so
// that a new waiter need not look for one. The caller holds mu.
func (l *Line[T]) servedByCompletions() bool {
	return l.IsRoot() && l.gate.wanted.Load() && !l.queue.HasHeavy()
}

// takeFree pays for up to n tasks out of what the waiters leave, and says how many. The
// caller holds mu and has reserved a slot of each sub. What is still reserved afterwards
// ends below stop.
func (l *Line[T]) takeFree(r *Request[T], n int) (paid int, stop *waitq.Queue[*Waiter[T]]) {
	g := l.gate
	stop = &g.root.queue
	if g.waiters > 0 {
		if r.mayOvertake() {
			g.serve()
		} else {
			g.serveAll()
		}
		if g.wanted.Load() || l.waiters > 0 && !r.mayOvertake() {
			return 0, stop
		}
	}
	if l.queuesBehindReady(r) {
		n = 1
	}
	refill := !g.root.hasFewReady()
	switch {
	case r.Extra > 0:
		if g.waiters == 0 && !g.wanted.Load() && g.permits.lendAll(1+r.Extra) {
			l.countExtra(r.Extra)
			paid = 1
		}
	case l.IsRoot():
		paid = g.permits.lend(n, refill && n == 1)
	default:
		for stop.IsRoot() && g.permits.lend(1, refill) == 1 {
			l.occupy()
			paid++
			if paid == n {
				return paid, &l.queue
			}
			stop = l.queue.Reserve()
		}
	}
	return paid, stop
}

// admitOrRefuse is the last try for a caller that may not wait. While procs are open, a
// permit can appear behind a scan as another is spent ahead of it. So they are shut, and
// then none found means none. The caller holds mu.
func (l *Line[T]) admitOrRefuse(r *Request[T], n int, done <-chan struct{}) (paid int, w *Waiter[T], err error) {
	g := l.gate
	if l.IsRoot() && r.Extra == 0 {
		// A pool without waiters is left marked as full, so that refusals take no lock
		// until a completion comes to clear wanted.
		g.permits.shut()
		markFull := g.waiters == 0 && !l.hasBacklog()
		if markFull {
			g.wanted.Swap(true)
		}
		if paid, _ = l.takeFree(r, n); paid > 0 {
			g.serve()
			return paid, nil, nil
		}
		if markFull {
			g.full.Store(true)
		}
		return 0, nil, ErrOverload
	}
	if r.Extra > 0 && !l.hasRoom(1+r.Extra) || l.waiters > 0 && !r.mayOvertake() {
		return 0, nil, ErrOverload // In line, it would hold up its sub or pass those who wait.
	}
	// It stands in line for this moment, so that the line says whether it would be next.
	w = l.addWaiter(r, done)
	g.serve()
	if w.node.Queued() && g.next() != nil {
		g.permits.shut()
		g.serveAll()
	}
	if !w.node.Queued() {
		return 0, w, nil
	}
	w.leave()
	g.serve()
	g.recycle(w)
	if !l.IsRoot() && g.next() == nil && l.hasRoom(1+r.Extra) && g.permits.hasRoom(1+r.Extra) {
		return 0, nil, errReserved
	}
	return 0, nil, ErrOverload
}

// Requeue queues task, the rest of a job, as soon as it is its turn. It is accepted work,
// so a closed pool takes it too.
func (l *Line[T]) Requeue(task T) *Waiter[T] {
	g := l.gate
	g.lock()
	w := l.addWaiter(&Request[T]{Task: task, Kind: JobRequeue}, nil)
	g.serve()
	waits := w.node.Queued()
	g.unlock()
	if waits {
		l.noteWait(1)
	}
	return w
}

// Err returns ctx.Err(). ants accepts a nil context, so its users may pass one anywhere.
func Err(ctx context.Context) error {
	if ctx == nil {
		return nil
	}
	return ctx.Err()
}

// Done returns ctx.Done(), or nil for a nil context.
func Done(ctx context.Context) <-chan struct{} {
	if ctx == nil {
		return nil
	}
	return ctx.Done()
}

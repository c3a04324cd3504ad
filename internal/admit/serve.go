package admit

// Serving waiters
//
// A waiter leaves its task in the line. Whoever finds it a permit takes over the
// task and only then wakes it, so no waiter wakes in vain and no task waits for its
// submitter to be scheduled. Waiting and completing mirror each other:
//
//	waiter                         worker
//	1. set wanted                  1. add a permit to its proc
//	2. recall permits from procs   2. load wanted
//	3. park if there were none     3. serve the waiters if it was set
//
// Each writes before it reads, so one of them sees the other. While wanted is set, the
// fast path fails, so the permits go to the waiters in order. A waiter that wants several
// gets them all at once, and until then each completion leaves its permit with the gate.
//
// In a large pool of short tasks that alone would make a convoy: each waiter wakes,
// finds the pool full again and goes to the back, at two goroutine switches a task.
// So one is woken at a time (waiterWoken), and it serves the next when it runs.
// Until then wanted is clear and running submitters overtake the rest at full
// speed. A waiter that has waited for StarvationThreshold is served regardless; the
// scheduler watches for that moment.

import (
	"time"

	"github.com/forage/forage/internal/handoff"
	"github.com/forage/forage/internal/prim"
)

// Later callers may overtake a blocked one for StarvationThreshold (the benchmark row
// crowd). Under a limit below minOvertakeLimit they would gain too little, and may not
// (request-narrow).
const (
	StarvationThreshold = time.Millisecond
	minOvertakeLimit    = 16
)

// Serve passes free permits to waiters. The caller has freed one on the proc of the given
// rank, and has then found that it is [Gate.Wanted] or that a waiter is [Gate.Starving].
func (g *Gate[T]) Serve(rank int) { g.dispatch(g.serveFrom(rank)) }

// A Handoff is what [Gate.ServeWorker] leaves to its caller.
type Handoff[T any] struct {
	submitter *Waiter[T]
	Ready     bool // a task has become ready, and no worker has been woken for it
}

// Task returns the task of a blocked submitter that has been given its slots, if there is one.
// The caller must queue it before it calls Wake.
func (h Handoff[T]) Task() (task T, ok bool) {
	if h.submitter == nil || h.submitter.outcome != granted {
		return task, false
	}
	return h.submitter.task, true
}

// HasSubmitter reports whether the caller must call Wake.
func (h Handoff[T]) HasSubmitter() bool { return h.submitter != nil }

// Wake wakes the submitter, which is counted in woken until it runs.
func (h Handoff[T]) Wake(woken *handoff.Woken) {
	woken.Add()
	h.submitter.woken = woken
	h.submitter.Unpark()
}

// ServeWorker is Serve for a worker that is about to look for a task. It leaves the
// first task and the first submitter to that worker.
func (g *Gate[T]) ServeWorker(rank int) (h Handoff[T]) {
	served := g.serveFrom(rank)
	if w := served.oldest; w != nil && w.kind == Submit && (w.outcome == granted || w.outcome == backlogged) {
		h.submitter = served.pop()
	}
	if _, ok := h.Task(); !ok && served.ready > 0 {
		h.Ready = true
		served.ready--
	}
	g.dispatch(served)
	return h
}

func (g *Gate[T]) serveFrom(rank int) servedList[T] {
	g.lock()
	g.permits.cursor = rank
	if g.root.queue.Shared() {
		g.permits.recall(1) // or next would count the freed slot against the pool's own callers
	}
	// If wanted stays set, every other free permit has a worker on its way here,
	// and there is no need to look for a second. A heavy waiter leaves permits unused.
	w := g.next()
	if w == nil || g.root.queue.HasHeavy() || !g.wanted.Load() || g.mayBeOvertaken(w) || g.grant(w, false) && g.next() == nil {
		g.serve()
	}
	return g.unlockAndTake()
}

// Starving reports whether a waiter must be served that has been overtaken until now.
func (g *Gate[T]) Starving(now time.Duration) bool {
	due := g.starvesAt.Load()
	return due != 0 && int64(now) >= due
}

// dispatch queues the tasks of the waiters that have been given slots, and wakes all
// that have left their lines.
func (g *Gate[T]) dispatch(served servedList[T]) {
	if served.ready > 0 {
		g.sched.WakeFor(served.ready)
	}
	if served.moved != nil {
		served.moved.noteWait(1) // An adaptive limit must see the demand though nobody submits.
	}
	for served.oldest != nil {
		w := served.pop()
		if !w.kind.isCaller() {
			g.sched.EnqueueShared(take(&w.task))
			continue
		}
		if w.kind == Submit && w.outcome == granted {
			g.sched.Enqueue(w.task)
		}
		w.Unpark()
	}
}

// The caller of the methods below holds mu.

// next returns who is to have the next permit.
func (g *Gate[T]) next() *Waiter[T] {
	if g.waiters == 0 {
		return nil
	}
	// The choice matters when the pool is full, and then all that is lent is held.
	node := g.root.queue.Next(g.permits.lent.Load())
	if node == nil {
		return nil
	}
	return node.Value
}

// serve pays for waiters in order. It leaves wanted set if the next in line lacks only
// a permit.
func (g *Gate[T]) serve() {
	var due time.Duration
	wanted := false
	for w := g.next(); w != nil && !wanted; w = g.next() {
		mayOvertake := (g.waiterWoken || g.root.queue.Blocked() > 1) && g.mayBeOvertaken(w)
		if mayOvertake && g.waiterWoken {
			due = w.starvesAt
			break
		}
		wanted = !g.grant(w, mayOvertake)
	}
	if g.starvesAt.Load() != int64(due) {
		g.starvesAt.Store(int64(due))
	}
	if !wanted && g.wanted.Load() {
		if g.full.Load() {
			g.full.Store(false)
		}
		g.wanted.Store(false)
	}
}

// serveAll is serve, except that nobody waits for a woken waiter to run.
func (g *Gate[T]) serveAll() {
	for w := g.next(); w != nil && g.grant(w, false); w = g.next() {
	}
	g.serve()
}

// allowsOvertaking reports whether a new waiter of l may be overtaken. Tasks must be
// short, and those who overtake must be able to run many: the pool is large, or they
// free each slot themselves and the woken waiter leaves them one. A backlog keeps its
// order, and overtaking would upset the shares of sub-pools.
func (g *Gate[T]) allowsOvertaking(l *Line[T], k Kind) bool {
	limit := g.permits.limit
	roomy := limit >= g.minOvertakeLimit || k == Inline && limit > 1
	return roomy && k.isCaller() && l.IsRoot() && !l.hasBacklog() && !l.queue.Shared() && g.sched.TasksAreShort()
}

// mayBeOvertaken reports whether w may still be overtaken.
func (g *Gate[T]) mayBeOvertaken(w *Waiter[T]) bool {
	return w.node.Extra == 0 && w.starvesAt != 0 && g.clock.Now() < w.starvesAt
}

// grant reports false if it can find no permit for w, who is next. Otherwise it serves
// w, or if w's context is done, the first after w whose context is not, if there is one.
// If wakesNext is set and that waiter has a goroutine, it must serve the next when it runs.
func (g *Gate[T]) grant(w *Waiter[T], wakesNext bool) bool {
	if !g.wanted.Load() {
		g.wanted.Swap(true) // not Store, which qemu lets a later load pass
	}
	for {
		if !g.permits.lendAll(w.node.Slots()) {
			if w.node.Extra > 0 && g.permits.hasRoom(1) {
				w.line.queue.Pin(&w.node)
			}
			return false
		}
		// Only with the permit in hand is this sure to see a context that was done before
		// the slot came free.
		if !prim.IsDone(w.done) {
			break
		}
		g.permits.lent.Add(-w.node.Slots())
		w.refuse(refusedCanceled)
		w = g.next()
		if w == nil {
			return true
		}
	}
	if wakesNext && w.kind.isCaller() {
		w.wakesNext, g.waiterWoken = true, true
	}
	l := w.line
	l.countSubmitted()
	l.countExtra(w.node.Extra)
	if w.kind == accepted {
		l.grantAccepted(w)
		return true
	}
	l.queue.Grant(&w.node)
	l.countWaiters(-1)
	g.served.push(w)
	if w.kind == Inline {
		g.sched.Count(1, 0) // as in makeReady
	}
	if w.node.Backlogged {
		l.freePlace(false)
	}
	return true
}

package admit

// Backlogs
//
// An accepted task that has no slot stands in its pool's line as a detached waiter. So it
// is never shed, holds nothing of a parent's, and is served by priority and share as any
// waiter is. Tasks that are accepted one after another share a waiter, called a run. A
// caller of Do or Acquire takes one place, with its own waiter.
//
// Detached waiters go before the blocked callers of such a line, and whoever takes a task
// out of the backlog gives its place to the next caller. That keeps the Backlog invariant.
// A sub's task for which only the root lacks a slot may borrow a place of the root's.
//
// The scheduler's queues keep no order. So a task that is given its slots goes to the
// gate's ready queue, from which workers take one at a time.

import "github.com/forage/forage/internal/prim"

// maxRun bounds the tasks in a run, and so the memory that is copied under the lock.
const maxRun = 1024

// A backlog is the part of a Line that concerns accepted tasks. The gate's lock guards it.
type backlog[T any] struct {
	free     int        // places that are not taken
	borrowed int        // places that its tasks have of the root's
	newest   *Waiter[T] // the last detached waiter, if that is a run
	older    bool       // tasks that came before the backlog's may still be in the scheduler's queues

	// These include the subs below.
	queued    int
	withdrawn uint64 // those that were cancelled before they had a slot
}

func (l *Line[T]) hasBacklog() bool { return l.config.Backlog > 0 }

// MayDefer reports whether a task that l accepts may have to wait for others to end.
func (l *Line[T]) MayDefer() bool { return l.hasBacklog() || l.gate.root.hasBacklog() }

// Ready returns the number of tasks that TakeReady has.
func (g *Gate[T]) Ready() int { return int(g.numReady.Load()) }

// TakeReady takes the task that has been ready for longest, if there is one. Tasks in
// the scheduler's queues are older, so a worker looks there first.
func (g *Gate[T]) TakeReady() (task T, ok bool) {
	if g.numReady.Load() == 0 {
		return task, false
	}
	g.mu.Lock()
	if ok = g.ready.len() > 0; ok {
		task = g.ready.pop()
		g.numReady.Add(-1)
	}
	g.mu.Unlock()
	return task, ok
}

// Draining reports whether KeepSlots may succeed.
func (l *Line[T]) Draining() bool { return l.draining.Load() != nil }

// KeepSlots is for a worker that has ended a task of l. If the task's slots would go to
// the next in l's backlog, it passes them on with no change to the line, and returns the
// worker's next task. The worker must then call Exit, but no other step of Release.
func (l *Line[T]) KeepSlots() (task T, ok bool) {
	g, b := l.gate, &l.backlog
	g.mu.Lock()
	run := l.draining.Load()
	if ok = run != nil && run.run.len() > 1 && l.isUncontested(); ok && b.older {
		b.older = g.sched.AnyQueued()
		ok = !b.older
	}
	if !ok {
		g.mu.Unlock()
		return task, false
	}
	task = run.run.pop()
	if g.ready.len() > 0 {
		g.ready.push(task)
		task = g.ready.pop()
	}
	g.sched.Count(1, 1)
	l.countSubmitted()
	l.countCompleted()
	l.freePlace(false)
	g.unlock()
	return task, true
}

// Backlogged calls read while no task can leave a backlog. It returns the number of tasks
// in the backlogs of l and its subs, and of those that have been withdrawn from there. A
// pool that has never had a backlog takes no lock.
func (l *Line[T]) Backlogged(read func()) (queued int, withdrawn uint64) {
	if g := l.gate; g.hasBacklogs.Load() {
		g.mu.Lock()
		defer g.mu.Unlock()
		queued, withdrawn = l.backlog.queued, l.backlog.withdrawn
	}
	read()
	return queued, withdrawn
}

// followsReady reports whether r's task must join the ready queue if it finds a free slot.
// By way of the scheduler's queues it would pass the tasks that have left a backlog. For
// the same reason the procs of a root with a backlog stay shut while any task is ready.
func (l *Line[T]) followsReady(r *Request[T]) bool {
	return l.hasBacklog() && r.Kind == Submit && !r.NoBacklog && l.gate.numReady.Load() > 0
}

// The caller of the methods below holds the gate's lock.

// isUncontested reports whether l is within its limits, and no other line wants its slots.
func (l *Line[T]) isUncontested() bool {
	g := l.gate
	for s := l; !s.IsRoot(); s = s.above {
		if s.queue.Held() > s.queue.Limit() {
			return false
		}
	}
	if g.permits.lent.Load() > g.permits.limit {
		return false
	}
	return l.waiters == g.waiters || l.above == &g.root && g.root.waiters == 0 && !g.wanted.Load() && !l.queue.Shared()
}

// hasPlaceFor reports whether r, which has found no slot, may join a backlog.
func (l *Line[T]) hasPlaceFor(r *Request[T]) bool {
	return r.Kind.isCaller() && !r.NoBacklog && l.hasPlace(1+r.Extra) && l.queue.Blocked() == 0
}

func (l *Line[T]) hasPlace(slots int64) bool { return l.backlog.free > 0 || l.mayBorrow(slots) }

// mayBorrow reports whether the root has a free place, and the sub l and each above it
// would have room for so many slots if all their accepted tasks were running.
func (l *Line[T]) mayBorrow(slots int64) bool {
	if l.IsRoot() || l.gate.root.backlog.free == 0 {
		return false
	}
	for ; !l.IsRoot(); l = l.above {
		if l.queue.Held()+int64(l.backlog.queued)+slots > l.queue.Limit() {
			return false
		}
	}
	return true
}

// addToBacklog accepts r, and returns the waiter that its caller must await, if any. The
// caller must call serve if l has gained a waiter.
func (l *Line[T]) addToBacklog(r *Request[T], done <-chan struct{}) *Waiter[T] {
	if r.Kind == Submit {
		l.accept(r.Task, r.Entry)
		return nil
	}
	w := l.newWaiter(r, done)
	l.pushBacklogged(w)
	return w
}

// accept adds task to the newest run, or else to a waiter of its own if entry is not nil.
func (l *Line[T]) accept(task T, entry *Waiter[T]) {
	run := l.backlog.newest
	switch {
	case entry != nil:
		entry.task, entry.kind = task, accepted
		l.pushBacklogged(entry)
	case run == nil || run.run.len() == maxRun:
		run = l.gate.spare()
		run.kind, run.place.Extra = accepted, 0
		run.run.push(task)
		l.pushBacklogged(run)
		l.backlog.newest = run
	default:
		l.takePlace(1)
		run.run.push(task)
	}
}

// pushBacklogged gives w a place, and puts it at the back of l.
func (l *Line[T]) pushBacklogged(w *Waiter[T]) {
	if l.backlog.queued == 0 {
		l.backlog.older = true
	}
	w.backlogged = true
	l.takePlace(w.place.Slots())
	l.push(w)
}

func (l *Line[T]) takePlace(slots int64) {
	if l.mayBorrow(slots) {
		l.backlog.borrowed++
		l.gate.root.backlog.free--
	} else {
		l.backlog.free--
	}
	for ; l != nil; l = l.above {
		l.backlog.queued++
	}
}

// grantAccepted is the end of grant for a waiter that holds accepted tasks. It makes the
// first of them ready.
func (l *Line[T]) grantAccepted(w *Waiter[T]) {
	g, isRun := l.gate, w.run.len() > 0
	if isRun {
		g.makeReady(w.run.pop())
	} else {
		g.makeReady(take(&w.task))
	}
	if l.IsRoot() {
		g.permits.shut() // see followsReady
	}
	if l.adaptive != nil {
		g.served.backlogged = l
	}
	w.place.More = w.run.len() > 0
	l.queue.Grant(&w.place)
	switch {
	case !w.place.More:
		l.countWaiters(-1)
		if isRun {
			l.endRun(w)
		}
	case l.draining.Load() != w:
		l.draining.Store(w)
	}
	l.freePlace(false)
}

// endRun forgets a run whose last task has left it.
func (l *Line[T]) endRun(w *Waiter[T]) {
	if l.draining.Load() == w {
		l.draining.Store(nil)
	}
	if l.backlog.newest == w {
		l.backlog.newest = nil
	}
	l.gate.recycle(w)
}

// makeReady queues a task that has its slots. It is counted here, under the lock, so that
// Stats sees it as submitted exactly once.
func (g *Gate[T]) makeReady(task T) {
	g.sched.Count(1, 0)
	g.ready.push(task)
	g.numReady.Add(1)
	g.served.ready++
}

// freePlace is told that a task has left l's backlog, and gives its place to a blocked caller.
func (l *Line[T]) freePlace(withdrawn bool) {
	for up := l; up != nil; up = up.above {
		up.backlog.queued--
		if withdrawn {
			up.backlog.withdrawn++
		}
	}
	root := &l.gate.root
	wasFull := root.backlog.free == 0
	if l.backlog.borrowed > 0 {
		l.backlog.borrowed--
		root.backlog.free++
	} else {
		l.backlog.free++
	}
	l.acceptCallers()
	if wasFull {
		root.lendPlaces()
	} else if !l.IsRoot() {
		l.lendPlaces()
	}
}

// lendPlaces gives the root's free places to the blocked callers that may borrow one, now
// that l has more room. Unless l is the root, those are below the same child of the root.
func (l *Line[T]) lendPlaces() {
	root := &l.gate.root
	if root.backlog.free == 0 {
		return
	}
	for !l.IsRoot() && l.above != root {
		l = l.above
	}
	for root.backlog.free > 0 && l.queue.Waiting() > 0 {
		place := l.queue.FindCaller(func(w *Waiter[T]) bool { return !w.noBacklog && w.line.hasPlace(w.place.Slots()) })
		if place == nil || !place.Value.line.acceptCallers() {
			return
		}
	}
}

// acceptCallers moves blocked callers into the backlog while it has places for them, and
// reports whether any has left the line.
func (l *Line[T]) acceptCallers() (moved bool) {
	for ; l.queue.Blocked() > 0 && l.hasPlace(1); moved = true {
		w := l.queue.NextCaller().Value
		switch {
		case w.noBacklog || !l.hasPlace(w.place.Slots()):
			return moved
		case prim.IsDone(w.done):
			w.refuse(refusedCanceled)
			continue
		}
		l.queue.Accept(&w.place)
		l.countWaiters(-1)
		if w.kind == Inline {
			l.pushBacklogged(w)
			continue
		}
		l.accept(w.task, w.entry)
		w.outcome = deferred
		l.gate.served.push(w)
	}
	return moved
}

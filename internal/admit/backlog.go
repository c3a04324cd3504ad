package admit

// Backlogs
//
// An accepted task that has no slot stands in its pool's line as a detached waiter. So it
// is never shed, holds nothing of a parent's, and is served by priority and share as any
// waiter is. Tasks that are accepted one after another share a waiter, called a chunk. A
// caller of Do or Acquire takes one place, with its own waiter.
//
// Detached waiters go before the blocked callers of such a line, and whoever takes a task
// out of the backlog gives its place to the next caller. That keeps the Backlog invariant.
// A sub's task for which only the root lacks a slot may borrow a place of the root's.
//
// The scheduler's queues keep no order. So a task that is given its slots goes to the
// gate's ready queue, from which workers take one at a time.

import "github.com/forage/forage/internal/prim"

const (
	// maxChunk bounds the tasks in a chunk, and so the memory that is copied under the lock.
	maxChunk = 1024

	// maxFewReady is twice the most tasks that a worker runs between two visits to the ready queue.
	maxFewReady = 256
)

// A backlog is the part of a Line that concerns accepted tasks. The gate's lock guards it.
type backlog[T any] struct {
	free        int        // places that are not taken
	borrowed    int        // places that its tasks have of the root's
	newest      *Waiter[T] // the last detached waiter, if that is a chunk
	olderQueued bool       // tasks that came before the backlog's may still be in the scheduler's queues

	// These include the subs below.
	queued    int
	withdrawn uint64 // those that were cancelled before they had a slot
}

func (l *Line[T]) hasBacklog() bool { return l.config.Backlog > 0 }

// MayUseBacklog reports whether a task that l accepts may have to wait for others to end.
func (l *Line[T]) MayUseBacklog() bool { return l.hasBacklog() || l.gate.root.hasBacklog() }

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

// CountBacklog calls read while no task can leave a backlog. It returns the number of tasks
// in the backlogs of l and its subs, and of those that have been withdrawn from there. A
// pool that has never had a backlog takes no lock.
func (l *Line[T]) CountBacklog(read func()) (queued int, withdrawn uint64) {
	if g := l.gate; g.hasBacklogs.Load() {
		g.lock()
		defer g.mu.Unlock()
		queued, withdrawn = l.backlog.queued, l.backlog.withdrawn
	}
	read()
	return queued, withdrawn
}

// queuesBehindReady reports whether r's task must join the ready queue if it finds a free slot.
func (l *Line[T]) queuesBehindReady(r *Request[T]) bool {
	return r.Kind == Submit && !r.NoBacklog && l.hasFewReady()
}

// hasFewReady reports whether l has a backlog, and some tasks are ready. By way of the
// scheduler's queues a new task would pass those, so a root's procs then stay shut. Where more
// than maxFewReady are ready, the pool is so large that it promises no such order, and only
// the scheduler's queues make a submitter pause.
func (l *Line[T]) hasFewReady() bool {
	return l.hasBacklog() && uint64(l.gate.numReady.Load()-1) < maxFewReady
}

// The caller of the methods below holds the gate's lock.

// hasPlaceFor reports whether r, which has found no slot, may join a backlog.
func (l *Line[T]) hasPlaceFor(r *Request[T]) bool {
	return l.MayUseBacklog() && r.Kind.isCaller() && !r.NoBacklog && l.hasPlace(1+r.Extra) && l.queue.Blocked() == 0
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
	l.pushCountBacklog(w)
	return w
}

// accept adds task to the newest chunk, or else to a waiter of its own if entry is not nil.
func (l *Line[T]) accept(task T, entry *Waiter[T]) {
	chunk := l.backlog.newest
	switch {
	case entry != nil:
		entry.task, entry.kind = task, accepted
		l.pushCountBacklog(entry)
	case chunk == nil || chunk.tasks.len() >= maxChunk:
		chunk = l.gate.spare()
		chunk.kind, chunk.node.Extra = accepted, 0
		chunk.tasks.push(task)
		l.pushCountBacklog(chunk)
		l.backlog.newest = chunk
	default:
		l.takePlace(1)
		chunk.tasks.push(task)
	}
}

// pushBacklogged gives w a place, and puts it at the back of l.
func (l *Line[T]) pushCountBacklog(w *Waiter[T]) {
	if l.backlog.queued == 0 {
		l.backlog.olderQueued = true
	}
	w.node.Backlogged = true
	l.takePlace(w.node.Slots())
	l.push(w)
}

func (l *Line[T]) takePlace(slots int64) {
	if l.backlog.free == 0 || l.mayBorrow(slots) {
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
	g, isChunk := l.gate, w.tasks.len() > 0
	if isChunk {
		g.makeReady(w.tasks.pop())
	} else {
		g.makeReady(take(&w.task))
	}
	if l.IsRoot() {
		g.permits.shut() // see hasFewReady
	}
	if l.adaptive != nil {
		g.served.moved = l
	}
	w.node.More = w.tasks.len() > 0
	l.queue.Grant(&w.node)
	switch {
	case !w.node.More:
		l.countWaiters(-1)
		if isChunk {
			l.endChunk(w)
		}
	case l.front.Load() != w:
		l.front.Store(w)
	}
	l.freePlace(false)
}

// endChunk forgets a chunk whose last task has left it.
func (l *Line[T]) endChunk(w *Waiter[T]) {
	if l.front.Load() == w {
		l.front.Store(nil)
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
		root.acceptCallers()
	} else {
		l.backlog.free++
	}
	l.acceptCallers()
	if wasFull {
		root.noteRoom()
	} else if !l.IsRoot() {
		l.noteRoom()
	}
}

// noteRoom is told that l has more room than before, or has lost a waiter. A blocked caller
// may then be able to borrow a place, which is seen to before the lock is released.
func (l *Line[T]) noteRoom() {
	g, root := l.gate, &l.gate.root
	switch {
	case root.backlog.free == 0 || root.queue.Waiting() == root.queue.Blocked():
	case g.roomIn == nil || g.roomIn == l:
		g.roomIn = l
	default:
		g.roomIn = root
	}
}

// offerPlaces gives the root's free places to the blocked callers that may borrow one, now
// that l has more room. Unless l is the root, those are below the same child of the root.
func (l *Line[T]) offerPlaces() {
	root := &l.gate.root
	for !l.IsRoot() && l.above != root {
		l = l.above
	}
	for root.backlog.free > 0 && l.queue.Waiting() > 0 {
		node := l.queue.FindCaller(func(w *Waiter[T]) bool { return !w.noBacklog && w.line.hasPlace(w.node.Slots()) })
		if node == nil || !node.Value.line.acceptCallers() {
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
		case w.noBacklog || !l.hasPlace(w.node.Slots()):
			return moved
		case prim.IsDone(w.done):
			w.refuse(refusedCanceled)
			continue
		}
		l.queue.Accept(&w.node)
		l.countWaiters(-1)
		if w.kind == Inline {
			l.pushCountBacklog(w)
			continue
		}
		l.accept(w.task, w.entry)
		w.outcome = backlogged
		l.gate.served.push(w)
	}
	return moved
}

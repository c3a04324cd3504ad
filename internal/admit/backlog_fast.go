package admit

// The fast path of a backlog
//
// With short tasks, a submitter and a worker that took turns at the gate's lock would spend
// all their time passing it between their cores. But while one line has all the waiters and
// none of them is a blocked caller, nothing need be decided at either end of its backlog:
//
//   - A submitter adds its task to an inbox, which has a lock of its own and has been given
//     some of the backlog's places.
//   - A worker that has ended a task keeps the slots, takes the next task, and only counts
//     that it has.
//
// Whoever takes the gate's lock for anything else first ends this state, and brings the
// backlog and the counts up to date. So the rest of the package never sees it.

import "github.com/forage/forage/internal/prim"

// A fastBacklog is a gate's state while one line's backlog is on the fast path.
type fastBacklog[T any] struct {
	// The gate's lock guards these.
	line *Line[T] // nil if no line's is
	kept int      // tasks that have left the backlog by KeepSlots, and have not been counted
	_    prim.CacheLinePad

	mu     prim.SpinMutex        // guards the inbox, and follows the gate's lock
	open   prim.Pointer[Line[T]] // line, for submitters; may be read without mu
	places int                   // that are left
	tasks  []T
	_      prim.CacheLinePad
}

// TryBacklog adds task to l's backlog and reports true, if that is on the fast path.
func (l *Line[T]) TryBacklog(task T) bool {
	f := &l.gate.fast
	if f.open.Load() != l {
		return false
	}
	f.mu.Lock()
	ok := f.places > 0 && f.open.Load() == l
	if ok {
		f.places--
		f.tasks = append(f.tasks, task)
	}
	f.mu.Unlock()
	return ok
}

// BacklogInUse reports whether slots are going to a chunk of l's backlog, so that KeepSlots
// may succeed.
func (l *Line[T]) BacklogInUse() bool { return l.front.Load() != nil }

// KeepSlots is for a worker that has ended a task of l. If the task's slots would go to
// the next in l's backlog, it passes them on with no change to the line, and returns the
// worker's next task. That takes the place of Release.
func (l *Line[T]) KeepSlots() (task T, ok bool) {
	g := l.gate
	g.mu.Lock()
	if chunk := l.front.Load(); g.fast.line == l && chunk != nil && chunk.tasks.len() > 1 && !l.backlog.olderQueued {
		g.fast.kept++
		task = g.behindReady(chunk.tasks.pop())
		g.mu.Unlock()
		return task, true
	}
	g.leaveFastPath()
	chunk, b := l.front.Load(), &l.backlog
	if ok = chunk != nil && chunk.tasks.len() > 1 && l.isUncontested(); ok && b.olderQueued {
		b.olderQueued = g.sched.AnyQueued()
		ok = !b.olderQueued
	}
	if ok {
		task = g.behindReady(chunk.tasks.pop())
		l.countKept(1)
		l.freePlace(false)
		l.enterFastPath()
	}
	g.unlock()
	return task, ok
}

// UpdateCounts has the tasks that have ended on the fast path counted on a P.
func (g *Gate[T]) UpdateCounts() {
	if g.fast.open.Load() != nil {
		g.lock()
		g.mu.Unlock()
	}
}

// lock takes mu for anything but KeepSlots and the ready queue.
func (g *Gate[T]) lock() {
	g.mu.Lock()
	g.leaveFastPath()
}

// The caller of the methods below holds the gate's lock.

// behindReady returns the task that is to start now that task has slots: the oldest that is
// ready, whose place in that queue task then takes, or else task itself.
func (g *Gate[T]) behindReady(task T) T {
	if g.ready.len() == 0 {
		return task
	}
	g.ready.push(task)
	return g.ready.pop()
}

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

// countKept counts n tasks that have ended, and as many that have been given their slots.
func (l *Line[T]) countKept(n int) {
	l.gate.sched.Count(n, n)
	for ; !l.IsRoot(); l = l.above {
		l.submitted.Add(uint64(n))
		l.completed.Add(uint64(n))
		l.exited.Add(uint64(n))
	}
}

// enterFastPath puts l's backlog on the fast path if it can. It must be the last change
// before the lock is released. An adaptive limit must hear of each task that waits.
func (l *Line[T]) enterFastPath() {
	g, b := l.gate, &l.backlog
	if b.newest == nil || b.borrowed > 0 || l.waiters != g.waiters || l.queue.Blocked() > 0 || l.adaptive != nil ||
		g.roomIn != nil || l.IsClosed() || !l.isUncontested() {
		return
	}
	f, places := &g.fast, min(b.free, maxChunk)
	if !l.IsRoot() && g.root.backlog.free > 0 && l.queue.Held() < l.queue.Limit() {
		places = 0 // Its tasks may have to borrow, which only Admit decides.
	}
	f.line = l
	f.mu.Lock()
	f.places = places
	f.open.Store(l)
	f.mu.Unlock()
}

func (g *Gate[T]) leaveFastPath() {
	if g.fast.line != nil {
		take(&g.fast.line).catchUp()
	}
}

// catchUp closes the inbox, and accounts for what has happened on the fast path.
func (l *Line[T]) catchUp() {
	f, b := &l.gate.fast, &l.backlog
	f.mu.Lock()
	f.open.Store(nil)
	added := f.tasks
	f.tasks = f.tasks[:0]
	f.mu.Unlock()

	b.newest.tasks.pushAll(added)
	clear(added)
	kept := take(&f.kept)
	if kept > 0 {
		l.countKept(kept)
	}
	b.free += kept - len(added)
	for ; l != nil; l = l.above {
		l.backlog.queued += len(added) - kept
	}
}

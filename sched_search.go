package forage

import "github.com/forage/forage/internal/prim"

// find returns the worker's next task, parking for as long as there is none. It first
// gives up the P if w.wait says so. It reports false once the worker has retired.
func (w *worker[T]) find() (task T, ok bool) {
	w.ended = 0
	if w.wait == forSubmitters {
		w.awaitSubmitters()
	}
	if take(&w.wait) == forTask && !w.park(false) {
		return task, false
	}
	for busyTries := 0; ; {
		task, n, busy := w.search()
		switch {
		case n > 0:
			w.found(n > 1)
			return task, true
		case busy:
			busyTries++
			w.awaitThief(busyTries)
		case w.woken.Len() > 0:
			w.awaitSubmitters()
		case !w.park(true):
			return task, false
		}
	}
}

// awaitThief follows the nth search that found a thief in the way. A thief is pinned
// and soon done, so the worker yields only when it seems to have lost its CPU.
func (w *worker[T]) awaitThief(n int) {
	if n%thiefTries == 0 || prim.Exploring {
		w.yield()
	}
}

// search looks in every queue once: this P's deque, the shared queues and the
// other deques. If n is not 0, task is the caller's to run, and if n is more than
// 1, others are queued on this P. If a thief was in the way, it reports busy.
func (w *worker[T]) search() (task T, n int, busy bool) {
	s := w.sched
	p := s.procs.pin()
	w.at = &p.workers
	if take(&p.visitDue) && !s.backlog.inOrder() {
		task, n = w.visit(p)
		if n > 0 {
			return task, n, false
		}
		p = s.procs.pin()
	}
	if p.load().len() > 0 {
		task, ok := p.pop(false, false)
		if ok {
			p.unpin()
			return task, 1 + p.load().len(), false
		}
	}
	if s.backlog.inOrder() { // What is left in deques is older than the shared queues.
		task, n, busy = s.procs.steal(p, 1)
		if n > 0 || busy {
			p.unpin()
			return task, n, busy
		}
	}
	if s.shared.any() {
		p.unpin()
		task, n = s.shared.take(s, len(p.slots)/2)
		if n > 0 {
			return task, n, false
		}
		p = s.procs.pin()
	}
	task, n, busy = s.procs.steal(p, s.batchLimit(stealCap))
	p.ranDry = p.ranDry || n == 0
	if n == 0 && p.contention.lastBusyTick != 0 && !w.workWaits(p) {
		p.contention.lastBusyTick = 0 // The time until the next tick may be idle time.
	}
	p.unpin()
	return task, n, busy
}

// visit takes tasks that would starve while this P's deque never runs dry: those of a
// neglected proc, or else of the shared queues. The caller has pinned p, and visit
// unpins it.
func (w *worker[T]) visit(p *proc[T]) (task T, n int) {
	s := w.sched
	victim := s.procs.neglected(p)
	if victim != nil {
		task, n, _ = p.stealFrom(victim, s.batchLimit(stealCap))
	}
	p.visits++
	// Every fourth visit promotes overflow even if the inject queue has tasks, because that
	// queue could otherwise starve the overflow.
	insist := p.visits%4 == 0
	p.unpin()
	if s.shared.promote(insist) {
		s.waker.tasksMoved()
	}
	if n == 0 {
		return s.shared.takeInjected(s, tickCap)
	}
	return task, n
}

// batchLimit is the most tasks that a worker may take at once. Only short tasks move in
// batches. Any other has a worker of its own on the way, and is left for that one.
func (s *scheduler[T]) batchLimit(most int) int {
	if s.shortTasks.Unknown() {
		return 1
	}
	return most
}

// injectShare implements batchSizer.
func (s *scheduler[T]) injectShare(most int) (sharers, limit int) {
	sharers = min(int(s.workers.live.Load()), s.procs.len()) // The rest are blocked or idle.
	return sharers, s.backlog.batchLimit(s.batchLimit(most), s.workers.surplus() > 0)
}

// found keeps the Searcher invariant before the worker runs a task that it had to look
// for. If more is set, it has seen other tasks or moved them.
func (w *worker[T]) found(more bool) {
	w.sched.waker.beforeTask(w.at, take(&w.searching), more)
}

// parker returns what the worker sleeps on. A worker that never sleeps makes none.
func (w *worker[T]) parker() *prim.Parker {
	if w.idle == nil {
		w.idle = &idleWorker{Parker: prim.NewParker()}
	}
	return &w.idle.Parker
}

// park sleeps until the worker is made a searcher, or reports false if it is to exit.
// ranDry says that it has just found no task.
func (w *worker[T]) park(ranDry bool) bool {
	s := w.sched
	s.checkDrained()
	parker := w.parker()
	w.at.lastWake.clear()
	w.turnEnds = 0
	stay := s.workers.addIdle(w.idle, w.at, take(&w.searching))
	if !w.at.hasSearcher() {
		s.waker.recheckAt(w.at) // This may well wake w itself.
	} else if ranDry {
		w.at.overtaken.set(true)
	}
	if stay {
		parker.Park()
		w.searching = w.idle.searchAt
	}
	return w.searching != nil
}

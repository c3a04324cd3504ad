package forage

import (
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/workers"
)

// find returns the worker's next task, parking for as long as there is none. It first
// gives up the P if w.wait says so. It reports false once the worker has retired.
func (w *worker[T]) find() (task T, ok bool) {
	w.ended = 0
	switch take(&w.wait) {
	case forSubmitters:
		w.awaitSubmitters()
	case forTask:
		if !w.park(false) {
			return task, false
		}
	}
	for {
		task, n := w.search()
		switch {
		case n > 0:
			w.found(n > 1)
			return task, true
		case w.woken.Len() > 0:
			w.awaitSubmitters()
		case !w.park(true):
			return task, false
		}
	}
}

// search looks in every queue once: this P's deque, the shared queues, the other deques,
// and last the tasks that have left a backlog, since those are the youngest. If n is not 0,
// task is the caller's to run, and if n is more than 1, others are queued on this P.
func (w *worker[T]) search() (task T, n int) {
	s := w.sched
	p := s.procs.pin()
	w.at = &p.workers
	if take(&p.visitDue) {
		task, n = w.visit(p)
		if n > 0 {
			return task, n
		}
		p = s.procs.pin()
	}
	if p.load().len() > 0 {
		task, ok := p.pop(false, false)
		if ok {
			p.unpin()
			return task, 1 + p.load().len()
		}
	}
	if s.shared.any() {
		p.unpin()
		task, n = s.shared.take(s, len(p.cells)/2)
		if n > 0 {
			return task, n
		}
		p = s.procs.pin()
	}
	task, n = w.steal(p)
	if n == 0 && s.gate.Ready() > 0 {
		p.unpin()
		task, n = w.takeReady()
		if n > 0 {
			return task, n
		}
		p = s.procs.pin()
	}
	p.ranDry = p.ranDry || n == 0
	if n == 0 && p.contention.lastBusyTick != 0 && !w.workWaits() {
		p.contention.lastBusyTick = 0 // The time until the next tick may be idle time.
	}
	p.unpin()
	return task, n
}

// visit takes tasks that would starve while this P's deque never runs dry: those of a
// neglected proc, or else of the shared queues or a backlog. The caller has pinned p, and
// visit unpins it.
func (w *worker[T]) visit(p *proc[T]) (task T, n int) {
	s := w.sched
	victim := s.procs.neglected(p)
	if victim != nil {
		task, n = w.stealFrom(p, victim)
	}
	p.visits++
	// The inject queue could starve the overflow and the backlogs. So every fourth visit
	// attends to those whether it has tasks or not.
	insist := p.visits%4 == 0
	p.unpin()
	if s.shared.promote(insist) {
		s.tasksMoved()
	}
	if n == 0 && (insist || !s.shared.any()) {
		task, n = w.takeReady()
	}
	if n == 0 {
		return s.shared.takeInjected(s, tickCap)
	}
	return task, n
}

// takeReady takes one task that has left a backlog, and says how many it took.
func (w *worker[T]) takeReady() (task T, n int) {
	task, ok := w.sched.gate.TakeReady()
	if ok {
		n = 1
	}
	return task, n
}

// steal takes tasks from the first other proc that has any, from a random start. The
// caller owns p.
func (w *worker[T]) steal(p *proc[T]) (task T, n int) {
	procs := w.sched.procs.scan()
	start := workers.SomeIndex(len(procs))
	for i := 0; i < len(procs) && n == 0; i++ {
		next := start + i
		if next >= len(procs) {
			next -= len(procs)
		}
		if victim := procs[next]; victim != p && victim.load().len() > 0 {
			task, n = w.stealFrom(p, victim)
		}
	}
	return task, n
}

// stealFrom takes up to half of victim's tasks, and says how many. The caller owns p.
// Another thief is pinned and soon done, so it waits for one, but only for a moment.
func (w *worker[T]) stealFrom(p, victim *proc[T]) (task T, n int) {
	limit := min(w.sched.batchLimit(stealCap), p.olderHalfRoom()+1)
	task, n, busy := p.steal(&victim.deque, limit)
	for try := 0; busy && try < thiefTries && !prim.Exploring; try++ {
		task, n, busy = p.steal(&victim.deque, limit)
	}
	if n > 0 {
		prim.Bump(&p.stolen, uint64(n))
		w.mustRecheck = w.mustRecheck || victim.load().len() > 0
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
	sharers = min(int(s.workers.Live()), s.procs.Len()) // The rest are blocked or idle.
	return sharers, s.batchLimit(most)
}

// found keeps the Searcher invariant before the worker runs a task that it had to look
// for. If more is set, it has seen other tasks or moved them.
func (w *worker[T]) found(more bool) {
	from := take(&w.searching)
	if from != nil || more {
		w.sched.beforeTask(w.at, from, more)
	} else if w.mustRecheck {
		w.sched.recheckAt(w.at)
	}
	w.mustRecheck = false
}

// parker returns what the worker sleeps on. A worker that never sleeps makes none.
func (w *worker[T]) parker() *prim.Parker {
	if w.mailbox == nil {
		w.mailbox = &mailbox[T]{Idle: workers.Idle{Parker: prim.NewParker()}}
	}
	return &w.mailbox.Parker
}

// park sleeps until the worker is made a searcher, or reports false if it is to exit.
// ranDry says that it has just found no task.
func (w *worker[T]) park(ranDry bool) bool {
	s := w.sched
	s.CheckDrained()
	w.parker()
	w.at.LastWake.Clear()
	w.turnEnds, w.justWoken = 0, true
	stay := s.workers.AddIdle(&w.mailbox.Idle, w.at, take(&w.searching))
	if !w.at.HasSearcher() {
		s.recheckAt(w.at) // This may well wake w itself.
	} else if ranDry {
		w.at.Overtaken.Set(true)
	}
	if stay {
		w.mailbox.Park()
		w.searching = w.mailbox.SearchAt()
	}
	return w.searching != nil
}

package forage

import "github.com/forage/forage/internal/prim"

// find returns the worker's next task, parking for as long as there is none. It
// reports false once the worker has resigned.
func (w *worker[T]) find() (task T, ok bool) {
	c := w.pool
	w.ended = 0
	if take(&w.spare) {
		if c.settle(); !w.park() {
			return task, false
		}
	}
	lingered := w.searching == nil && !c.settings.LockedThreads && w.dry(&c.clock)
	if lingered {
		c.settle()
		w.at = c.procs.here()
		w.yield()
	}
	for {
		task, n, busy := w.search()
		if lingered {
			lingered = false
			w.judge(n)
		}
		switch {
		case n > 0:
			w.found(n > 1)
			return task, true
		case busy:
			w.yield()
		default:
			if c.settle(); !w.park() {
				return task, false
			}
		}
	}
}

// search looks in every queue once: this P's deque, the shared queues and the
// other deques. If n is not 0, task is the caller's to run, and if n is more than
// 1, others are queued on this P. If a thief was in the way, it reports busy.
func (w *worker[T]) search() (task T, n int, busy bool) {
	c := w.pool
	p := c.procs.pin()
	w.at = &p.post
	if p.load().len() > 0 {
		if task, ok := p.pop(false, false); ok {
			p.unpin()
			return task, 1 + p.load().len(), false
		}
	}
	if c.backlog.inOrder() { // What is left in deques is older than the shared queues.
		if task, n, busy = c.procs.steal(p, 1); n > 0 || busy {
			p.unpin()
			return task, n, busy
		}
	}
	if c.shared.any() {
		p.unpin()
		if task, n = c.shared.take(c, len(p.slots)/2); n > 0 {
			return task, n, false
		}
		p = c.procs.pin()
	}
	task, n, busy = c.procs.steal(p, c.atOnce(stealCap))
	p.broken = p.broken || n == 0
	p.unpin()
	return task, n, busy
}

// atOnce is the most tasks that a worker takes at once, where short ones would go
// most at a time. Others have a worker each on its way, and stay put for it.
func (c *core[T]) atOnce(most int) int {
	if c.trust.Ended() {
		return 1
	}
	return most
}

// portion makes a core a taker.
func (c *core[T]) portion(most int) (sharers, limit int) {
	sharers = min(int(c.crew.workers.Load()), c.procs.len()) // The rest are blocked or idle.
	return sharers, c.backlog.portion(c.atOnce(most), c.crew.surplus() > 0)
}

// found keeps the searcher rule before the worker runs a task that it had to look
// for. If more is set, it has seen other tasks or moved them.
func (w *worker[T]) found(more bool) {
	if w.searching != nil {
		w.arrive()
	}
	w.pool.waker.enter(w.at, take(&w.searching), more)
}

// yield lets other goroutines run. Meanwhile the worker counts as a searcher, or
// each yield could start another.
func (w *worker[T]) yield() {
	if w.searching == nil {
		w.searching = w.at
		w.at.startSearching()
	}
	w.at.link.drop()
	prim.Yield()
}

// park sleeps until the worker is made a searcher, or reports false if it is to exit.
func (w *worker[T]) park() bool {
	c := w.pool
	if w.sleeper == nil {
		w.sleeper = &sleeper{Parker: prim.NewParker()}
	}
	w.at.link.drop()
	stay := c.crew.lieDown(w.sleeper, w.at, take(&w.searching))
	c.waker.recheckAt(w.at) // This may well wake w itself.
	if stay {
		w.sleeper.Park()
		w.searching = w.sleeper.post
	}
	return w.searching != nil
}

package forage

import "github.com/forage/forage/internal/prim"

// find returns the next task for w, parking for as long as there is none. It
// reports false once w has resigned.
func (c *core[T]) find(w *worker) (task T, ok bool) {
	lingered := !w.searching && !c.settings.LockedThreads && w.dry(&c.clock)
	if lingered {
		c.settle()
		c.yield(w)
	}
	for {
		task, n, busy := c.search()
		if lingered {
			lingered = false
			w.judge(n)
		}
		switch {
		case n > 0:
			c.found(w, n > 1)
			return task, true
		case busy:
			c.yield(w)
		default:
			c.link.drop()
			if c.settle(); !c.park(w) {
				return task, false
			}
		}
	}
}

// search looks in every queue once: this P's deque, the overflow queue, the
// inject queue and the other deques. If n is not 0, task is the caller's to run,
// and if n is more than 1, others are queued on this P. If a thief was in the way,
// it reports busy.
func (c *core[T]) search() (task T, n int, busy bool) {
	p := c.pin()
	p.mark, p.lifo = p.submitted.Load(), 0
	if p.load().len() > 0 {
		if task, ok := p.pop(false, false); ok {
			p.unpin()
			return task, 1 + p.load().len(), false
		}
	}
	if c.fifo() { // What is left in deques is older than the shared queues.
		if task, n, busy = c.stealAny(p); n > 0 || busy {
			p.unpin()
			return task, n, busy
		}
	}
	if c.anyShared() {
		p.unpin()
		if task, n = c.popOverflow(); n == 0 {
			task, n = c.popInject(len(p.slots) / 2)
		}
		if n > 0 {
			return task, n, false
		}
		p = c.pin()
	}
	task, n, busy = c.stealAny(p)
	p.broken = p.broken || n == 0
	p.unpin()
	return task, n, busy
}

// stealAny steals from the first other proc that has tasks, from a random start.
// The caller owns p.
func (c *core[T]) stealAny(p *proc[T]) (task T, n int, busy bool) {
	procs := c.scan()
	start := 0
	if len(procs) > 2 {
		start = prim.Rand(len(procs))
	}
	for i := range procs {
		if i += start; i >= len(procs) {
			i -= len(procs)
		}
		if victim := procs[i]; victim != p && victim.load().len() > 0 {
			task, n, lost := p.stealFrom(victim, c.portion(stealCap))
			if n > 0 {
				return task, n, false
			}
			busy = busy || lost
		}
	}
	return task, 0, busy
}

// stealFrom is deque.steal, counted. Only p's owner may call it.
func (p *proc[T]) stealFrom(victim *proc[T], limit int) (task T, n int, busy bool) {
	if task, n, busy = p.steal(&victim.deque, min(limit, p.haven()+1)); n > 0 {
		p.stolen.Add(uint64(n))
	}
	return task, n, busy
}

// found keeps the searcher rule before w runs a task that it had to look for.
// If more is set, w has seen other tasks or moved them.
func (c *core[T]) found(w *worker, more bool) {
	searched := w.searching
	var forged int64
	if searched {
		w.searching = false
		forged = c.link.drop()
		c.idle.counts.Add(-oneSearcher)
	}
	if (more || searched) && c.mayWake(1) && (more || c.anyQueued()) {
		c.relay(forged)
	}
}

// anyQueued reports whether some queue holds a task.
func (c *core[T]) anyQueued() bool {
	if c.anyShared() {
		return true
	}
	for _, p := range c.scan() {
		if p.load().len() > 0 {
			return true
		}
	}
	return false
}

// anyShared reports whether a shared queue holds a task.
func (c *core[T]) anyShared() bool { return c.inject.len.Load() > 0 || !c.overflow.Empty() }

package forage

import "github.com/forage/forage/internal/prim"

// find returns the next task for w, parking for as long as there is none. It
// reports false once w has resigned.
func (c *core[T]) find(w *worker) (task T, ok bool) {
	for {
		task, n, busy := c.search()
		switch {
		case n > 0:
			c.found(w, n > 1)
			return task, true
		case busy:
			c.yield(w)
		default:
			c.settle()
			if !c.park(w) {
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
	task, ok := p.pop(false, false)
	p.unpin()
	if ok {
		return task, 1 + p.load().len(), false
	}
	if task, n = c.popOverflow(); n > 0 {
		return task, n, false
	}
	if task, n = c.popInject(len(p.slots) / 2); n > 0 {
		return task, n, false
	}
	return c.stealAny()
}

// stealAny steals from the first other proc that has tasks, from a random start.
func (c *core[T]) stealAny() (task T, n int, busy bool) {
	p := c.pin()
	procs := c.scan()
	start := 0
	if len(procs) > 2 {
		start = prim.Rand(len(procs))
	}
	for i := range procs {
		if i += start; i >= len(procs) {
			i -= len(procs)
		}
		var lost bool
		if task, n, lost = p.stealFrom(procs[i]); n > 0 {
			break
		}
		busy = busy || lost
	}
	if n == 0 && !busy {
		p.broken = true
	}
	p.unpin()
	return task, n, busy
}

// stealFrom is deque.steal, counted. Only p's owner may call it.
func (p *proc[T]) stealFrom(victim *proc[T]) (task T, n int, busy bool) {
	if victim == p || victim.load().len() == 0 {
		return task, 0, false
	}
	if task, n, busy = p.steal(&victim.deque, stealCap); n > 0 {
		p.stolen.Add(uint64(n))
	}
	return task, n, busy
}

// found keeps the searcher rule before w runs a task that it had to look for.
// If more is set, w has seen other tasks or moved them.
func (c *core[T]) found(w *worker, more bool) {
	searched := w.searching
	if searched {
		w.searching = false
		c.idle.counts.Add(-oneSearcher)
	}
	if more {
		c.notify()
	} else if searched {
		c.recheck()
	}
}

// anyQueued reports whether some queue holds a task.
func (c *core[T]) anyQueued() bool {
	if c.inject.len.Load() > 0 || !c.overflow.Empty() {
		return true
	}
	for _, p := range c.scan() {
		if p.load().len() > 0 {
			return true
		}
	}
	return false
}

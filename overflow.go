package forage

// The overflow queue is a lock-free queue of batches in front of the inject
// queue. A submitter whose deque is full puts half of it there, and a worker that
// has run dry takes such a half whole, so a burst passes through no lock. A batch
// moves on to the inject queue when it cannot be taken whole, as on a tick.

// spill moves half of this P's deque to the shared queues if it is full, and
// reports whether it did.
func (c *core[T]) spill() bool {
	b := c.newBatch()
	p := c.pin()
	if p.room(p.load()) == 0 {
		b.tasks = p.shed(b.tasks)
		p.overflowed.Add(uint64(len(b.tasks)))
	}
	p.unpin()
	switch n := len(b.tasks); {
	case n == 0:
		c.recycle(b)
		return false
	case c.settings.NoOverflow:
		c.injectBatch(b)
	default:
		c.overflow.Push(b)
		c.overflowed.Add(int64(n))
	}
	c.notify() // The last searcher may have looked while b was in neither queue.
	return true
}

func (c *core[T]) nextOverflow() *batch[T] {
	b := c.overflow.Pop()
	if b != nil {
		c.overflowed.Add(int64(-len(b.tasks)))
	}
	return b
}

// popOverflow takes one batch, and says how many tasks that was. It returns the
// first and queues the rest on the caller's P.
func (c *core[T]) popOverflow() (task T, n int) {
	b := c.nextOverflow()
	if b == nil {
		return task, 0
	}
	n = len(b.tasks)
	task = take(&b.tasks[0])
	p := c.pin()
	b.taken = min(n, p.haven()+1)
	p.refill(b.tasks[1:b.taken])
	p.injected.Add(uint64(b.taken))
	p.unpin()
	if b.taken < n {
		c.injectBatch(b) // Others have pushed on this P meanwhile.
	} else {
		c.recycle(b)
	}
	return task, n
}

// promoteOverflow moves one batch to the inject queue, if there is any.
func (c *core[T]) promoteOverflow() {
	if b := c.nextOverflow(); b != nil {
		c.injectBatch(b)
		c.notify()
	}
}

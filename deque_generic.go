package forage

// These are the index operations in sync/atomic. They are the specification of
// deque_amd64.s and deque_arm64.s, and are compiled everywhere so that tests and
// benchmarks can set them side by side.

// publish queues the task that the owner has written at the tail, and counts it.
// If pay is set it spends a permit, or changes nothing and returns false.
func (ix *index) publish(pay bool) bool {
	ix.submitted.Add(1)
	if !pay {
		ix.state.Add(oneLen)
		return true
	}
	for {
		w := ix.load()
		if !w.admits() {
			ix.submitted.Add(^uint64(0))
			return false
		}
		if ix.state.CompareAndSwap(uint64(w), uint64(w-onePermit+oneLen)) {
			return true
		}
	}
}

// claim gives the owner the oldest or the newest task, if there is any, and
// returns the word from before. If finished is set, the same atomic step frees
// the slot of the task that the caller has just run.
func (ix *index) claim(finished, newest bool) word {
	var freed word
	if finished {
		ix.completed.Add(1)
		freed = onePermit
	}
	for {
		w := ix.load()
		next := w + freed
		switch {
		case w.len() == 0:
			if !finished {
				return w
			}
		case newest:
			next -= oneLen
		case w.held() == 0:
			next += oneHead - oneLen
		default: // The thief's cells stay as far behind the tail as they were.
			next += oneHead - oneLen + oneHeld
		}
		if ix.state.CompareAndSwap(uint64(w), uint64(next)) {
			return w
		}
	}
}

// grab claims and holds the oldest w.half(limit) tasks, where w is the word
// from before, which it returns. It changes nothing if w is empty or has held
// cells. Anyone may call it, and must then call unhold.
func (ix *index) grab(limit int) word {
	for {
		w := ix.load()
		if w.len() == 0 || w.held() != 0 {
			return w
		}
		next := w + word(w.half(limit))*(oneHead+oneHeld-oneLen)
		if ix.state.CompareAndSwap(uint64(w), uint64(next)) {
			return w
		}
	}
}

// unhold returns the held cells to the owner.
func (ix *index) unhold() { ix.state.And(^uint64(heldMask)) }

// extend queues the n tasks that the owner has written from the tail on. They
// come from another queue, and so have permits and are counted already.
func (ix *index) extend(n int) { ix.state.Add(uint64(n)) }

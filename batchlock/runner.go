package batchlock

import "github.com/forage/forage/internal/prim"

// turn is the most sections in a batch, and so the most that a caller waits for
// once its own has ended. See the p99 wait in BenchmarkCriticalSection.
const turn = 64

// A runner holds a lock on behalf of callers that are asleep or gone.
type runner struct {
	lock        *Lock
	front       *node // the section to run; nil once the lock is free
	first, last *node // the batch: callers to wake, the oldest first
	ran         int   // sections in this turn
}

// start continues r on a new goroutine.
func (r runner) start() {
	r.front.runner = r
	prim.Go(r.front.serve)
}

func (r runner) run() {
	defer r.survive()
	for r.front != nil {
		if n := r.front; n.detached {
			n.section()
		} else {
			n.end.record(n.section)
		}
		r.advance()
	}
}

// survive replaces a goroutine that a section's Goexit is ending.
func (r *runner) survive() {
	if r.front == nil {
		return
	}
	if v := recover(); v != nil {
		panic(v) // From Go. Crash before another section sees what it left.
	}
	if r.advance(); r.front != nil {
		r.start()
	}
}

// advance steps past the section that has just ended.
func (r *runner) advance() {
	n := r.front
	n.next = nil
	switch {
	case n.detached:
		n.free()
	case r.first == nil:
		r.first, r.last = n, n
	default:
		r.last.next, r.last = n, n
	}
	r.front = r.lock.next()
	if r.ran++; r.front == nil || r.ran == turn || prim.Exploring && r.ran == 2 {
		r.wake()
	}
}

// wake ends a turn.
func (r *runner) wake() {
	for r.first != nil {
		n := r.first
		r.first = n.next // Read it first: the caller recycles n.
		n.parker.Unpark()
	}
	r.ran = 0
}

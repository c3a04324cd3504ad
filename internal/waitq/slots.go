package waitq

// Limits of children
//
// A task of a child holds a slot of that queue and of each ancestor. The root's slots
// are the owner's to count, and are taken last. Until then the children's slots are only
// reserved, and may yet be given back. Nobody waits with a reservation: whoever cannot
// get every slot takes the lock, and calls Unreserve before Push.
//
// Slots are freed without the lock. The addition that frees one also reads waitersBit,
// so either the holder of the lock sees the slot, or Vacate sees the waiter.

import "github.com/forage/forage/internal/prim"

// The parts of slots.state.
const (
	heldMask   = 1<<40 - 1
	closedBit  = 1 << 40
	waitersBit = 1 << 41 // the queue is not Empty
	meteredBit = 1 << 42 // its parent is charging it for slot time
)

// slots counts the slots of a queue. The root uses only below and held.
type slots struct {
	state prim.Int64 // slots held or reserved, which anyone writes, and bits that need the lock
	limit prim.Int64 // written under the lock
	below prim.Int64 // slots held by tasks of descendants, written by Occupy and Vacate
	held  int64      // as of the last Update, or Next for the root; guarded by the lock
}

// Held returns the slots of a child that are held or reserved. It needs no lock.
func (q *Queue[V]) Held() int64 { return q.state.Load() & heldMask }

// Limit returns the limit of a child. It needs no lock.
func (q *Queue[V]) Limit() int64 { return q.limit.Load() }

// SetLimit sets the limit of a child, which must be below 1<<40. The owner must then
// serve the waiters that Next returns. It needs no lock until others can reach q.
func (q *Queue[V]) SetLimit(n int64) {
	q.limit.Store(n)
	if !q.Empty() {
		q.Update()
	}
}

// SetClosed says whether Reserve must fail at the child q.
func (q *Queue[V]) SetClosed(closed bool) { q.mark(closedBit, closed) }

// SelfClosed returns what SetClosed was last told. It needs no lock.
func (q *Queue[V]) SelfClosed() bool { return q.state.Load()&closedBit != 0 }

// Closed reports whether q or an ancestor is closed. It needs no lock.
func (q *Queue[V]) Closed() bool {
	for ; q.parent != nil; q = q.parent {
		if q.SelfClosed() {
			return true
		}
	}
	return false
}

// Contended reports whether q or an ancestor below the root has waiters or is over
// its limit. It needs no lock.
func (q *Queue[V]) Contended() bool {
	for ; q.parent != nil; q = q.parent {
		state := q.state.Load()
		if state&waitersBit != 0 || state&heldMask > q.limit.Load() {
			return true
		}
	}
	return false
}

// Reserve takes a slot of each queue from q upward. It stops at the first that is
// full, closed or has waiters, or else at the root, and returns that. It needs no lock.
func (q *Queue[V]) Reserve() (stop *Queue[V]) {
	for q.parent != nil {
		state := q.state.Load()
		if state&^meteredBit >= q.limit.Load() { // The other bits are above any limit.
			break
		}
		if q.state.CompareAndSwap(state, state+1) {
			q = q.parent
		}
	}
	return q
}

// Unreserve gives back what Reserve took, given its result.
func (q *Queue[V]) Unreserve(stop *Queue[V]) {
	q.add(-1, stop)
	q.Update()
}

// Occupy makes a reservation final, once the root too has given a slot. It needs no lock.
func (q *Queue[V]) Occupy() { q.addBelow(1) }

func (q *Queue[V]) addBelow(n int64) {
	for ; q.parent != nil; q = q.parent {
		q.parent.below.Add(n)
	}
}

// Vacate frees a task's slots. It needs no lock. If it reports true, the owner must
// take the lock, call Update and serve the waiters that Next returns.
func (q *Queue[V]) Vacate() (update bool) {
	q.addBelow(-1)
	return q.add(-1, nil)
}

// add changes the slots held by n, from q up to but not including stop or the root.
// It reports whether any of those queues has waiters or is being charged.
func (q *Queue[V]) add(n int64, stop *Queue[V]) (watched bool) {
	for ; q != stop && q.parent != nil; q = q.parent {
		watched = q.state.Add(n)&(waitersBit|meteredBit) != 0 || watched
	}
	return watched
}

// mark sets or clears a bit of the state, and returns the slots held.
func (s *slots) mark(bit int64, on bool) (held int64) {
	state := s.state.Load()
	if was := state&bit != 0; on && !was {
		state = s.state.Add(bit)
	} else if was && !on {
		state = s.state.Add(-bit)
	}
	return state & heldMask
}

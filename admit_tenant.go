package forage

import "github.com/forage/forage/internal/prim"

// The parts of tenant.state.
const (
	heldSlots  = 1<<40 - 1
	closedBit  = 1 << 40 // it has been released
	waitersBit = 1 << 41 // someone waits in its line, or in a line below
)

// A tenant is the account of a sub-pool's slots. The pool at the root of the tree
// has one too, but its permits keep its limit, and it uses only below.
//
// A task of a sub holds a slot of each tenant up to the root, and one permit. They
// are taken one after another, the permit last, but nobody waits while holding
// some: a submitter that fails takes what it has to the gate, and gives it back
// there before it stands in line.
//
// Slots are freed without a lock. The same addition reads waitersBit, so either the
// gate sees the slot or the one who frees it sees that it must go to the gate.
type tenant struct {
	parent *tenant    // nil at the root
	state  prim.Int64 // slots held or reserved, by anyone; the bits, under gate.mu
	limit  prim.Int64 // written under gate.mu
	below  prim.Int64 // slots held by the tasks of its subs

	// These count the tasks of its subs too, and are written by whoever admits or
	// ends one. A task has completed before its permit is free, so that the root's
	// Wait covers that, and is gone after it and its panic handler.
	submitted, completed, gone prim.Uint64
}

func (t *tenant) isRoot() bool { return t.parent == nil }
func (t *tenant) held() int64  { return t.state.Load() & heldSlots }

// closed reports whether t or a sub above it has been released.
func (t *tenant) closed() bool {
	for ; !t.isRoot(); t = t.parent {
		if t.state.Load()&closedBit != 0 {
			return true
		}
	}
	return false
}

// hasRoom reports whether t and each sub above it have fewer tasks than their limits.
func (t *tenant) hasRoom() bool {
	for ; !t.isRoot(); t = t.parent {
		if completed := t.completed.Load(); int64(t.submitted.Load()-completed) >= t.limit.Load() {
			return false
		}
	}
	return true
}

// reserve takes a slot of each sub from t upward. It returns the first that is
// full, closed or has waiters, or else the root.
func (t *tenant) reserve() (stop *tenant) {
	for !t.isRoot() {
		state := t.state.Load()
		if state >= t.limit.Load() { // The bits are above any limit.
			break
		}
		if t.state.CompareAndSwap(state, state+1) {
			t = t.parent
		}
	}
	return t
}

// add changes the slots held by n, from t up to but not including stop, or the
// root if that is nil. It reports whether any of those has waiters.
func (t *tenant) add(n int64, stop *tenant) (waiters bool) {
	for ; t != stop && !t.isRoot(); t = t.parent {
		waiters = t.state.Add(n)&waitersBit != 0 || waiters
	}
	return waiters
}

// occupy counts a task for which every slot and the permit have been taken.
func (t *tenant) occupy() {
	for ; !t.isRoot(); t = t.parent {
		t.submitted.Add(1)
		t.parent.below.Add(1)
	}
}

// vacate frees a task's slots, and reports whether the gate must hear of it.
func (t *tenant) vacate() (waiters bool) {
	for u := t; !u.isRoot(); u = u.parent {
		u.completed.Add(1)
		u.parent.below.Add(-1)
	}
	return t.add(-1, nil)
}

// mark sets or clears a bit, and returns the slots held. The caller holds gate.mu.
func (t *tenant) mark(bit int64, on bool) (held int64) {
	state := t.state.Load()
	if was := state&bit != 0; on && !was {
		state = t.state.Add(bit)
	} else if was && !on {
		state = t.state.Add(-bit)
	}
	return state & heldSlots
}

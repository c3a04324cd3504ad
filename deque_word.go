package forage

import "github.com/forage/forage/internal/prim"

// A word is the whole state of a deque and of its P's share of admission:
//
//	 63    56 55            19   18   17     9 8      0
//	+--------+----------------+------+--------+--------+
//	|  head  |    permits     | shut |  held  |  len   |
//	+--------+----------------+------+--------+--------+
//
// The len cells from head on are queued. The held cells before head are off
// limits to the owner, because a thief is still copying out of them. The owner
// may spend permits on new tasks unless the deque is shut.
//
// Every change is one atomic operation on this word, and cells are read only
// after they have been claimed. So a CAS that succeeds is right whatever happened
// since the load, and the short head, which wraps off the top, has no ABA problem.
type word uint64

// The assembly takes these from go_asm.h.
const (
	heldShift   = 9
	shutShift   = 18
	permitShift = 19
	headShift   = 56

	oneLen    = 1
	oneHeld   = 1 << heldShift
	shutBit   = 1 << shutShift
	onePermit = 1 << permitShift
	oneHead   = 1 << headShift

	lenMask    = oneHeld - oneLen
	heldMask   = shutBit - oneHeld
	permitMask = oneHead - onePermit
)

func (w word) len() int       { return int(w & lenMask) }
func (w word) held() int      { return int(w & heldMask >> heldShift) }
func (w word) shut() bool     { return w&shutBit != 0 }
func (w word) permits() int64 { return int64(w & permitMask >> permitShift) }
func (w word) head() int      { return int(w >> headShift) }
func (w word) tail() int      { return w.head() + w.len() }

// admits reports whether the owner may spend a permit.
func (w word) admits() bool { return w&shutBit == 0 && w&permitMask != 0 }

// half is how many tasks a thief takes that wants at most limit.
func (w word) half(limit int) int { return min(w.len()-w.len()/2, limit) }

// An index is the part of a deque that holds no pointers, and so the only part
// that assembly may write. Its operations are specified in deque_generic.go.
type index struct {
	state prim.Uint64 // a word; written by the owner, thieves and the holder of gate.mu

	// The owner counts tasks as they enter and leave the pool on this P, always
	// ahead of the change to state, so that whoever sees a task sees its count.
	submitted, completed prim.Uint64
}

func (ix *index) load() word { return word(ix.state.Load()) }

// spend takes a permit, if the owner may. Only the owner may call it.
func (ix *index) spend() bool {
	for w := ix.load(); w.admits(); w = ix.load() {
		if ix.state.CompareAndSwap(uint64(w), uint64(w-onePermit)) {
			return true
		}
	}
	return false
}

// finish frees the slot of a task that has ended. Only the owner may call it.
func (ix *index) finish() {
	prim.Bump(&ix.completed, 1)
	ix.state.Add(onePermit)
}

// trim claims all but the oldest keep tasks, and returns the word from before.
// Only the owner may call it.
func (ix *index) trim(keep int) word {
	for {
		w := ix.load()
		if w.len() <= keep || ix.state.CompareAndSwap(uint64(w), uint64(w)-uint64(w.len()-keep)) {
			return w
		}
	}
}

// The remaining methods are for the holder of gate.mu. Nobody else changes shut.

// grant adds n permits and lets the owner spend them.
func (ix *index) grant(n int64) {
	ix.state.Add(uint64(n)<<permitShift - uint64(ix.load()&shutBit))
}

// recall takes all permits away and returns their number.
func (ix *index) recall() int64 {
	if ix.load().permits() == 0 {
		return 0
	}
	return word(ix.state.And(^uint64(permitMask))).permits()
}

// shut stops the owner from spending permits, until the next grant.
func (ix *index) shut() {
	if !ix.load().shut() {
		ix.state.Add(shutBit)
	}
}

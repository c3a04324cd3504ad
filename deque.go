package forage

import (
	"unsafe"

	"github.com/forage/forage/internal/prim"
)

// FastPath returns the name of the deque operations that this program uses:
// "amd64", "arm64-lse" or "arm64-llsc" for assembly, or "generic" for
// sync/atomic, which serves other architectures, -race and -tags purego.
func FastPath() string { return pathName() }

// A deque is a bounded ring of tasks. Its owner pushes at the back and pops at
// either end; anyone may take a batch from the front.
//
// Chase and Lev's deque lets the owner pop without a CAS, but for that reason a
// thief cannot safely take more than one task at a time. This one follows Tokio's
// run queue: a thief grabs a batch, copies it and then releases the cells.
// Every pointer is moved here, in Go, and each cell is cleared as it is read, so
// that the ring keeps no finished task alive.
type deque[T any] struct {
	index
	_ [104]byte

	cells []T // a power of two of them; the word says who may touch which
	asm   bool
}

// ringSize is the length of a deque of T: as long as the word can describe, but
// shorter if the ring would pass 16 KiB.
func ringSize[T any]() int {
	const shortest = 4
	n := 1 << (64 - headShift)
	for n > shortest && (prim.Exploring || unsafe.Sizeof(*new(T)) > uintptr(16<<10/n)) {
		n /= 2
	}
	return n
}

func (d *deque[T]) init(asm bool) {
	d.cells = make([]T, ringSize[T]())
	d.asm = asm
	d.state.Store(shutBit)
}

func (d *deque[T]) cell(i int) *T { return &d.cells[i&(len(d.cells)-1)] }

// room is the number of free cells in w. Only the owner makes it smaller.
func (d *deque[T]) room(w word) int { return len(d.cells) - w.len() - w.held() }

// push adds a new task at the back, spending a permit if pay is set. It fails if
// there is no free cell or no permit to spend. Only the owner may call it.
func (d *deque[T]) push(task T, pay bool) (ok bool) {
	w := d.load()
	if d.room(w) == 0 || pay && !w.admits() {
		return false
	}
	cell := d.cell(w.tail()) // Thieves move the head, never the tail.
	*cell = task
	if haveAsm && d.asm {
		ok = publishAsm(&d.index, pay)
	} else {
		ok = d.publish(pay)
	}
	if !ok {
		take(cell)
	}
	return ok
}

// pop removes the oldest or the newest task. If finished is set it also frees
// the slot of the caller's last task, whether or not there is a next one. Only
// the owner may call it.
func (d *deque[T]) pop(finished, newest bool) (task T, ok bool) {
	var w word
	if haveAsm && d.asm {
		w = claimAsm(&d.index, finished, newest)
	} else {
		w = d.claim(finished, newest)
	}
	if w.len() == 0 {
		return task, false
	}
	i := w.head()
	if newest {
		i = w.tail() - 1
	}
	return take(d.cell(i)), true
}

// refill moves tasks from another queue to the back, and clears them there. They
// must fit. Only the owner may call it.
func (d *deque[T]) refill(tasks []T) {
	if len(tasks) == 0 {
		return
	}
	n := copy(d.cells[d.load().tail()&(len(d.cells)-1):], tasks)
	copy(d.cells, tasks[n:])
	clear(tasks)
	if haveAsm && d.asm {
		extendAsm(&d.index, len(tasks))
	} else {
		d.extend(len(tasks))
	}
}

// A stolenRange is a run of claimed cells, in two pieces if it wraps around the ring.
type stolenRange[T any] struct{ first, second []T }

func (h stolenRange[T]) len() int { return len(h.first) + len(h.second) }

// span returns the n cells from i on.
func (d *deque[T]) span(i, n int) stolenRange[T] {
	from := d.cells[i&(len(d.cells)-1):]
	first := from[:min(n, len(from))]
	return stolenRange[T]{first, d.cells[:n-len(first)]}
}

// grabHalf grabs the older half of the tasks, at most limit. It returns a range,
// which the caller must clear and then pass to unholdHalf; or nothing, if the deque is empty; or
// nothing and busy, if another thief is at work. Anyone may call it, but should be
// pinned so as not to keep others waiting.
func (d *deque[T]) grabHalf(limit int) (h stolenRange[T], busy bool) {
	var w word
	if haveAsm && d.asm {
		w = grabAsm(&d.index, limit)
	} else {
		w = d.grab(limit)
	}
	if w.len() == 0 || w.held() != 0 {
		return h, w.len() != 0
	}
	return d.span(w.head(), w.half(limit)), false
}

// unholdHalf ends a successful grabHalf.
func (d *deque[T]) unholdHalf() {
	if haveAsm && d.asm {
		unholdAsm(&d.index)
	} else {
		d.unhold()
	}
}

// steal takes the older half of victim's tasks, at most limit, and says how many.
// It returns the oldest and queues the rest. Only d's owner may call it.
func (d *deque[T]) steal(victim *deque[T], limit int) (task T, n int, busy bool) {
	h, busy := victim.grabHalf(min(limit, d.room(d.load())+1))
	if h.len() == 0 {
		return task, 0, busy
	}
	task = take(&h.first[0])
	d.refill(h.first[1:])
	d.refill(h.second)
	victim.unholdHalf()
	return task, h.len(), false
}

// takeNewest moves the tasks in the last n cells of a full ring to the empty slice into,
// which must have the capacity for them. n is at most half the ring. Only the owner may call it.
//
// Overflow never takes from the older half, and tasks from other queues go only there.
// Otherwise a task could circle between the queues and never run.
func (d *deque[T]) takeNewest(n int, into []T) []T {
	keep := len(d.cells) - n
	w := d.trim(keep)
	if w.len() <= keep {
		return into
	}
	h := d.span(w.head()+keep, w.len()-keep)
	into = append(append(into, h.first...), h.second...)
	clear(h.first)
	clear(h.second)
	return into
}

// olderHalfRoom is the number of free cells in the older half of the ring.
func (d *deque[T]) olderHalfRoom() int {
	w := d.load()
	return min(max(len(d.cells)/2-w.len(), 0), d.room(w))
}

// take empties a cell and returns what it held.
func take[T any](cell *T) (task T) {
	task, *cell = *cell, task
	return task
}

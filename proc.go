package forage

import (
	"slices"

	"github.com/forage/forage/internal/prim"
)

// A proc is a pool's state on one P. Its owner is the goroutine pinned to that
// P; only the owner writes the fields below deque.
type proc[T any] struct {
	deque[T]
	id   int // of its P
	rank int // its place in procTable.all
	_    [64]byte

	pace        // when to tick and to yield
	mark uint64 // deque.submitted when the running task began
	lifo int    // tasks in a row that were taken newest first

	// The tick watches one other proc at a time; see core.neglected.
	ticks       uint
	rotation    uint
	suspect     *proc[T]
	suspectDone uint64 // suspect.completed when last seen

	// Tasks moved, for Stats. They change once for each batch.
	stolen, injected, overflowed prim.Uint64

	owners prim.Uint64 // shows the race detector that owners take turns
}

// A procTable lists a pool's procs. It is never changed, only replaced by a
// larger one, so the procs of Ps that GOMAXPROCS has retired are still drained.
type procTable[T any] struct {
	byID []*proc[T] // nil where a P has not used the pool
	all  []*proc[T] // without the nils
}

// pin makes the caller the owner of its P's proc until unpin. In between it must
// not block, lock, yield or panic.
func (c *core[T]) pin() *proc[T] {
	id := prim.Pin()
	if p := c.own(id); p != nil {
		return p
	}
	return c.addProc(id)
}

// own returns the proc of P id, to which the caller is pinned, or nil if there is
// none yet. It is the part of pin that inlines, for offer and next.
func (c *core[T]) own(id int) (p *proc[T]) {
	if byID := c.procs.Load().byID; uint(id) < uint(len(byID)) {
		if p = byID[id]; raceEnabled && p != nil {
			p.owners.Add(1)
		}
	}
	return p
}

func (p *proc[T]) unpin() {
	if raceEnabled {
		p.owners.Add(1)
	}
	prim.Unpin(p.id)
}

// addProc makes the proc of P id, to which the caller is pinned. A new proc is
// shut and has no permits, so it does not matter if a scan misses it.
func (c *core[T]) addProc(id int) *proc[T] {
	p := &proc[T]{id: id}
	p.deque.init(haveAsm && !c.settings.NoAssembly)
	p.pace.init(c.settings.FixedInterval)
	p.hearing = c.clock.Now()
	for {
		old := c.procs.Load()
		p.rank = len(old.all)
		t := &procTable[T]{
			byID: make([]*proc[T], max(len(old.byID), id+1)),
			all:  append(slices.Clip(old.all), p),
		}
		copy(t.byID, old.byID)
		t.byID[id] = p
		if c.procs.CompareAndSwap(old, t) {
			return p
		}
	}
}

// scan returns every proc, for a step whose cost grows with their number.
func (c *core[T]) scan() []*proc[T] {
	prim.Scan()
	return c.procs.Load().all
}

// inFlight counts the tasks that are accepted and not finished. Completions are
// read first, so on a busy pool it errs upward.
func (c *core[T]) inFlight() int64 {
	var n uint64
	for _, p := range c.scan() {
		n -= p.completed.Load()
	}
	for _, p := range c.procs.Load().all {
		n += p.submitted.Load()
	}
	return min(int64(n), c.lent.Load())
}

package admit

// Permits
//
// A pool has limit permits, and the gate keeps those that it has not lent out. A proc
// that runs out is granted more, from the gate's or from other procs, where completions
// have left theirs. So permits cross between Ps in batches, and only under the gate's lock,
// which is what makes the limit exact: its holder can find every permit that is not in
// flight.
//
// Shutting a proc sends its submitters to the gate, permits or not. Since the same
// CAS checks the shut bit, spends the permit and publishes the task, nothing slips
// in after the procs are shut. That one mechanism closes the pool, shrinks it, and
// holds the count still for a refusal. Procs reopen one by one, when they are next
// granted permits.

import (
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/waitq"
)

const (
	// MaxLimit keeps any number of permits within the field that a proc has for them.
	MaxLimit = 1 << 32

	// A proc is granted at most grantCap permits at a time (the benchmark row tree).
	grantCap = 4096
)

// Procs are a pool's states on the Ps, as far as they hold permits. Each has a rank, from
// 0 to Len. The gate holds its lock for every method but Spend.
type Procs interface {
	Len() int

	// Spend takes a permit of the caller's P, unless that has none or is shut.
	Spend() bool

	// Grant gives the caller's P n more permits, and lets it spend them.
	Grant(n int64)

	// Recall takes all the permits of one proc after another, from the given rank on, until
	// it has want or has asked all. It returns their number, and where to begin next time.
	Recall(rank int, want int64) (got int64, next int)

	// Shut keeps each proc from spending until its next Grant.
	Shut()

	// Sum adds up the permits on procs. It can count one twice as it moves with a task.
	Sum() int64
}

// permits counts a pool's permits, and lends them to procs. The caller of any method holds
// the gate's lock; lent may be read without it.
type permits struct {
	lent   prim.Int64 // in flight or on procs; above limit after shrinking
	limit  int64
	cursor int  // the rank of the proc to ask first
	open   bool // some proc may not be shut
	procs  Procs
}

// resize sets the limit. Tasks in flight keep their permits.
func (a *permits) resize(limit int64) {
	a.shut()
	a.limit = limit
}

// lend pays for up to n tasks, and says how many. If refill is set it also gives
// the caller's P some permits for its next tasks, and lets it spend them.
func (a *permits) lend(n int, refill bool) int {
	var grant int64
	if refill {
		grant = min(a.limit/int64(max(a.procs.Len(), 1)), grantCap)
	}
	room := a.recall(max(int64(n), grant))
	if room <= 0 {
		return 0
	}
	paid := min(int64(n), room)
	grant = min(grant, room-paid)
	a.lent.Add(paid + grant)
	if refill {
		a.procs.Grant(grant) // Even a grant of none lets the P spend what tasks leave on it.
		a.open = true
	}
	return int(paid)
}

// hasRoom reports whether n permits could be lent together.
func (a *permits) hasRoom(n int64) bool {
	return waitq.Fits(n, a.limit-a.recall(min(n, a.limit)), a.limit)
}

// lendAll lends n permits and reports true, or lends none.
func (a *permits) lendAll(n int64) bool {
	ok := a.hasRoom(n)
	if ok {
		a.lent.Add(n)
	}
	return ok
}

// recall takes permits back from procs until the gate has want, or all have been asked,
// and returns how many the gate has. That is negative while a pool that was shrunk has
// too many tasks.
func (a *permits) recall(want int64) int64 {
	room := a.limit - a.lent.Load()
	if room >= want {
		return room
	}
	var got int64
	got, a.cursor = a.procs.Recall(a.cursor, want-room)
	if got > 0 {
		a.lent.Add(-got)
	}
	return room + got
}

// shut sends every later submission to the gate.
func (a *permits) shut() {
	if a.open {
		a.open = false
		a.procs.Shut()
	}
}

// unspent reports whether no task is in flight. The sum is only a hint, but it spares a
// busy pool the recall.
func (a *permits) unspent() bool {
	return a.lent.Load() <= a.procs.Sum() && a.recall(a.limit) == a.limit
}

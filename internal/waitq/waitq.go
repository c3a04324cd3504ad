// Package waitq decides which waiter gets a pool's next free slot.
//
// A pool has a [Queue], and each sub-pool has a child of its parent's. Within one
// queue, waiters are served in order of arrival unless it is overloaded (shed.go).
// Between a queue's children, with its own waiters as one more, the slot goes to the
// highest priority, and equals share slot time by weight (fair.go). A child also has
// a limit of its own (slots.go), and a waiter may want several slots (weight.go).
//
// A slot is one unit of a pool's limit. A caller is a waiter on which a goroutine is
// blocked, and any other waiter is detached. The owner is the code that uses this package.
//
// A parent refers only to children that have waiters or hold slots that they waited
// for, so an idle child costs nothing and can be collected. A queue with no such
// children and no shedding never reads the clock.
//
// The package starts no goroutine, blocks nobody and has no lock. The owner guards
// a whole tree with one lock, and holds it for each method that does not say otherwise.
package waitq

import (
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/ring"
)

// A Clock tells the time since some fixed moment.
type Clock interface{ Now() time.Duration }

// A Config describes a queue. A root has no use for Priority and Weight.
type Config struct {
	Clock    Clock // the same for a whole tree
	Priority int
	Weight   int // at least 1

	// Shedding is off if Timer is nil. Otherwise the owner must call Shed when it fires.
	// A Target or Interval of zero follows the time that calls take (times.go).
	Timer            Timer
	Target, Interval time.Duration
}

// A Waiter is a place in a queue. It may be used again once it has left.
type Waiter[V any] struct {
	prev, next *Waiter[V]
	queue      *Queue[V]     // nil unless it is waiting
	since      time.Duration // when it came, if the queue sheds
	seq        uint32        // its queue's detachedSeq once it had come, which orders the two lists

	// Detached says that no goroutine is blocked on the waiter. It is then never
	// shed, and is not counted by Blocked or Waiting.
	Detached bool

	// Backlogged says that a detached waiter stands for accepted tasks. While a queue has one, its
	// detached waiters go before its callers, whom the owner moves along with Accept.
	Backlogged bool

	// More says that the waiter stands for further tasks, so Grant leaves it where it is.
	// Only a detached waiter without Extra may have it.
	More bool

	Extra int64 // how many slots it wants beyond one
	Value V
}

// Queued reports whether w is in a queue.
func (w *Waiter[V]) Queued() bool { return w.queue != nil }

// A Queue holds those who wait for one pool or sub-pool. It must not be copied.
type Queue[V any] struct {
	// These change for every waiter, so they come first, next to the owner's lock.
	callers list[V]
	blocked int64      // the length of callers
	waiting prim.Int64 // blocked, summed over this queue and its descendants

	backlogged  int // waiters that are Backlogged
	detached    list[V]
	detachedSeq uint32 // how many detached waiters have come
	unsheddable int    // detached and pinned waiters, in this queue and its descendants

	wanted  int64      // the slots that its own waiters want
	heavy   int        // waiters with Extra, in this queue and its descendants
	pinned  *Waiter[V] // the waiter for which slots are being left free, or nil
	stalled bool       // its next waiter is heavy, and must wait for room under its limit

	parent *Queue[V] // nil at the root
	clock  Clock
	timer  Timer         // nil unless it sheds; runs only while there are callers
	delay  delayDetector // judges the list of callers
	given  shedTimes     // the target and interval of its Config
	times  shedTimes     // those in force, which retime sets
	meter  runMeter
	slots

	grantedSinceAccept bool // Grant has been called since Accept was

	busy  ring.List[*Queue[V]] // the children that have waiters, at any depth
	entry ring.Node[*Queue[V]] // in parent.busy
	fair  fairScheduler[V]     // chooses between its own waiters and its children
	own   flow[V]              // its own waiters, in fair
	flow  flow[V]              // the whole queue, in parent.fair
}

// Init readies q as a child of parent, or as a root if that is nil. A child admits
// nobody until SetLimit. Init needs no lock.
func (q *Queue[V]) Init(parent *Queue[V], c Config) {
	q.parent, q.clock, q.timer, q.entry.Value = parent, c.Clock, c.Timer, q
	q.given, q.delay.shedTimes = shedTimes{target: c.Target, interval: c.Interval}, &q.times
	q.own = flow[V]{usage: usage{weight: 1}, idle: true}
	q.flow = flow[V]{child: q, priority: c.Priority, usage: usage{weight: int64(c.Weight)}, idle: true}
	if c.Timer != nil {
		q.fair.shedding = &q.times
	}
}

// IsRoot reports whether q has no parent. It needs no lock.
func (q *Queue[V]) IsRoot() bool { return q.parent == nil }

// Blocked returns the number of q's own waiters that are not detached.
func (q *Queue[V]) Blocked() int64 { return q.blocked }

// Waiting returns Blocked summed over q and its descendants. It needs no lock.
func (q *Queue[V]) Waiting() int64 { return q.waiting.Load() }

// Empty reports whether nobody waits in q or its descendants.
func (q *Queue[V]) Empty() bool { return !q.hasOwn() && q.busy.Empty() }

// Shared reports whether any descendant of q has waiters.
func (q *Queue[V]) Shared() bool { return !q.busy.Empty() }

func (q *Queue[V]) hasOwn() bool { return q.callers.oldest != nil || q.detached.oldest != nil }

// All appends the waiters of q and its descendants to values, and returns the result.
func (q *Queue[V]) All(values []V) []V {
	for _, w := range [...]*Waiter[V]{q.callers.oldest, q.detached.oldest} {
		for ; w != nil; w = w.next {
			values = append(values, w.Value)
		}
	}
	for child := range q.busy.Nodes() {
		values = child.Value.All(values)
	}
	return values
}

// Push adds w to q.
func (q *Queue[V]) Push(w *Waiter[V]) {
	if w.Detached {
		q.detached.push(w)
		q.detachedSeq++
	} else {
		q.callers.push(w)
	}
	w.queue, w.seq = q, q.detachedSeq
	q.count(w, 1)
	if q.parent != nil || q.timer != nil {
		q.retime(q.blocked)
	}
	if q.timer != nil && !w.Detached {
		q.arrived(w)
	}
	if !q.plain() {
		q.Update()
	}
}

// Next returns the waiter that is to have the next slot of the root q, or nil if
// none could use one. The waiter stays queued, so the owner may take its time to
// find the slot. held is the number of slots in use in the whole tree.
func (q *Queue[V]) Next(held int64) *Waiter[V] {
	w := q.first(held)
	for w != nil && w.Extra > 0 && w.stall() {
		w = q.first(held)
	}
	return w
}

// first is Next, but does not check that a heavy waiter fits the limits of children.
func (q *Queue[V]) first(held int64) *Waiter[V] {
	if q.fair.children > 0 {
		q = q.choose(held)
	} else if q.timer != nil && q.held != held {
		q.held = held
		q.Update()
	}
	if q == nil {
		return nil
	}
	first, detached := q.callers.oldest, q.detached.oldest
	if q.pinned != nil {
		return q.pinned
	}
	if first == nil || detached != nil && (q.backlogged > 0 || int32(first.seq-detached.seq) >= 0) {
		return detached
	}
	return q.NextCaller()
}

// NextCaller returns the next of q's own waiters that is not detached. There must be one.
func (q *Queue[V]) NextCaller() *Waiter[V] {
	first := q.callers.oldest
	if q.timer != nil && q.delay.newestFirst(q.clock.Now(), first.since) {
		return q.callers.newest
	}
	return first
}

// Accept removes w, which NextCaller has just returned, and counts its wait as served.
// Unless q has a detached waiter, the owner must then push one, so that q never looks empty.
func (q *Queue[V]) Accept(w *Waiter[V]) {
	if q.timer == nil {
		q.unlink(w)
		return
	}
	now := q.clock.Now()
	if !q.grantedSinceAccept {
		q.countGrant(now, 1) // The owner has passed a slot from one task to the next by itself.
	}
	q.grantedSinceAccept = false
	q.delay.served(now, q.callers.oldest.since)
	q.unlink(w)
	for ; q != nil; q = q.parent {
		q.measure(now)
	}
}

// choose returns the queue whose own waiters are next, or nil.
func (q *Queue[V]) choose(held int64) *Queue[V] {
	q.held = held
	q.updateOwn(q.clock.Now())
	for q.fair.children > 0 {
		f := q.fair.next()
		if f == nil {
			return nil
		}
		if f.child == nil {
			break
		}
		q = f.child
	}
	return q
}

// Grant removes w, which Next has just returned, unless it has More. It counts w's slots
// against the limits of q and of each ancestor below the root, until Vacate frees them.
func (q *Queue[V]) Grant(w *Waiter[V]) {
	if q.plain() {
		if !w.More {
			q.unlink(w)
		}
		return
	}
	now := q.clock.Now()
	q.countGrant(now, w.Slots())
	q.grantedSinceAccept = true
	if q.timer != nil && !w.Detached {
		q.delay.served(now, q.callers.oldest.since)
	}
	if q.fair.children > 0 {
		q.fair.served(&q.own)
	}
	if q.parent != nil {
		q.add(w.Slots(), nil) // There is room, since Reserve fails while a queue has waiters.
		q.addBelow(w.Slots())
		for c := q; c.parent != nil; c = c.parent {
			c.parent.fair.served(&c.flow)
		}
	}
	if !w.More {
		q.unlink(w)
	}
	q.moved()
}

// unlink takes w out of q, and does not tell q's ancestors.
func (q *Queue[V]) unlink(w *Waiter[V]) {
	w.queue = nil
	q.count(w, -1)
	if w == q.pinned {
		q.setPinned(nil, -1)
	}
	if w.Detached {
		q.detached.remove(w)
	} else {
		q.callers.remove(w)
		if q.timer != nil && q.blocked == 0 {
			q.timer.Stop()
			q.delay.restart(q.clock.Now())
		}
	}
}

// Remove takes w out of q.
func (q *Queue[V]) Remove(w *Waiter[V]) {
	q.unlink(w)
	q.moved()
}

func (q *Queue[V]) count(w *Waiter[V], n int) {
	if w.Backlogged {
		q.backlogged += n
	}
	q.wanted += int64(n) * w.Slots()
	if w.Extra > 0 {
		for up := q; up != nil; up = up.parent {
			up.heavy += n
		}
	}
	if w.Detached {
		for ; q != nil; q = q.parent {
			q.unsheddable += n
		}
		return
	}
	q.blocked += int64(n)
	for ; q != nil; q = q.parent {
		q.waiting.Add(int64(n))
	}
}

package waitq

// Fair queueing
//
// Each child of a queue is a flow, and so are the queue's own waiters. Flows of one
// priority share by start-time fair queueing: each is charged the slot time that it
// uses, over its weight, and the least charged is served. Time counts only while some
// flow is waiting for the queue, so using slots that nobody wants is free.
//
// A task's length is not known when it starts, so a flow is charged as its tasks run,
// plus a deposit for each slot that it holds. Without the deposit, a flow that is
// slightly behind would take every slot before its charge had caught up.
//
// The virtual time is the charge of a flow that has had exactly its share. A flow that
// returns from idleness starts there, and so has no credit.
//
// With a child for each request, no queue holds more than a caller or two, and it is
// the children that stand. So a flow is new until one of its waiters leaves, if it
// came with no slots and no debt. New flows are judged as callers are (shed.go), and go
// newest first while they stand. Other flows then keep one slot in oldEvery.

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/forage/forage/internal/ring"
)

const (
	// deposit is the charge for holding a slot, returned when it is freed. More keeps
	// shares steadier, and less evens them out sooner (TestSharesFollowWeights).
	deposit = float64(100 * time.Millisecond)

	// While new flows go newest first, one slot in oldEvery goes to the others
	// (TestOldFlowsProgressAmongNewOnes).
	oldEvery = 4
)

// A demand is what a flow holds and wants.
type demand struct {
	held      int64
	waiting   bool // it has waiters
	ready     bool // one of them could use a slot
	sheddable bool // none of them is detached
}

// A flow is one of the parties between which a scheduler chooses.
type flow[V any] struct {
	child    *Queue[V] // nil for a queue's own waiters
	priority int
	weight   int64

	class   *class[V]     // nil unless it has waiters or is charged for slots
	last    *class[V]     // the class that it was last in
	idle    bool          // it has had neither since it was last in a class
	stale   bool          // one of its waiters has left since the last update
	held    int64         // slots that it is being charged for
	charge  float64       // in nanoseconds of slot time over weight
	charged time.Duration // the scheduler's elapsed time, up to which it has been charged
	seq     int64         // the lower goes first among equals

	// A ready flow is in one of these.
	index int                 // in class.old, plus 1
	entry ring.Node[*flow[V]] // in class.new
	since time.Duration       // when it entered class.new
}

func (f *flow[V]) ready() bool { return f.index > 0 || f.entry.Listed() }

func (f *flow[V]) before(g *flow[V]) bool {
	return cmp.Or(cmp.Compare(f.key(), g.key()), cmp.Compare(f.seq, g.seq)) < 0
}

func (f *flow[V]) key() float64 { return f.charge + deposit*float64(f.held)/float64(f.weight) }

// accrue charges f for its slots up to the given elapsed time.
func (f *flow[V]) accrue(elapsed time.Duration) {
	f.charge += float64(elapsed-f.charged) * float64(f.held) / float64(f.weight)
	f.charged = elapsed
}

// A class is the flows of one priority.
type class[V any] struct {
	priority     int
	weight, held int64         // summed over its flows
	virtual      float64       // the virtual time
	advanced     time.Duration // the scheduler's elapsed time, up to which virtual has run
	lastServed   float64       // virtual, when a flow was last served
	step         float64       // the most that virtual has lately run between two slots

	old    flowHeap[V]
	new    ring.List[*flow[V]] // in order of arrival, which is also that of charge
	delay  delayDetector       // of new
	streak int                 // new flows served since an old one was
}

// advance runs the virtual time up to the given elapsed time.
func (c *class[V]) advance(elapsed time.Duration) {
	if c.weight > 0 {
		c.virtual += float64(elapsed-c.advanced) * float64(c.held) / float64(c.weight)
	}
	c.advanced = elapsed
}

// A fairScheduler chooses between the flows of one queue.
type fairScheduler[V any] struct {
	classes  []*class[V] // the highest priority first
	children int         // flows that are in a class, not counting the queue's own
	ready    int         // flows that are ready
	seq      int64
	now      time.Duration // of the last update
	elapsed  time.Duration // for how long, in all, some flow has been ready
	shedding *shedTimes    // the times for new flows; nil if the queue does not shed
}

// update records what f now holds and wants.
func (s *fairScheduler[V]) update(f *flow[V], d demand, now time.Duration) {
	if s.ready > 0 {
		s.elapsed += now - s.now
	}
	s.now = now
	active, stale := d.waiting || d.held > 0, f.stale
	f.stale = false
	if f.class == nil {
		if !active {
			f.idle = true
			return
		}
		s.enter(f)
	}
	c := f.class
	c.advance(s.elapsed)
	f.accrue(s.elapsed)
	c.held += d.held - f.held
	f.held = d.held

	mayBeNew := d.held == 0 && d.sheddable && !stale
	switch {
	case !d.ready:
		s.dequeue(f)
	case f.index > 0:
		heap.Fix(&c.old, f.index-1)
	case !f.entry.Listed():
		s.seq++
		f.seq = s.seq
		s.enqueue(f, mayBeNew && s.shedding != nil && f.charge <= c.virtual)
	case !mayBeNew:
		s.dequeue(f)
		s.enqueue(f, false)
	}
	if !active {
		s.leave(f)
	}
}

// enter puts f in the class of its priority.
func (s *fairScheduler[V]) enter(f *flow[V]) {
	i, found := s.find(f.priority)
	if !found {
		s.classes = slices.Insert(s.classes, i, &class[V]{priority: f.priority, delay: delayDetector{shedTimes: s.shedding}})
	}
	c := s.classes[i]
	if f.last != c {
		f.last, f.charge = c, 0 // A charge means nothing by another class's virtual time.
	}
	c.advance(s.elapsed)
	c.weight += f.weight
	if f.idle {
		f.charge = max(f.charge, c.virtual)
	}
	f.class, f.idle, f.charged = c, false, s.elapsed
	if f.child != nil {
		s.children++
	}
}

// leave takes f, which is not ready and holds nothing, out of its class.
func (s *fairScheduler[V]) leave(f *flow[V]) {
	c := f.class
	c.weight -= f.weight
	f.class, f.idle = nil, true
	if f.child != nil {
		s.children--
	}
	// There may be a priority for each request, so only the default's class is kept.
	if c.weight == 0 && c.priority != 0 {
		i, _ := s.find(c.priority)
		s.classes = slices.Delete(s.classes, i, i+1)
	}
}

func (s *fairScheduler[V]) find(priority int) (i int, found bool) {
	return slices.BinarySearchFunc(s.classes, priority, func(c *class[V], p int) int { return cmp.Compare(p, c.priority) })
}

func (s *fairScheduler[V]) enqueue(f *flow[V], isNew bool) {
	c := f.class
	s.ready++
	if !isNew {
		heap.Push(&c.old, f)
		return
	}
	if c.new.Empty() {
		c.delay.good = s.now
	}
	f.entry.Value, f.since = f, s.now
	c.new.Push(&f.entry)
}

func (s *fairScheduler[V]) dequeue(f *flow[V]) {
	if !f.ready() {
		return
	}
	c := f.class
	s.ready--
	if f.index > 0 {
		heap.Remove(&c.old, f.index-1)
		return
	}
	c.new.Remove(&f.entry)
	if c.new.Empty() {
		c.delay.restart(s.now)
	}
}

// next returns the flow to serve, or nil if none is ready.
func (s *fairScheduler[V]) next() *flow[V] {
	for _, c := range s.classes {
		old := c.old.least(s.elapsed)
		if c.new.Empty() {
			if old == nil {
				continue
			}
			return old
		}
		first := c.new.Front().Value
		switch reversed := c.delay.newestFirst(s.now, first.since); {
		case old != nil && (reversed && c.streak >= oldEvery-1 || !reversed && old.before(first)):
			return old
		case reversed:
			return c.new.Back().Value
		}
		return first
	}
	return nil
}

// served notes that f, which next returned, has been given a slot. An update must follow.
func (s *fairScheduler[V]) served(f *flow[V]) {
	c := f.class
	if f.entry.Listed() {
		c.streak++
		c.delay.served(s.now, c.new.Front().Value.since)
	} else {
		c.streak = 0
	}
	s.seq++
	f.seq = s.seq

	// Flows that want less than their share hold the virtual time back, so it also
	// follows whoever is served.
	c.advance(s.elapsed)
	c.virtual = max(c.virtual, f.charge)
	run := c.virtual - c.lastServed
	c.lastServed, c.step = c.virtual, max(run, c.step-run/8)

	// A flow may be owed what it lost while others' long tasks ran. Any more than that
	// it has saved by sitting at its own limit, which is no better than idleness.
	f.charge = max(f.charge, c.virtual-2*c.step-deposit)
}

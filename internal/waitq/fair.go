package waitq

// Fair queueing
//
// Each child of a queue is a flow, and the queue's own waiters together are one more.
// Flows of one priority share by start-time fair queueing: each is charged the slot time
// that it uses, divided by its weight, and the least charged is served. Time counts only
// while some flow is waiting for a slot, so using slots that nobody else wants is free.
//
// A task's length is not known when it starts, so a flow is charged as its tasks run,
// plus a deposit for each slot that it holds. Without the deposit, a flow that is
// slightly behind would take every slot before its charge had caught up.
//
// The virtual time is the charge of a flow that has had exactly its share (rate.go). A
// flow that has been idle starts there, so idleness earns it nothing.
//
// A program may make a child for each request. No queue then has more than a caller or
// two, and overload shows as a long list of children. So a flow that starts to wait at the
// virtual time, holding no slots, is called new until one of its waiters leaves, and any
// other is called old. If the queue sheds, its list of new flows is judged as a list of
// callers is (shed.go), and under overload the newest goes first.

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/forage/forage/internal/ring"
)

const (
	// deposit is the charge for holding a slot, and is returned when the slot is freed. A
	// larger one keeps the slots that each flow holds steadier, and a smaller one evens out
	// their slot time sooner (TestSharesAreMaxMinFair).
	deposit = float64(100 * time.Millisecond)

	// While new flows go newest first, they would starve the old ones, so one grant in
	// oldEvery goes to an old flow (TestOldFlowsProgressAmongNewOnes).
	oldEvery = 4
)

// A demand is what a flow holds and wants.
type demand struct {
	held      int64
	wanted    int64 // further slots that its waiters could use
	waiting   bool  // it has waiters
	ready     bool  // one of them could use a slot
	sheddable bool  // none of them is detached or pinned
}

// A flow is one of the parties between which a scheduler chooses.
type flow[V any] struct {
	child    *Queue[V] // nil for a queue's own waiters
	priority int
	usage    // its weight, and the slots that it is charged for and wants

	class   *class[V]     // nil unless it has waiters or is charged for slots
	last    *class[V]     // the class that it was last in
	idle    bool          // it must not keep a charge below the virtual time when it next enters
	stale   bool          // one of its waiters has left since the last update
	peak    int64         // the most slots that it has held since it entered its class
	charge  float64       // in nanoseconds of slot time over weight
	charged time.Duration // the scheduler's elapsed time, up to which it has been charged
	seq     int64         // of flows with equal keys, the one with the lower seq goes first

	// A flow that is ready is either in its class's heap of old flows or in its list of new ones.
	index int                 // in class.old, plus 1
	entry ring.Node[*flow[V]] // in class.new
	since time.Duration       // when it entered class.new
}

func (f *flow[V]) ready() bool { return f.index > 0 || f.entry.Listed() }

func (f *flow[V]) before(g *flow[V]) bool {
	return cmp.Or(cmp.Compare(f.key(), g.key()), cmp.Compare(f.seq, g.seq)) < 0
}

// key returns the charge with the deposits, by which flows are ordered.
func (f *flow[V]) key() float64 { return f.charge + deposit*float64(f.held)/float64(f.weight) }

// pin makes f the next of its class until it is served, or ceases to be ready.
func (f *flow[V]) pin() {
	if f.ready() {
		f.class.pinned = f
	}
}

// accrue charges f for its slots up to the given elapsed time.
func (f *flow[V]) accrue(elapsed time.Duration) {
	f.charge += float64(elapsed-f.charged) * float64(f.held) / float64(f.weight)
	f.charged = elapsed
}

// A fairScheduler chooses between the flows of one queue.
type fairScheduler[V any] struct {
	classes  []*class[V]   // the highest priority first
	children int           // flows that are in a class, not counting the queue's own
	ready    int           // flows that are ready
	wanted   int64         // summed over its flows
	seq      int64         // the last that a flow was given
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
	if d.held != f.held || d.wanted != f.wanted {
		c.usage.add(f.usage, -1)
		s.wanted += d.wanted - f.wanted
		f.held, f.wanted, f.peak = d.held, d.wanted, max(f.peak, d.held)
		c.usage.add(f.usage, 1)
	}

	mayBeNew := d.held == 0 && !stale && (d.sheddable || s.shedding == nil)
	switch {
	case !d.ready:
		c.unpin(f)
		s.dequeue(f)
	case f.index > 0:
		heap.Fix(&c.old, f.index-1)
	case !f.entry.Listed():
		s.seq++
		f.seq = s.seq
		s.enqueue(f, mayBeNew && f.charge == c.virtual)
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
	c.flows++
	if f.idle {
		f.charge = max(f.charge, c.virtual)
	}
	f.class, f.idle, f.charged, f.peak = c, false, s.elapsed, 0
	if f.child != nil {
		s.children++
	}
}

// leave takes f, which is not ready and holds nothing, out of its class.
func (s *fairScheduler[V]) leave(f *flow[V]) {
	c := f.class
	c.flows--
	f.class, f.idle = nil, true
	if f.child != nil {
		s.children--
	}
	// There may be a priority for each request, so only the default's class is kept.
	if c.flows == 0 && c.priority != 0 {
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
	if c.new.Empty() && c.sheds() {
		c.delay.restart(s.now)
	}
}

// next returns the flow to serve, or nil if none is ready.
func (s *fairScheduler[V]) next() *flow[V] {
	for _, c := range s.classes {
		if f := c.next(s.now, s.elapsed); f != nil {
			return f
		}
	}
	return nil
}

// served notes that a waiter of f, which next returned, has been granted its slots. An
// update must follow.
func (s *fairScheduler[V]) served(f *flow[V]) {
	s.seq++
	f.seq = s.seq
	f.class.served(f, s.now, s.elapsed)
}

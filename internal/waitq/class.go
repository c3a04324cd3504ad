package waitq

import (
	"time"

	"github.com/forage/forage/internal/ring"
)

// A class is the flows of one queue that have one priority.
type class[V any] struct {
	priority int
	flows    int // how many there are
	usage    usageTable

	virtual    float64       // the virtual time
	advanced   time.Duration // the scheduler's elapsed time, up to which virtual has run
	lastServed float64       // virtual, when a flow was last served
	step       float64       // the most that virtual has lately run between two grants

	// These hold the flows that are ready.
	old    flowHeap[V]
	new    ring.List[*flow[V]] // in order of arrival, which is also that of charge
	pinned *flow[V]            // the one for whose heavy waiter slots are being left free, or nil

	delay  delayDetector // judges the list of new flows, if the queue sheds
	streak int           // how many new flows have been served since an old one was
}

func (c *class[V]) sheds() bool { return c.delay.shedTimes != nil }

// advance runs the virtual time up to the given elapsed time.
func (c *class[V]) advance(elapsed time.Duration) {
	if elapsed > c.advanced {
		c.virtual += float64(elapsed-c.advanced) * c.usage.rate()
	}
	c.advanced = elapsed
}

func (c *class[V]) unpin(f *flow[V]) {
	if c.pinned == f {
		c.pinned = nil
	}
}

// next returns the flow to serve, or nil if none is ready.
func (c *class[V]) next(now, elapsed time.Duration) *flow[V] {
	if c.pinned != nil {
		return c.pinned
	}
	old := c.old.least(elapsed)
	if c.new.Empty() {
		return old
	}
	first := c.new.Front().Value
	switch reversed := c.sheds() && c.delay.newestFirst(now, first.since); {
	case old != nil && (reversed && c.streak >= oldEvery-1 || !reversed && old.before(first)):
		return old
	case reversed:
		return c.new.Back().Value
	}
	return first
}

// served notes that a waiter of f has been granted its slots.
func (c *class[V]) served(f *flow[V], now, elapsed time.Duration) {
	c.unpin(f)
	if !f.entry.Listed() {
		c.streak = 0
	} else if c.sheds() {
		c.streak++
		c.delay.served(now, c.new.Front().Value.since)
	}

	// A flow that leaves with less than its share leaves the others ahead of the virtual
	// time. It catches up with them here, or each newcomer would go before them all.
	c.advance(elapsed)
	c.virtual = max(c.virtual, f.charge)
	run := c.virtual - c.lastServed
	c.lastServed, c.step = c.virtual, max(run, c.step-run/8)
	f.charge = max(f.charge, c.leastCharge(f))
}

// leastCharge returns how far behind f may rightly be. Any more than that it has saved by
// staying at its own limit, which must earn no more than idleness does.
func (c *class[V]) leastCharge(f *flow[V]) float64 {
	// New flows leave without paying for their last call. They are made to pay by waiting
	// for the old ones to catch up, so those must keep their lead over the first of them.
	from := c.virtual
	if !c.new.Empty() {
		from = c.new.Front().Value.charge
	}
	// A flow falls behind while others' long tasks run, and by as much as its own deposits,
	// which a heavy waiter of another flow can make it give up all at once.
	return from - 2*c.step - deposit - deposit*float64(f.peak)/float64(f.weight)
}

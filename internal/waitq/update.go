package waitq

// This file carries a change in one queue to the fair schedulers above it.

import "time"

// plain reports whether q is a root that does not shed and has no children in its
// scheduler. It then serves in order of arrival, and must not read the clock.
func (q *Queue[V]) plain() bool { return q.parent == nil && q.fair.children == 0 && q.timer == nil }

// moved is Update for a queue from which a waiter has left or been served.
func (q *Queue[V]) moved() {
	if !q.plain() {
		q.own.stale = true
		for c := q; c.parent != nil; c = c.parent {
			c.flow.stale = true
		}
		q.Update()
	}
}

// Update tells the ancestors of q what it now holds and wants. The owner calls it when
// Vacate says so.
func (q *Queue[V]) Update() { q.update(false) }

// update is Update. If stalled is set, it tells q's parent to pass q over until the next.
func (q *Queue[V]) update(stalled bool) {
	now := q.clock.Now()
	for ; q.parent != nil; q = q.parent {
		p, f, busy := q.parent, &q.flow, !q.Empty()
		if busy && !q.entry.Listed() {
			p.busy.Push(&q.entry)
		} else if !busy && q.entry.Listed() {
			p.busy.Remove(&q.entry)
		}

		// A child that has waited goes on being charged for its slots, so each Vacate takes
		// the lock. That ends when it holds none, or frees one while nobody waits in the parent.
		held := q.Held()
		metered := busy || f.class != nil && held > 0 && (held >= f.held || !p.Empty())
		q.mark(waitersBit, busy)
		q.held = q.mark(meteredBit, metered)
		q.updateOwn(now)

		d := demand{waiting: busy, sheddable: q.unsheddable == 0}
		d.ready = (q.hasOwn() || q.fair.ready > 0) && q.held < q.limit.Load() && !stalled
		d.wanted = max(min(q.ownWanted()+q.fair.wanted-q.own.wanted, q.limit.Load()-q.held), 0)
		q.stalled, stalled = stalled, false
		if metered {
			d.held = q.held
		}
		if busy && p.fair.children == 0 {
			p.fair.update(&p.own, p.ownDemand(), now) // The parent's own waiters came first.
		}
		p.fair.update(f, d, now)
	}
	q.updateOwn(now)
}

// updateOwn keeps q's own waiters in its scheduler for as long as it has children there.
func (q *Queue[V]) updateOwn(now time.Duration) {
	q.measure(now)
	if q.fair.children > 0 {
		q.fair.update(&q.own, q.ownDemand(), now)
	} else if q.own.class != nil {
		q.fair.update(&q.own, demand{}, now)
		q.own.idle = false // It keeps what it is owed for when a child comes back.
	}
}

// ownWanted returns how many slots q's own waiters want.
func (q *Queue[V]) ownWanted() int64 {
	const many = 1 << 24 // more than any share, and far from overflow when summed
	if w := q.detached.oldest; w != nil && w.More {
		return many
	}
	return min(q.wanted, many)
}

func (q *Queue[V]) ownDemand() demand {
	return demand{
		held:      max(q.held-q.below.Load(), 0),
		wanted:    q.ownWanted(),
		waiting:   q.hasOwn(),
		ready:     q.hasOwn(),
		sheddable: q.detached.oldest == nil && q.pinned == nil,
	}
}

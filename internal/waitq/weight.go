package waitq

// Waiters that want several slots
//
// A heavy waiter is one that wants more than one slot. It takes its turn as any other
// does, and then nobody behind it is served until enough slots are free, so light
// waiters cannot starve it. It holds none meanwhile, so two cannot deadlock.
//
// Which waiter is next changes with time, as charges grow and callers arrive, and whoever
// came to be next would take the slots that had been left free. So a heavy waiter for
// which a slot has been left free is pinned. It stays first in its queue, and that queue
// stays first among its equals at each level up to the one that lacks the slots. Only a
// higher priority goes before it, and it is shed after the interval instead of the target.
//
// If it is a child's limit that leaves too little room, the rest of the tree need not
// wait. Next then marks that child as stalled, and its parent serves others until the
// child's next Update.

import "time"

// Fits reports whether n slots may be taken where held of limit are in use. One who
// wants more than the limit may take them when none is in use, and so runs alone.
func Fits(n, held, limit int64) bool { return held+min(n, limit) <= limit }

// Slots returns how many slots w wants.
func (w *Waiter[V]) Slots() int64 { return 1 + w.Extra }

// HasHeavy reports whether a waiter of q or its descendants wants more than one slot.
func (q *Queue[V]) HasHeavy() bool { return q.heavy > 0 }

// Stalled reports whether the child q is keeping its free slots for a heavy waiter.
func (q *Queue[V]) Stalled() bool { return q.stalled }

// Pin notes that a slot has been left free for w, which Next has returned.
func (q *Queue[V]) Pin(w *Waiter[V]) {
	if q.pin(w, nil) {
		q.Update()
	}
}

// pin keeps w first in q, and in each ancestor up to and including top, or the root if
// that is nil. It reports whether an update must follow.
func (q *Queue[V]) pin(w *Waiter[V], top *Queue[V]) (update bool) {
	q.own.pin()
	for c := q; c != top && c.parent != nil; c = c.parent {
		c.flow.pin()
	}
	if q.pinned != nil || q.plain() {
		return false
	}
	q.setPinned(w, 1)
	return true
}

// setPinned is called with a waiter and 1 to pin it, and with nil and -1 to undo that.
func (q *Queue[V]) setPinned(w *Waiter[V], n int) {
	for q.pinned = w; q != nil; q = q.parent {
		q.unsheddable += n
	}
}

// stall reports whether w's queue or one above it lacks room for w, and stalls the
// lowest that does.
func (w *Waiter[V]) stall() bool {
	for q := w.queue; q.parent != nil; q = q.parent {
		if !Fits(w.Slots(), q.Held(), q.Limit()) {
			if w.queue.pin(w, q) {
				w.queue.Update()
			}
			q.update(true)
			return true
		}
	}
	return false
}

// VacateExtra frees n slots of a task that has more than n. The owner must then serve
// the waiters that Next returns.
func (q *Queue[V]) VacateExtra(n int64) {
	if q.parent != nil {
		q.addBelow(-n)
		if q.add(-n, nil) {
			q.Update()
		}
	}
}

// firstToShed returns the caller whose time will be up first, and how long it has left.
// q must have a caller.
func (q *Queue[V]) firstToShed(now time.Duration) (w *Waiter[V], left time.Duration) {
	w, d := q.callers.oldest, &q.delay
	if w != q.pinned {
		return w, d.target - (now - w.since)
	}
	left = max(d.interval, d.target) - (now - w.since)
	if w.next != nil && d.target-(now-w.next.since) < left {
		return w.next, d.target - (now - w.next.since)
	}
	return w, left
}

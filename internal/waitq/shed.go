package waitq

// Shedding
//
// A queue whose waits now and then fall below the target is absorbing bursts, even if
// it is never empty, and is served in order. One whose waits have not done so for a
// whole interval is standing, and order would serve only those who are about to give
// up. So the newest caller is served, whose client is still there, and those who have
// waited for the target are refused. The test is CoDel's, and the remedy is the
// adaptive LIFO of Maurer's "Fail at Scale".
//
// While the newest goes first, the oldest caller waits in vain however light the load, so
// the test would never find that the overload is over. After each interval, a standing queue
// therefore tries order of arrival again. A refusal ends that trial. If an interval passes
// without one, the queue no longer stands.
//
// Refusals may also empty a queue though the overload goes on, and in order of arrival it
// would take an interval of ever longer waits to find that out. So a queue that stood a
// short while ago goes newest first as soon as a wait reaches the target. It refuses nobody
// any sooner for that.
//
// With the default times and slow calls, a queue is taken to stand, and goes newest first,
// before the interval is over (times.go). Refusals always wait for the whole interval.

import (
	"cmp"
	"time"
)

// memory is for how many intervals a queue remembers that it stood. With fewer, a slight
// overload that empties the queue now and then costs more goodput (TestSheddingSweep in
// internal/contract).
const memory = 4

// A Timer has a queue's owner call Shed. A call that comes too late to stop is harmless.
type Timer interface {
	Reset(after time.Duration)
	Stop()
}

// A delayDetector judges one first-in, first-out list by how long its members wait.
type delayDetector struct {
	*shedTimes

	good     time.Duration // when the list was last empty, or served someone promptly
	stood    time.Duration // when it last ceased to stand; 0 if it never has
	reversed time.Duration // when a refusal last began an interval of newest first; 0 if none has
}

// within reports whether then is set, and is fewer than n intervals before now.
func (d *delayDetector) within(n, now, then time.Duration) bool {
	return then != 0 && (now-then)/n < d.interval
}

// stands reports whether the list has gone too long without serving anyone promptly.
func (d *delayDetector) stands(now time.Duration) bool { return now-d.good >= d.standing }

// newestFirst reports whether to serve in reverse a list whose oldest came at since.
func (d *delayDetector) newestFirst(now, since time.Duration) bool {
	if now-since < d.target {
		return d.stands(now) && d.within(1, now, d.reversed)
	}
	return d.stands(now) || d.within(memory, now, d.stood)
}

// served notes that a member was served from a list whose oldest came at since.
func (d *delayDetector) served(now, since time.Duration) {
	onTrial := d.stands(now) && d.within(2, now, d.reversed)
	if now-since < d.target && !onTrial {
		d.restart(now)
	}
}

// restart notes that the list is not standing.
func (d *delayDetector) restart(now time.Duration) {
	if d.stands(now) {
		d.stood = now
	}
	d.good = now
}

// arrived notes that the caller w has been added.
func (q *Queue[V]) arrived(w *Waiter[V]) {
	w.since = q.clock.Now()
	if q.blocked == 1 {
		q.delay.good = w.since
		q.timer.Reset(cmp.Or(q.given.interval, minInterval))
	}
}

// Shed removes and returns a waiter that is to be refused. If there is none it sets
// the timer for the next, and returns nil. The owner calls it until it returns nil.
func (q *Queue[V]) Shed() *Waiter[V] {
	if q.callers.oldest == nil {
		return nil
	}
	d, now := &q.delay, q.clock.Now()
	q.retime(q.blocked)
	w, left := q.firstToShed(now)
	left = max(left, d.interval-(now-d.good))
	if left > 0 {
		if q.given.target == 0 || q.given.interval == 0 {
			left = min(left, max(now-w.since, minInterval)) // The times may have shrunk by then.
		}
		q.timer.Reset(left)
		return nil
	}
	if !d.within(1, now, d.reversed) {
		d.reversed = now
	}
	for up := q; up != nil; up = up.parent {
		up.meter.refuse(now)
	}
	q.Remove(w)
	return w
}

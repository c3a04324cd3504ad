package waitq

// Default times for shedding
//
// A target or an interval that the owner leaves at zero follows the time that calls
// take. No task is timed. While callers wait for a queue, each slot that comes free is
// granted, so by Little's law a call takes the slot time used over the slots granted.
//
// A caller may be waiting for a slot of its own queue or of any above it, so each of
// them proposes times, and the longest hold.
//
// The interval is a few run times, so that a burst of a few times the limit can drain.
// The target is half a run time, and less for many slots: n slots that keep up with random
// arrivals have a queue of about √n, which is a wait of one run time over √n.
//
// Slots that are never freed, such as those of event streams, make the run time look longer.
// Goodput depends on how soon the newest goes first, and not on how soon the oldest is
// refused. So the order changes after two targets, which that error lengthens much less.
//
// Before the first grant, slow calls look just like calls that hang. The least times
// hold at first, and each refusal then raises the run time to as long as the queue has
// been kept waiting. So a cold start with slow calls costs a few refusals, and if the
// calls do hang, both the wait and the number of waiters stay bounded.

import (
	"cmp"
	"math"
	"time"
)

const (
	// The default times are never less than these (TestSheddingSweep in internal/contract).
	minTarget   = 5 * time.Millisecond
	minInterval = 100 * time.Millisecond

	// intervalRuns is the default interval, in run times.
	intervalRuns = 4

	// maxGuess is the longest run time that is assumed before any grant.
	maxGuess = 4 * time.Second

	// The run time is averaged over twice as many grants as there are slots, and over at
	// least minWindow.
	minWindow = 32
)

// shedTimes are the times by which a queue is judged.
type shedTimes struct {
	target   time.Duration // a wait that is shorter is prompt
	standing time.Duration // after so long with no prompt wait, the newest goes first
	interval time.Duration // after so long with no prompt wait, callers are refused
}

// A runMeter estimates how long the calls of a queue and its descendants hold a slot.
type runMeter struct {
	at   time.Duration // when observe was last called
	held int64         // the slots in use since then, or 0 if nobody could have used one more

	// These cover the time since the last grant during which held was not 0.
	gap     time.Duration
	gapUsed float64 // slot time, in nanoseconds

	used, granted float64       // slot time and slots granted, in which old grants count for less
	watched       time.Duration // the sum of all gaps that have been counted
	slots         float64       // how many were in use, on average, over the latest gap
	run           time.Duration // the estimate, which is only a guess while granted is 0
}

// observe notes how many slots are in use from now on, or 0 if nobody wants another.
func (m *runMeter) observe(now time.Duration, held int64) {
	if m.held > 0 {
		m.gap += now - m.at
		m.gapUsed += float64(now-m.at) * float64(m.held)
		if m.gap > 0 {
			m.slots = m.gapUsed / float64(m.gap)
		}
	}
	m.at, m.held = now, held
}

// grant notes that a waiter has been given n slots.
func (m *runMeter) grant(now time.Duration, n int64) {
	m.observe(now, m.held)
	// A gap of many run times is an outage, and says little about the calls after it.
	gap := min(m.gap, max(intervalRuns*m.run, minInterval))
	keep := max(1-float64(n)/max(2*m.slots, minWindow), 0)
	m.used = m.used*keep + float64(gap)*m.slots
	m.granted = m.granted*keep + float64(n)
	m.watched += gap
	m.gap, m.gapUsed = 0, 0

	// When calls start together, the first to end is charged for the time of them all.
	m.run = time.Duration(min(m.used/m.granted, float64(m.watched)))
}

// refuse notes that a waiter has been shed.
func (m *runMeter) refuse(now time.Duration) {
	if m.observe(now, m.held); m.granted == 0 {
		m.run = min(m.gap, maxGuess)
	}
}

// propose returns the times that suit these calls, for a queue of so many callers.
func (m *runMeter) propose(callers int64) (target, interval time.Duration) {
	if m.granted == 0 && float64(callers) > intervalRuns*m.slots {
		return 0, 0 // However long calls take, so many could not be served in an interval.
	}
	return time.Duration(float64(m.run) / max(math.Sqrt(m.slots)/2, 2)), intervalRuns * m.run
}

// measure tells q's meter whether callers are waiting for slots of q. Those who wait only
// for the limit of a child say nothing about the calls of q.
func (q *Queue[V]) measure(now time.Duration) {
	if !q.plain() && q.Waiting() > 0 && (q.hasOwn() || q.fair.ready > 0) {
		q.meter.observe(now, q.held)
	} else {
		q.meter.observe(now, 0)
	}
}

// countGrant tells the meters of q and its ancestors that n slots have been granted.
func (q *Queue[V]) countGrant(now time.Duration, n int64) {
	for up := q; up != nil; up = up.parent {
		if up.Waiting() > 0 {
			up.meter.grant(now, n)
		}
	}
	q.retime(q.blocked)
}

// retime brings the times of q and its ancestors up to date, for a queue of so many
// callers. It returns the default times of q.
func (q *Queue[V]) retime(callers int64) (target, interval time.Duration) {
	target, interval = minTarget, minInterval
	if q.parent != nil {
		target, interval = q.parent.retime(callers)
	}
	ownTarget, ownInterval := q.meter.propose(callers)
	target, interval = max(target, ownTarget), max(interval, ownInterval)
	q.times = shedTimes{
		target:   cmp.Or(q.given.target, target),
		standing: cmp.Or(q.given.interval, max(2*target, minInterval)),
		interval: cmp.Or(q.given.interval, interval),
	}
	return target, interval
}

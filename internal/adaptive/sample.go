package adaptive

import (
	"math"
	"time"
)

// These constants come from TestRandomServices and TestBackends.
const (
	// A sample takes minCalls answers, and more until the standard error of its cost is
	// down to precision, or it has maxCalls. While the limit climbs, roughPrecision will do.
	minCalls       = 16
	maxCalls       = 128
	precision      = 0.12
	roughPrecision = 0.19

	// It takes only fewCalls if their meaning is beyond doubt, as when they cost
	// farCheaper times less than those before.
	fewCalls   = 6
	farCheaper = 4

	// It spans at least minSpan and one run time. It settles for less precision after
	// maxRuns run times, or after maxFallingRuns under a lower limit, which may cost answers.
	minSpan        = 50 * time.Millisecond
	maxRuns        = 10
	maxFallingRuns = 3

	// Quick calls end first. So a sample waits until those that have ended account for
	// minAccounted of its slot time, and under fullyAccounted its cost is in doubt.
	minAccounted   = 0.6
	fullyAccounted = 0.7
)

// A measurement is what a sample found.
type measurement struct {
	tally             // of the calls that ended in it
	cohort    cohort  // the calls that started in it
	weight    float64 // the mean slots of a call
	held      float64 // the slots of the active calls, averaged over time
	accounted float64 // the slot time of the calls that ended, over that which was held
	rate      float64 // the slots of the calls that were answered in a nanosecond
	capacity  float64 // the highest level at which the backend accepted calls
	full      bool    // the backend refused calls because it was at that level
	waited    bool    // some caller found no room
}

// goodput returns what rate tends to, by Little's law. It is less noisy, unless the
// backend's queue is growing.
func (m measurement) goodput() float64 { return m.held / m.cost() }

// atMost returns m's tally with the run times stretched to cover the slow calls that
// had yet to end.
func (m measurement) atMost() tally {
	t, f := m.tally, max(1, fullyAccounted/m.accounted)
	t.answerTime, t.answerSquares, t.timeoutTime = f*t.answerTime, f*f*t.answerSquares, f*t.timeoutTime
	return t
}

// A sample is the calls that end in one span of time, under one limit. After the limit
// has moved it first settles, which is to wait until the active calls have been replaced.
type sample struct {
	opened      time.Duration
	waitsBefore int64 // the controller's count of waits at that time
	settling    bool
	replaced    float64 // while settling, the load of the calls that have both started and ended

	tally
	cohort                cohort
	slots                 float64 // of the calls in the tally
	refusals, refusalTime float64
	attempts              []attempt

	endedTime float64       // the slot time of the calls that ended
	heldTime  float64       // the slot time of the active calls, from opened to heldAt
	heldAt    time.Duration // when the active calls last changed
}

func (s *sample) open(now time.Duration, waits int64) {
	*s = sample{opened: now, waitsBefore: waits, heldAt: now, attempts: s.attempts[:0]}
	s.cohort.from, s.cohort.until = now, math.MaxInt64
}

// restart discards the sample, because the limit has moved.
func (s *sample) restart(now time.Duration) {
	s.open(now, 0)
	s.settling = true
}

// settle reports whether, with r, as many slots have been replaced as are held.
func (s *sample) settle(r result, held float64, search *search) bool {
	switch {
	case r.start < s.opened:
		return false
	case r.outcome == answered, r.outcome == timedOut && search.phase == steady:
		s.replaced += r.load
	case r.outcome == timedOut && !search.awaitsAnswer():
		s.replaced += r.load + held/fewCalls // A trial that goes badly must not last.
	default:
		return r.outcome == refused && search.testsCapacity()
	}
	return s.replaced >= held
}

// elapse notes that so many slots have been held since it was last called.
func (s *sample) elapse(now time.Duration, held int64) {
	now = max(now, s.heldAt) // Callers read the clock before they take the lock.
	s.heldTime += float64(held) * float64(now-s.heldAt)
	s.heldAt = now
}

func (s *sample) add(r result) {
	took := float64(r.end - r.start)
	s.endedTime += took * r.load
	s.tally.add(r)
	s.cohort.add(r)
	switch r.outcome {
	case answered:
		s.slots += r.slots
		s.attempt(r.level, false)
	case timedOut:
		s.slots += r.slots
	case refused:
		s.refusals++
		s.refusalTime += took
		s.attempt(r.level, true)
	}
}

func (s *sample) attempt(level int64, refused bool) {
	if len(s.attempts) < maxAttempts {
		s.attempts = append(s.attempts, attempt{level, refused})
	}
}

// complete reports whether the sample has what the search needs.
func (s *sample) complete(now time.Duration, search *search) bool {
	span, isFalling := now-s.opened, search.phase == falling
	runs := float64(span) * s.answerTime / s.answerSquares // A call counts by its length.
	switch manyRefused := s.refusals > minRefusals; {
	case span < minSpan || s.calls() < fewCalls:
		return false
	case s.collapsed(), manyRefused && search.testsCapacity():
		return true
	case !isFalling && s.timeouts >= fewCalls && search.worse(s.tally) && (runs >= 1 || search.tolerated == noTimeouts):
		return true
	case runs < 1:
		return false
	case manyRefused && search.limit == unlimited:
		return true
	case s.calls() >= minCalls && (runs > maxRuns || isFalling && runs > maxFallingRuns):
		return true
	case s.endedTime < minAccounted*s.heldTime:
		return false
	case isFalling && s.timeouts == 0 && search.last.timeouts > 0 && search.origin.cohort.cost() > farCheaper*s.cost():
		return true
	}
	wanted := precision
	if search.climbing() {
		wanted = roughPrecision
	}
	return s.answers >= maxCalls || s.answers >= minCalls && s.stderr(search.variance) <= wanted
}

func (s *sample) measure(now time.Duration, waits int64) measurement {
	span, weight := float64(now-s.opened), s.slots/s.calls()
	m := measurement{
		tally:     s.tally,
		cohort:    s.cohort,
		weight:    weight,
		held:      s.heldTime / span,
		accounted: s.endedTime / s.heldTime,
		rate:      s.answers * weight / span,
		waited:    waits > s.waitsBefore,
	}
	m.cohort.until = now
	m.capacity, m.full = capacity(s.attempts, s.refusals, s.answers)
	return m
}

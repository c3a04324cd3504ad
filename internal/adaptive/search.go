package adaptive

import "math"

// unlimited is the limit while there is no evidence for any below the ceiling.
const unlimited = math.MaxFloat64

// These constants come from TestRandomServices and TestBackends.
const (
	// A trial moves the limit by a factor of stepErrors standard errors, within these bounds.
	minStep, maxStep = 1.25, 2
	stepErrors       = 4

	// Costs and capacities are alike if they are within a factor of tolerance. Costs are
	// also alike if they are within sureErrors standard errors.
	tolerance  = 1.1
	sureErrors = 2

	// The limit stays above the knee by minHeadroom, and by headroomPerCV times the run
	// times' coefficient of variation. After an outage it returns to recoveryHeadroom
	// times the slots that were in use before.
	minHeadroom      = 0.08
	headroomPerCV    = 0.45
	recoveryHeadroom = 1.3

	// The rate of answers that an outage interrupts is the best of about the last ten samples.
	wellDecay = 0.93

	// A limit is saturated if this share of it is in use, on average.
	saturation = 0.92

	// Rises that fail are minRest samples apart at first, and at most maxRest. Falls cost
	// answers, and so are fallRests times as rare unless something has got worse.
	minRest, maxRest = 2, 12
	fallRests        = 16
)

// A phase says whether the limit is on trial, and which way it has moved.
type phase int

const (
	steady phase = iota
	falling
	rising
)

// A schedule says when a trial is next due. The zero value is due now.
type schedule struct{ left, rest int }

func (s *schedule) due() bool { return s.left <= 0 }

// putOff doubles the rest between trials, and waits for n such rests.
func (s *schedule) putOff(n int) {
	s.rest = min(max(2*s.rest, minRest), maxRest)
	s.left = n * s.rest
}

// A search chooses the limit on active calls from one measurement after another.
type search struct {
	floor, limit float64
	room         float64 // what the long-lived calls leave under the ceiling; the controller sets it
	fall, rise   schedule

	phase  phase
	from   float64     // the limit before the trial
	origin measurement // the sample before a fall; the controller goes on adding to its cohort
	best   float64     // the greatest goodput during the fall

	last      measurement
	well      measurement // the best recent sample with few timeouts; its rate decays
	tolerated tally       // timeouts that a lower limit does not prevent
	unqueued  float64     // the cost with no queue in the backend, or 0 before the first fall
	queued    bool        // the last trial found a queue in the backend
	cutShort  bool        // the last fall stopped the timeouts, but may not have reached the knee
	capacity  float64     // the level above which the backend was seen to refuse, or 0
	variance  float64     // of recent run times, which a queue makes alike in any one sample
}

var noTimeouts = tally{answers: maxCalls}

func newSearch(floor float64) search {
	return search{floor: floor, limit: unlimited, tolerated: noTimeouts}
}

// awaitsAnswer reports whether the limit is at its floor because nothing is answered. It
// stays there until something is, since the backend may be working off a backlog.
func (s *search) awaitsAnswer() bool {
	return s.phase == falling && s.limit == s.floor && s.last.answers == 0
}

// testsCapacity reports whether the limit has risen past a level at which the backend refused.
func (s *search) testsCapacity() bool { return s.phase == rising && s.capacity > 0 }

// climbing reports whether the limit is low, and no rise has failed yet.
func (s *search) climbing() bool {
	return s.rise.rest == 0 && s.limit != unlimited && s.phase != falling
}

// worse reports whether many more of t's calls timed out than is tolerated.
func (s *search) worse(t tally) bool {
	return t.failing() && t.timesOutMoreThan(s.tolerated) && t.timeoutShare() > min(0.9, 2*s.tolerated.timeoutShare())
}

// noise returns the standard error of the logarithm of the ratio of two costs.
func (s *search) noise(a, b tally) float64 {
	return math.Hypot(a.stderr(s.variance), b.stderr(s.variance))
}

// cheaper reports whether a surely cost less than b, and by more than the given factor.
func (s *search) cheaper(a, b tally, factor float64) bool {
	return b.cost()/a.cost() > max(factor, math.Exp(sureErrors*s.noise(a, b)))
}

// step returns the least factor whose effect would show beside m's noise.
func (s *search) step(m measurement) float64 {
	return min(max(minStep, math.Exp(stepErrors*s.noise(m.tally, m.tally))), maxStep)
}

func headroom(m measurement) float64 {
	return 1 + minHeadroom + headroomPerCV*min(1, math.Sqrt(m.variance()))
}

func (s *search) moveTo(p phase, limit float64) {
	s.phase, s.limit = p, max(s.floor, math.Round(limit))
	if s.limit >= s.room && p != falling {
		s.limit = unlimited
	}
}

// observe takes the search on by one sample.
func (s *search) observe(m measurement) {
	if m.answers >= fewCalls {
		s.variance = max(m.variance(), s.variance+(m.variance()-s.variance)/16)
	}
	if s.phase != falling && !m.failing() {
		if s.well.rate *= wellDecay; m.rate > s.well.rate {
			s.well = m
		}
	}
	switch {
	case s.phase == falling:
		s.judgeFall(m)
	case s.phase == rising:
		s.judgeRise(m)
	case !s.followRefusals(m):
		s.beginTrial(m)
	}
	s.last = m
}

// followRefusals lowers the limit to the backend's capacity once two samples agree on it.
func (s *search) followRefusals(m measurement) (moved bool) {
	agree := m.full && m.capacity <= tolerance*s.capacity && s.capacity <= tolerance*m.capacity
	if m.full {
		s.capacity = m.capacity
	} else if m.capacity > s.capacity {
		s.capacity = 0
	}
	if !agree || m.capacity >= min(s.limit, s.room) {
		return false
	}
	s.moveTo(steady, m.capacity)
	s.queued, s.rise = false, schedule{}
	return true
}

// beginTrial tries another limit if m gives cause to, or if a trial is due.
func (s *search) beginTrial(m measurement) {
	s.fall.left--
	s.rise.left--
	doubt := max(tolerance, math.Exp(sureErrors*s.noise(m.tally, m.tally)))
	if cost := m.atMost().cost(); cost*doubt < s.unqueued {
		s.unqueued, s.rise = cost, schedule{}
	}
	if s.tolerated.timesOutMoreThan(m.tally) && m.calls() >= minCalls {
		s.tolerated = m.tally
	}
	limit := min(s.limit, s.room)
	saturated := m.held > saturation*limit && (m.waited || m.held+m.weight > limit)
	mayQueue := s.queued || s.limit >= s.room
	slowdown := m.cost() / (s.unqueued * headroom(m) * doubt)
	switch {
	case s.worse(m.tally) || m.failing() && s.fall.due():
		s.from, s.origin, s.best = s.limit, m, m.rate
		s.moveTo(falling, min(m.held, s.limit)*max(1-m.wasted(), 0.5)/maxStep)
		if m.answers == 0 {
			s.limit = s.floor
		}
	case saturated && (slowdown > maxStep || mayQueue && (slowdown > 1 || s.fall.due())):
		s.from, s.origin, s.best = s.limit, m, m.goodput()
		s.moveTo(falling, min(m.held/s.step(m), m.held-m.weight))
	case m.waited && s.limit < s.room && s.rise.due():
		s.tryHigher(m, s.step(m))
	}
}

func (s *search) tryHigher(m measurement, step float64) {
	s.from = s.limit
	n := max(s.limit, m.weight) // A call that is heavier than the limit runs alone.
	s.moveTo(rising, max(n*step, n+m.weight))
}

// judgeFall undoes a fall that did not help. One that did goes on until it costs goodput,
// which shows where the knee is.
func (s *search) judgeFall(m measurement) {
	if m.answers == 0 || m.collapsed() && s.limit > s.floor {
		s.limit = s.floor // A queue that times everyone out may do so at half the limit too.
		return
	}
	// The calls that ended before the fall had not met the whole of a growing queue.
	low, high := m.atMost(), s.origin.tally
	if s.origin.failing() && s.origin.cohort.calls() >= fewCalls {
		high = s.origin.cohort.tally
	}
	if !s.cheaper(low, high, math.Sqrt(tolerance)) && !high.timesOutMoreThan(m.tally) {
		s.endFall(s.from, high, min(high.cost(), maxStep*low.cost()))
		return
	}

	// An outage that ends during the trial also looks like help, so the goodput from
	// before the timeouts began is taken to be possible still.
	s.best = max(s.best, m.goodput())
	knee, before := s.best*low.cost(), 0.0
	if s.origin.failing() && s.well.answers > 0 {
		before = s.well.rate * min(low.cost(), s.well.cost())
	}
	lost := max(knee, before) > m.held*max(tolerance, math.Exp(s.noise(m.tally, m.tally)))
	if !lost && m.held > saturation*s.limit && s.limit > max(s.floor, m.weight) {
		s.moveTo(falling, min(m.held, s.limit)/maxStep)
		return
	}
	s.endFall(min(s.from, max(s.limit, knee*headroom(m), before*recoveryHeadroom)), m.tally, low.cost())
	s.cutShort = before > knee || s.origin.failing() && s.last.tally == s.origin.tally
	if s.queued = !s.origin.failing(); !s.queued {
		s.rise = schedule{}
		s.well.rate /= maxStep // If the timeouts return, the backend has shrunk.
	}
}

func (s *search) endFall(limit float64, tolerated tally, unqueued float64) {
	s.moveTo(steady, limit)
	s.tolerated, s.unqueued, s.cutShort = tolerated, unqueued, false
	if tolerated.timeouts == 0 {
		s.tolerated = noTimeouts
	}
	s.fall.putOff(fallRests)
	s.rise.left = 0
}

// judgeRise goes on rising unless the lower limit was surely better.
func (s *search) judgeRise(m measurement) {
	low := s.last

	// If the lower limit was at times idle, a short queue in the backend evens out bursts.
	harmless := low.held <= saturation*s.from && m.cost() <= maxStep*s.unqueued
	slower := !harmless && s.cheaper(low.atMost(), m.tally, math.Cbrt(max(tolerance, m.held/low.held)))
	switch {
	case m.full && m.capacity < s.limit:
		s.moveTo(steady, max(s.from, m.capacity))
		s.queued, s.capacity = false, m.capacity
		if m.capacity > tolerance*s.from {
			s.rise = schedule{}
		} else {
			s.rise.putOff(1)
		}
	case slower || m.answers == 0 || m.timesOutMoreThan(low.tally):
		limit := s.from
		if gain := m.goodput() / low.goodput(); math.Log(gain) > max(minHeadroom/4, s.noise(low.tally, m.tally)) {
			knee := limit * gain
			if s.unqueued > 0 {
				knee = min(knee, m.goodput()*s.unqueued)
			}
			limit = max(limit, min(s.limit, knee*headroom(low)))
		}
		s.moveTo(steady, limit)
		if s.queued = true; s.cutShort {
			s.fall.left = 0
		}
		s.rise.putOff(1)
	default:
		s.phase, s.queued, s.rise = steady, false, schedule{}
		if m.capacity > tolerance*s.capacity {
			s.capacity = 0
		}
		if m.waited && s.limit < s.room {
			s.tryHigher(m, maxStep)
		}
	}
}

// stalled raises a limit under which no call ends.
func (s *search) stalled() {
	s.moveTo(steady, s.limit*maxStep)
	s.rise = schedule{}
}

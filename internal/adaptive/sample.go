package adaptive

import (
	"math"
	"time"
)

// These constants come from TestBackends, with -seeds.
const (
	// A sample takes at least minCalls, over at least minSpan and one run time. It
	// takes more, for up to maxSpan, until its mean is precise enough.
	minCalls = 8
	minSpan  = 20 * time.Millisecond
	maxSpan  = 700 * time.Millisecond

	// A sample waits for its last calls for stragglerWait mean run times.
	stragglerWait = 3

	// A sample is overloaded once a quarter of its calls, and minExpired, have expired.
	minExpired = 4

	// Run times that come in steps, as when a backend answers in rounds, may all agree by
	// chance. So n calls are taken to have a relative variance of unseenVariance/n at least.
	// TestLimitFallsWhateverTheOrderOfCalls is behind this one.
	unseenVariance = 0.1

	// maxQueueVariance bounds the relative variance that a queue is taken to hide.
	maxQueueVariance = 0.7
)

// runTimes holds the moments of some run times, in nanoseconds.
type runTimes struct{ n, sum, squares float64 }

// add counts n calls that took d.
func (r *runTimes) add(d time.Duration, n float64) {
	x := float64(max(d, 1))
	*r = runTimes{r.n + n, r.sum + n*x, r.squares + n*x*x}
}

// merge counts each of o's calls with the given weight.
func (r *runTimes) merge(o runTimes, weight float64) {
	*r = runTimes{r.n + weight*o.n, r.sum + weight*o.sum, r.squares + weight*o.squares}
}

func (r runTimes) mean() float64 { return r.sum / r.n }

// variance returns the variance over the square of the mean.
func (r runTimes) variance() float64 { return max(0, r.squares*r.n/(r.sum*r.sum)-1) }

// A measurement is what a sample found.
type measurement struct {
	runTimes
	limit   int64
	weight  float64 // the mean slots of a call
	held    float64 // the slots in use, averaged over time
	expired float64 // the share of calls that ended with their contexts done
	waits   float64 // callers who found no room, for each timed call
}

// stderr returns the relative standard error of the mean run time. Calls in a
// backend's queue wait for the same work, so their run times are alike, and may
// understate the variance by as many times as there are calls.
func (m measurement) stderr() float64 {
	v := max(m.variance(), unseenVariance/m.n)
	return math.Sqrt(max(v, min(v*float64(m.limit)/m.weight, maxQueueVariance)) / max(1, m.n-1))
}

// used returns the concurrency that the limit stands for. A slot is idle between
// calls, which matters when there are few. Room for more than one call is the
// chance of the load, and would only add noise.
func (m measurement) used() float64 { return max(m.held, float64(m.limit)-m.weight, m.weight/2) }

// throughput returns the calls that end in time in a nanosecond, by Little's law.
func (m measurement) throughput() float64 { return m.used() / m.mean() * (1 - m.expired) }

// A sample is the timed calls that start in one span of time, under one limit.
// The calls that end in a span would not do, since short ones end first.
type sample struct {
	id        uint64
	limit     int64
	notBefore time.Duration
	opened    time.Duration // when its first call started
	last      time.Duration // when its last call started
	closed    bool          // it takes no more calls

	started, running, expired int
	runningSince              time.Duration // the sum of the running calls' starts, from opened
	ended                     runTimes
	slots                     float64 // that its calls took, in all
	waitsBefore               int64   // the controller's count of waits when it opened

	held, peak int64         // the slots last seen in use, and the most
	heldAt     time.Duration // when held was seen
	slotTime   float64       // the integral of held from opened to heldAt
}

// admit reports whether a call of n slots that starts now joins the sample.
func (s *sample) admit(n int, now time.Duration, waits int64) bool {
	if s.closed || now < s.notBefore {
		return false
	}
	if s.started == 0 {
		s.opened, s.heldAt, s.waitsBefore = now, now, waits
	}
	s.started++
	s.slots += float64(n)
	s.running++
	s.runningSince += now - s.opened
	s.last = max(s.last, now)
	return true
}

// see notes how many slots are in use.
func (s *sample) see(now time.Duration, held int64) {
	if s.started == 0 {
		return
	}
	now = max(now, s.heldAt) // Callers read the clock before they take the lock.
	s.slotTime += float64(s.held) * float64(now-s.heldAt)
	s.held, s.heldAt, s.peak = held, now, max(s.peak, held)
}

// end notes the end of one of the sample's calls.
func (s *sample) end(start, now time.Duration, expired bool) {
	s.running--
	s.runningSince -= start - s.opened
	s.ended.add(now-start, 1)
	if expired {
		s.expired++
	}
}

// overloaded reports whether too many calls were cut short for run times to mean anything.
func (s *sample) overloaded() bool { return s.expired >= minExpired && 4*s.expired >= s.started }

// closeIfEnough stops the sample from taking calls once it has what the search needs.
func (s *sample) closeIfEnough(now time.Duration, search *search) {
	span := now - s.opened
	if s.closed || s.started < minCalls || span < minSpan || s.ended.n == 0 || float64(span) < s.ended.mean() {
		return
	}
	m := s.measure(s.ended, s.waitsBefore)
	expected := m.stderr() * math.Sqrt(m.n/float64(s.started)) // Once all have ended.
	s.closed = span >= maxSpan || m.n >= minCalls/2 && expected <= search.precision(m)
}

// reopenIfVague lets a complete sample take more calls if m, its result, is less precise
// than it promised to be when it closed. Only its shortest calls had ended then.
func (s *sample) reopenIfVague(now time.Duration, m measurement, search *search) bool {
	s.closed = now-s.opened >= maxSpan || m.stderr() <= search.precision(m)
	return !s.closed
}

// complete reports whether the sample is closed and has waited long enough for its calls.
func (s *sample) complete(now time.Duration) bool {
	return s.closed && (s.running == 0 || float64(now-s.last) > stragglerWait*s.ended.mean())
}

// result measures a complete sample. Calls that still run count as if they ended
// now, within a bound, so that one that hangs does not outweigh the rest.
func (s *sample) result(now time.Duration, waits int64) measurement {
	all := s.ended
	if s.running > 0 {
		age := now - s.opened - s.runningSince/time.Duration(s.running)
		all.add(min(age, time.Duration(2*stragglerWait*all.mean())), float64(s.running))
	}
	return s.measure(all, waits)
}

func (s *sample) measure(r runTimes, waits int64) measurement {
	return measurement{
		runTimes: r,
		limit:    s.limit,
		weight:   s.slots / float64(s.started),
		held:     s.slotTime / float64(max(1, s.heldAt-s.opened)),
		expired:  float64(s.expired) / float64(s.started),
		waits:    float64(waits-s.waitsBefore) / float64(s.started),
	}
}

package adaptive

import (
	"math"
	"time"
)

// These constants come from TestBackends, with -seeds. Steps, gains and errors are
// natural logarithms of ratios, so 0.1 is about a tenth.
const (
	// initialLimit holds a burst, yet a small backend soon works off that many calls.
	initialLimit = 64

	// A step is at least stepErrors standard errors, up to noisyStep, to stand out from noise.
	minStep    = 0.12
	maxStep    = math.Ln2
	noisyStep  = 0.4
	stepErrors = 6

	// A sample aims for a standard error of stepPrecision steps. A probe may stop
	// sooner, when its outcome is clear by decisiveErrors.
	stepPrecision  = 0.1
	decisiveErrors = 3

	// The higher of two limits must gain minGain, and gainPerStep of the step between
	// them. Noise counts against it too, since a limit that is too low shows itself
	// clearly, while a queue hides its own noise. That counts for at most maxNoise times
	// the step squared, because small steps are taken near the knee.
	minGain     = 0.02
	gainPerStep = 0.05
	upErrors    = 1.25
	downErrors  = 1.5
	maxNoise    = 0.8

	// A lower limit is tried only if there are saturatedWaits for each call. With
	// fewer, the queue in the backend comes and goes by chance.
	saturatedWaits = 0.25

	// Once both directions have failed, restSamples pass between probes.
	restSamples = 3

	// The backend has changed if the run time at the base moves by minChange and
	// changeErrors. While it stays within changeErrors, earlier samples are merged in
	// with a weight of history.
	minChange    = 0.3
	changeErrors = 3
	history      = 0.75
)

// A search moves a limit in answer to measurements. The knee is the concurrency at
// which the backend's queue begins.
type search struct {
	floor, ceiling int64

	limit    int64       // differs from base during a probe
	base     int64       // the best limit known
	atBase   measurement // zero until the base has been measured
	step     float64     // of the next probe, or this one
	up       bool        // its direction
	failures int         // probes that have failed in a row
	rest     int         // samples to take before the next probe

	// doubted is a lower limit that has just lost to the sample before it. The backend may
	// have changed between the two, so it is judged again by the next sample at the base.
	doubted measurement

	// tooLow is a probe that clearly lost throughput, so its calls met no queue. It is
	// believed for tooLowFor more samples.
	tooLow    measurement
	tooLowFor int

	runTime time.Duration // the last sample's mean
	weight  float64       // the same for the slots of a call
}

func newSearch(floor, ceiling int64) search {
	s := search{floor: floor, ceiling: ceiling, step: maxStep, up: true}
	s.moveTo(initialLimit)
	return s
}

func (s *search) clamp(n int64) int64 { return min(max(n, s.floor), s.ceiling) }

func (s *search) probing() bool { return s.limit != s.base }

// moveTo makes n the base, of which nothing is known yet.
func (s *search) moveTo(n int64) {
	s.base = s.clamp(n)
	s.limit, s.atBase, s.doubted, s.failures, s.rest = s.base, measurement{}, measurement{}, 0, 0
}

// setCeiling reports whether the new ceiling has interrupted the search.
func (s *search) setCeiling(n int64) bool {
	s.ceiling = n
	if s.clamp(s.limit) == s.limit && s.clamp(s.base) == s.base {
		return false
	}
	s.moveTo(s.base)
	return true
}

// backOff answers an overloaded sample, in which at most peak slots were in use,
// and the calls that ended took runTime.
func (s *search) backOff(peak int64, runTime time.Duration) {
	s.runTime = max(s.runTime, runTime)
	if s.limit > s.base {
		s.reject()
		return
	}
	s.moveTo(min(s.limit, peak) / 2)
	s.step, s.up, s.tooLowFor = maxStep, false, 0
}

// precision returns the standard error at which a sample that has found m so far may close.
func (s *search) precision(m measurement) float64 {
	precision := stepPrecision * max(s.step, math.Log1p(m.weight/max(m.weight, float64(s.base))))
	if s.probing() {
		return max(precision, math.Abs(s.advantage(m))/decisiveErrors)
	}
	return precision
}

// observe answers a complete sample.
func (s *search) observe(m measurement) {
	s.runTime, s.weight = time.Duration(m.mean()), m.weight
	s.tooLowFor = max(0, s.tooLowFor-1)
	switch {
	case !s.probing():
		s.observeBase(m)
		if s.doubted.n > 0 {
			s.judgeAgain()
		}
	case s.advantage(m) > 0:
		s.accept(m)
	case m.limit < s.base:
		s.limit, s.doubted = s.base, m
		return
	default:
		s.reject()
		return
	}
	if s.rest > 0 {
		s.rest--
	} else if m.waits > 0 && s.atBase.n > 0 {
		s.probe(m)
	}
}

func (s *search) observeBase(m measurement) {
	old := s.atBase
	s.atBase = m
	if old.n == 0 {
		return
	}
	rise := math.Log(m.mean() / old.mean())
	noise := changeErrors * math.Hypot(m.stderr(), old.stderr())
	switch {
	case math.Abs(rise) < noise:
		s.atBase.merge(old.runTimes, history)
	case math.Abs(rise) > noise+minChange:
		// The sample may straddle the change, so it is forgotten, and the probe waits for another.
		s.moveTo(s.base)
		s.step, s.up, s.tooLowFor = min(math.Abs(rise), maxStep), rise < 0, 0
	}
}

// probe chooses the next limit to try, having just measured m at the base. It
// differs by one call at least. A call that is heavier than the limit runs alone,
// so any such limit stands for one call.
func (s *search) probe(m measurement) {
	from := max(float64(s.base), m.weight)
	s.step = max(s.step, min(stepErrors*m.stderr(), noisyStep))
	lowest := max(float64(s.floor), m.weight, s.lowestProbe(from))
	lower := round(max(lowest, min(from-m.weight, from/math.Exp(s.step))))
	higher := s.clamp(round(max(from+m.weight, from*math.Exp(s.step))))

	s.up = s.up && higher > s.base || lower >= s.base || m.waits < saturatedWaits
	if s.up {
		s.limit = higher
	} else {
		s.limit = lower
	}
}

// advantage is positive if the probe that measured m found a better limit than the base.
func (s *search) advantage(m measurement) float64 {
	low, high, errors, sign := s.atBase, m, upErrors, 1.0
	if m.limit < s.base {
		low, high, errors, sign = m, s.atBase, downErrors, -1
	}
	step := math.Log(high.used() / low.used())
	noise := min(errors*math.Hypot(low.stderr(), high.stderr()), maxNoise*step*math.Abs(step))
	return sign * (math.Log(high.throughput()/low.throughput()) - minGain - gainPerStep*step - noise)
}

// accept makes the limit at which m was measured the base.
func (s *search) accept(m measurement) {
	s.up = m.limit > s.base
	s.moveTo(m.limit)
	s.atBase, s.step = m, min(2*s.step, maxStep)
}

// reject ends a probe that failed.
func (s *search) reject() {
	s.limit, s.up, s.step = s.base, !s.up, max(s.step/2, minStep)
	s.failures++
	if s.failures > 2 || s.failures == 2 && s.step == minStep {
		s.rest = restSamples
	}
}

// judgeAgain settles the doubted probe, now that the base has been measured after it.
func (s *search) judgeAgain() {
	lower := s.doubted
	s.doubted = measurement{}
	if s.advantage(lower) > 0 {
		s.accept(lower)
		return
	}
	s.reject()
	if s.tooLowFor == 0 {
		s.noteTooLow(lower)
	}
}

func round(x float64) int64 { return int64(math.Round(x)) }

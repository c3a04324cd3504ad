package adaptive

import "math"

// These constants come from TestBackends, with -seeds.
const (
	// A lower limit was too low if it lost throughput by tooLowErrors. That is believed for
	// samplesPerLoss samples times the loss, so that a costly probe is seldom repeated.
	tooLowErrors   = 2.5
	samplesPerLoss = 64

	// The limit stays above the knee by minHeadroom, and by headroomPerCV times the
	// run times' coefficient of variation.
	minHeadroom   = 0.08
	headroomPerCV = 0.45
)

// noteTooLow remembers a rejected lower limit if it surely lost throughput, and half as
// much as it lost concurrency. A smaller loss could be noise, and says nothing of where
// the knee is. It then raises a base that is too near the knee.
func (s *search) noteTooLow(lower measurement) {
	loss := math.Log(s.atBase.throughput() / lower.throughput())
	noise := tooLowErrors * math.Hypot(lower.stderr(), s.atBase.stderr())
	if loss < max(minGain+noise, math.Log(s.atBase.used()/lower.used())/2) {
		return
	}
	// A probe whose calls all expired has an infinite loss.
	s.tooLow, s.tooLowFor = lower, int(samplesPerLoss*min(loss, maxStep))
	if n := round(s.enough()); n > s.base {
		s.moveTo(n)
	}
}

// enough returns the least limit that leaves headroom above the knee. The knee is the
// run time without a queue, taken a standard error low, times the base's throughput.
// The limit must also cover the slots that are idle between calls, twice over, since
// their number varies.
func (s *search) enough() float64 {
	base, cv := s.atBase, math.Sqrt(s.tooLow.variance())
	unqueued := s.tooLow.mean() / math.Exp(cv/math.Sqrt(s.tooLow.n))
	knee := base.used() * min(1, unqueued/base.mean())
	idle := max(0, float64(base.limit)-base.used())
	return knee*(1+minHeadroom+headroomPerCV*min(1, cv)) + 2*idle
}

// lowestProbe returns how far down from the given limit a probe may go. It may not go
// down at all if the knee is so near that the step would be lost in noise.
func (s *search) lowestProbe(from float64) float64 {
	if s.tooLowFor == 0 {
		return 0
	}
	enough := s.enough()
	if math.Log(from/math.Round(enough)) < minStep {
		return from
	}
	return enough
}

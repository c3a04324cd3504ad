package adaptive

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// saturated returns what a large sample finds at a limit that is always reached, if
// the backend has the given slots and run times have the coefficient of variation cv.
func saturated(limit int64, slots, service, cv float64) measurement {
	const n = 1e6
	mean := service * max(1, float64(limit)/slots)
	return measurement{
		runTimes: runTimes{n, n * mean, n * mean * mean * (1 + cv*cv)},
		limit:    limit, weight: 1, held: float64(limit), waits: 1,
	}
}

// limits returns the limits of the next n samples.
func limits(s *search, n int, slots, service, cv float64) (all []int64) {
	for range n {
		s.observe(saturated(s.limit, slots, service, cv))
		all = append(all, s.limit)
	}
	return all
}

func TestUnevenWorkGetsHeadroom(t *testing.T) {
	base := func(cv float64) int64 {
		s := newSearch(1, 512)
		limits(&s, 24, 32, 1e7, cv)
		return s.base
	}
	assert.Less(t, base(0), int64(40))
	assert.GreaterOrEqual(t, base(1), int64(48))
}

func TestLimitThatWasTooLowIsLeftAlone(t *testing.T) {
	s := newSearch(1, 4)
	assert.Equal(t, []int64{2, 1, 2}, limits(&s, 3, 2, 1e7, 0))
	assert.NotContains(t, limits(&s, samplesPerLoss/2, 2, 1e7, 0), int64(1))
	assert.Contains(t, limits(&s, samplesPerLoss, 2, 1e7, 0), int64(1), "but not for ever")
}

// The base's sample was taken while the backend's queue still grew, so it flatters the base.
func TestLowerLimitIsJudgedByTheSamplesOnBothSides(t *testing.T) {
	s := newSearch(1, 16)
	s.observe(saturated(16, 1.3, 1e7, 0))
	assert.Equal(t, []int64{16, 4, 2, 1}, limits(&s, 4, 1, 1e7, 0))
}

func TestLossWithinNoiseDoesNotRaiseTheLimit(t *testing.T) {
	noisy := func(limit int64, mean float64) measurement {
		const n = 50
		return measurement{runTimes: runTimes{n, n * mean, 2 * n * mean * mean}, limit: limit, weight: 1, held: float64(limit), waits: 1}
	}
	s := newSearch(1, 512)
	s.up, s.step = false, noisyStep
	s.observe(noisy(64, 1e7))
	s.observe(noisy(s.limit, 0.9e7))
	s.observe(noisy(64, 1e7))
	assert.EqualValues(t, 64, s.base)
}

// Slots that return just before a probe down must not be found one at a time.
func TestRegainedSlotsAreFoundQuickly(t *testing.T) {
	for settled := 20; settled < 100; settled++ {
		s := newSearch(1, 512)
		limits(&s, settled, 6, 1e7, 0.1)
		limits(&s, 16, 36, 1e7, 0.1)
		assert.GreaterOrEqual(t, s.base, int64(33), "after %d samples", settled)
	}
}

func TestChangedBackendIsProbedInLargeSteps(t *testing.T) {
	s := newSearch(1, 512)
	for s.rest == 0 || s.step > minStep {
		limits(&s, 1, 60, 1e7, 0)
	}
	base := s.base
	assert.Equal(t, []int64{base, round(float64(base) / 2)}, limits(&s, 2, 10, 1e7, 0))
}

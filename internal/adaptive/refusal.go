package adaptive

import (
	"cmp"
	"slices"
)

// These constants come from TestRandomServices.
const (
	// A backend is full above a level if it refuses refusalOdds calls there for each that
	// it accepts, and that many times more if most of all calls are refused.
	refusalOdds = 4

	// It takes minRefusals to show that.
	minRefusals = 6

	// maxAttempts bounds the memory of a sample.
	maxAttempts = 4096
)

// An attempt is a call that the backend accepted or refused.
type attempt struct {
	level   int64 // see call
	refused bool
}

// capacity returns the highest level at which the backend accepts calls, and whether its
// refusals show it to be full there. A backend that is full refuses above one level and
// accepts below it, but a client who is barred is refused at any. It sorts attempts.
func capacity(attempts []attempt, refusals, answers float64) (level float64, full bool) {
	slices.SortFunc(attempts, func(a, b attempt) int { return cmp.Compare(b.level, a.level) })
	odds := refusalOdds * max(1, refusals/max(1, answers))

	// The evidence for a level is the refusals above it, less odds for each call accepted above it.
	var sum, evidence float64
	best := -1.0
	for i, a := range attempts {
		if i > 0 && a.level < attempts[i-1].level {
			evidence = sum
		}
		if a.refused {
			sum++
			continue
		}
		if sum -= odds; evidence > best {
			best, level = evidence, float64(a.level)
		}
	}
	return level, best >= max(minRefusals, min(2*odds, refusals/2))
}

package adaptive_test

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/forage/forage"
)

var (
	countAnswers = flag.Bool("count-answers", false, "an answer on a slow route counts no more than one on a quick route")
	services     = flag.Int("services", 0, "how many services TestRandomServices draws, in place of its few")
	firstService = flag.Uint64("first-service", 0, "the seed of the first; the constants were tuned on seeds below 1000")
)

func atCeiling(t *testing.T) *forage.Pool { return newPool(t, ceiling, forage.WithShedding(0, 0)) }

// byHand returns the pool that someone would make who knew all about s.
func (s service) byHand(t *testing.T) *forage.Pool {
	return newPool(t, s.Slots+s.Streams, forage.WithShedding(s.Call, 4*s.Call))
}

// TestRandomServices compares the README's pool with the same pool fixed at its ceiling,
// and with the better of that and a pool sized by hand. All of each run is scored.
func TestRandomServices(t *testing.T) {
	n := *services
	switch {
	case n > 0:
	case testing.Short():
		n = 10
	default:
		n = 30
	}
	var overCeiling, overBest []float64
	for seed := *firstService; len(overBest) < n; seed++ {
		s := drawService(seed)
		got, fixed := s.answers(t, seed, readmePool), s.answers(t, seed, atCeiling)
		best := fixed
		if s.Slots > 0 {
			best = max(best, s.answers(t, seed, s.byHand))
		}
		a, b := got/fixed, got/best
		if a < 0.9 || b < 0.8 {
			t.Logf("seed %d: %.2f of the ceiling's answers, %.2f of the best: %+v", seed, a, b, s)
		}
		overCeiling, overBest = append(overCeiling, a), append(overBest, b)
	}
	slices.Sort(overCeiling)
	slices.Sort(overBest)
	harmed, _ := slices.BinarySearch(overCeiling, 0.9)
	short, _ := slices.BinarySearch(overBest, 0.8)
	t.Logf("of %d services, %d answered under 0.9 of the ceiling's, and the worst %.2f; %d reached 0.8 of the best, and the median %.2f",
		n, harmed, overCeiling[0], n-short, overBest[n/2])
	assert.LessOrEqual(t, harmed, (n+99)/100, "services under 0.9 of the pool fixed at the ceiling")
	assert.GreaterOrEqual(t, overCeiling[0], 0.8, "the worst service, against the pool fixed at the ceiling")
	assert.LessOrEqual(t, short, (n+9)/10, "services under 0.8 of the best fixed pool")
}

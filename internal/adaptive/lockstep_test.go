package adaptive

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// lockstep returns the limit after each round of a backend that answers so many calls
// at once every 20 ms, while callers always wait. The seed orders the calls that start
// or end at one instant, as a scheduler would.
func lockstep(slots, rounds int, seed uint64) (limits []int) {
	c, r := New(1, 100), rand.New(rand.NewPCG(seed, 0))
	var queue []Call
	for round := range rounds {
		now := time.Duration(round) * 20 * ms
		n := min(slots, len(queue))
		ending := queue[:n]
		queue = queue[n:]
		r.Shuffle(n, func(i, j int) { ending[i], ending[j] = ending[j], ending[i] })
		var started []Call
		for {
			room := len(ending)+len(queue)+len(started) < c.Limit()
			if room && (len(ending) == 0 || r.IntN(2) == 0) {
				c.Waited(now)
				started = append(started, start(c, now))
			} else if len(ending) > 0 {
				end(c, ending[0], now, false)
				ending = ending[1:]
			} else {
				break
			}
		}
		r.Shuffle(len(started), func(i, j int) { started[i], started[j] = started[j], started[i] })
		queue = append(queue, started...)
		limits = append(limits, c.Limit())
	}
	return limits
}

// Run times here are whole rounds, so the few calls of a sample may all agree and yet
// be far from the mean.
func TestLimitFallsWhateverTheOrderOfCalls(t *testing.T) {
	for _, slots := range []int{5, 7, 12} {
		for seed := range max(*seeds, 1000) {
			late := lockstep(slots, 375, seed)[275:]
			median := slices.Sorted(slices.Values(late))[len(late)/2]
			assert.Truef(t, median >= slots && median <= 3*slots, "seed %d: a limit of %d for %d slots", seed, median, slots)
		}
	}
}

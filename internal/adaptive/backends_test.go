package adaptive

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/forage/forage/internal/adaptive/backends"
)

var (
	seeds     = flag.Uint64("seeds", 0, "how many settings TestBackends draws, in place of its few")
	firstSeed = flag.Uint64("first-seed", 1000, "the seed of the first; the constants were tuned on seeds below 1000")
	noContext = flag.Bool("no-context", false, "in TestBackends, calls have no context and run to their ends")
)

const (
	wantShare   = 0.93
	wantLatency = 2.0
)

// TestBackends checks the targets on each of the eight backends. A wide sweep finds
// a few settings that miss them, and -v prints each backend's worst.
func TestBackends(t *testing.T) {
	n := *seeds
	switch {
	case n > 0:
	case testing.Short():
		n = 1
	default:
		n = 4
	}
	for i, kind := range backends.All(backends.Draw(0)) {
		t.Run(kind.Name, func(t *testing.T) {
			worst, met := backends.Result{Share: 1}, 0
			for seed := *firstSeed; seed < *firstSeed+n; seed++ {
				b := backends.All(backends.Draw(seed))[i]
				s := newSim(&b)
				if *noContext {
					s.noContext, b.Deaf = true, true
				}
				r := s.run(&b, seed)
				if meetsTargets(t, r, b, seed) {
					met++
				}
				worst = backends.Result{Share: min(worst.Share, r.Share), Latency: max(worst.Latency, r.Latency)}
			}
			t.Logf("%d of %d met the targets; least share %.3f, greatest latency %.2f", met, n, worst.Share, worst.Latency)
		})
	}
}

func meetsTargets(t *testing.T, r backends.Result, b backends.Backend, seed uint64) bool {
	t.Helper()
	return assert.Truef(t, r.Share >= wantShare && r.Latency < wantLatency,
		"seed %d, %v: share %.3f, latency %.2f", seed, b, r.Share, r.Latency)
}

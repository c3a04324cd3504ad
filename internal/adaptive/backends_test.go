package adaptive_test

import (
	"flag"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/adaptive/backends"
)

var (
	seeds     = flag.Int("seeds", 1, "how many settings TestBackends draws")
	firstSeed = flag.Uint64("first-seed", 1000, "the seed of the first")
	maxRate   = flag.Float64("max-rate", 300, "TestBackends skips settings that serve more calls a second, since they take long")
)

const (
	wantShare   = 0.93
	wantLatency = 2.0
)

// TestBackends checks the targets on each of the eight backends. A wide sweep finds
// a few settings that miss them, and -v prints each backend's worst.
func TestBackends(t *testing.T) {
	if *maxRate < 100 {
		t.Fatalf("-max-rate is %v, and must be at least 100", *maxRate)
	}
	var chosen []uint64
	for seed := *firstSeed; len(chosen) < *seeds; seed++ {
		if s := backends.Draw(seed); float64(s.Slots)/s.Service.Seconds() <= *maxRate {
			chosen = append(chosen, seed)
		}
	}
	for i, kind := range backends.All(backends.Draw(0)) {
		t.Run(kind.Name, func(t *testing.T) {
			worst, met := backends.Result{Share: 1}, 0
			for _, seed := range chosen {
				b := backends.All(backends.Draw(seed))[i]
				var r backends.Result
				synctest.Test(t, func(t *testing.T) {
					p := newPool(t, backends.Ceiling, forage.WithAdaptiveLimit(1), forage.WithShedding(0, 0))
					r = b.Serve(seed, p.Do).Worst()
				})
				if assert.Truef(t, r.Share >= wantShare && r.Latency < wantLatency, "seed %d, %v: share %.3f, latency %.2f", seed, b, r.Share, r.Latency) {
					met++
				}
				worst = backends.Result{Share: min(worst.Share, r.Share), Latency: max(worst.Latency, r.Latency)}
			}
			t.Logf("%d of %d met the targets; least share %.3f, greatest latency %.2f", met, len(chosen), worst.Share, worst.Latency)
		})
	}
}

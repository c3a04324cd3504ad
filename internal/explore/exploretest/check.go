// Package exploretest runs the explorer from a test.
package exploretest

import (
	"flag"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/forage/forage/internal/explore"
)

// What one scenario gets under -short, and otherwise.
const (
	shortRuns   = 10_000
	shortRandom = 1_000
	fullRandom  = 20_000

	sampleFactor = 20
)

var (
	bound  = flag.Int("explore.bound", 2, "run every schedule with up to this many preemptions")
	random = flag.Int("explore.random", 0, "random schedules for each scenario; 0 for the default")
	seed   = flag.Uint64("explore.seed", 1, "seed of the random schedules")
	replay = flag.String("explore.replay", "", "run only this schedule, and print every step if it fails")
)

// Check explores main on the machine that cfg describes, and fails t if some
// schedule fails. The flags and -short decide how far it searches.
func Check(t *testing.T, cfg explore.Config, main func()) {
	t.Helper()
	cfg.Bound, cfg.Random = *bound, fullRandom
	if testing.Short() {
		cfg.MaxRuns, cfg.Random = shortRuns, shortRandom
	}
	search(t, cfg, main)
}

// Sample is Check for a program with too many choices to exhaust. It runs only
// random schedules, and many more of them.
func Sample(t *testing.T, cfg explore.Config, main func()) {
	t.Helper()
	cfg.Bound, cfg.Random = -1, sampleFactor*fullRandom
	if testing.Short() {
		cfg.Random = sampleFactor * shortRandom
	}
	search(t, cfg, main)
}

func search(t *testing.T, cfg explore.Config, main func()) {
	t.Helper()
	if *replay != "" {
		f, err := explore.Replay(cfg, *replay, main)
		if err != nil {
			t.Fatal(err)
		}
		if f != nil {
			t.Fatalf("%s\n%s", f.Message, f.Steps)
		}
		return
	}

	cfg.Seed = *seed
	if *random > 0 {
		cfg.Random = *random
	}
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // every run is garbage at once
	res := explore.Search(cfg, main)
	t.Log(res)
	if f := res.Failure; f != nil {
		t.Fatalf("explorer found: %s\n%s\nreplay with: -run '^%s$' -explore.replay %s", f.Message, f.Trace,
			strings.ReplaceAll(t.Name(), "/", "$/^"), f.Schedule)
	}
}

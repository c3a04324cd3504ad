package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/forage/forage/internal/adaptive/backends"
)

// example is the setting of the chart and of the tests.
var example = backends.Setting{Slots: 8, Service: 20 * time.Millisecond, Deadline: 300 * time.Millisecond, Slowdown: 4}

// simulate puts c before b in simulated time.
func simulate(t *testing.T, c contender, b backends.Backend, seed uint64) (score *backends.Score) {
	synctest.Test(t, func(*testing.T) {
		do, release := c.open()
		defer release()
		score = b.Serve(seed, do)
	})
	return score
}

package main

import (
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/stretchr/testify/assert"
)

// People pass seeds to one another, so a change of their meaning must be deliberate.
func TestSeedsAreStable(t *testing.T) {
	assert.Equal(t, "nonblocking, Ps 2, limit 1, callers 32, tasks 64: take a mutex (1 in 1000: sleep 1ms); "+
		"when refused: a goroutine that waits 100µs; thinking: nothing; neighbours: yield", draw(1).String())
	sum := crc32.NewIEEE()
	for seed := range uint64(1000) {
		fmt.Fprintln(sum, draw(seed))
	}
	assert.Equal(t, "53e16321", fmt.Sprintf("%x", sum.Sum(nil)))
}

func TestWorkIsCapped(t *testing.T) {
	largest := 0
	for seed := range uint64(5000) {
		w := draw(seed)
		assert.LessOrEqual(t, w.round(), maxRound, w)
		assert.Positive(t, w.requestsAtOnce(), w)
		largest = max(largest, w.callers*w.tasks)
	}
	assert.Equal(t, 32*500, largest, "cheap tasks still come in the greatest number")
}

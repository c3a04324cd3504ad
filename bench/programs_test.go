package main

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/forage/forage/bench/internal/stat"
)

// calling is an opener that runs each task some times, on the caller's goroutine.
func calling(times int) opener {
	return func(_ int, body func(int)) executor {
		return executor{func(i int) {
			for range times {
				body(i)
			}
		}, func() {}, func() {}}
	}
}

func TestALostOrDoubledTaskEndsTheRun(t *testing.T) {
	for times, check := range []func(assert.TestingT, assert.PanicTestFunc, ...any) bool{assert.Panics, assert.NotPanics, assert.Panics} {
		check(t, func() { boundedLoop{2, 2, 4, time.Microsecond}.through(calling(times), 0.01) }, times)
		p := everydayPrograms[0]
		p.pairs = []openerPair{{"c", "", calling(times), calling(1)}}
		check(t, func() { p.row(2).play(job{Sides: []string{"c"}, Rounds: 1, Scale: 0.001}) }, times)
	}
}

func TestEveryOpenerKeepsItsLimitAndWaits(t *testing.T) {
	const limit, tasks = 3, 12
	for _, pair := range append([]openerPair{onNonblockingPools}, openerPairs...) {
		for _, open := range []opener{pair.ours, pair.theirs} {
			var running, sum atomic.Int64
			full := make(chan struct{})
			fill := sync.OnceFunc(func() { close(full) })
			open.once(limit, 0, tasks, func(i int) {
				now := running.Add(1)
				assert.LessOrEqual(t, now, int64(limit), pair.column)
				if now == limit {
					fill()
				}
				<-full
				running.Add(-1)
				sum.Add(int64(i) + 1)
			})
			assert.EqualValues(t, tasks*(tasks+1)/2, sum.Load(), pair.column)
		}
	}
}

func TestLoopLengthsAreWithinHalfOfTheMean(t *testing.T) {
	const mean = 10 * time.Microsecond
	lengths := boundedLoop{2, 2, 1, mean}.lengths(1)
	for q, want := range map[float64]time.Duration{0: mean / 2, 0.5: mean, 1: mean * 3 / 2} {
		assert.InEpsilon(t, want, stat.Quantile(lengths, q), 0.02)
	}
}

func TestWeightedTailSeesAStarvedCaller(t *testing.T) {
	quick := slices.Repeat([]float64{1}, 100)
	assert.Equal(t, 50.0, weightedTail(append(quick, 50)))
	assert.Equal(t, 1.0, weightedTail(append(quick, 5)))
}

package main

import (
	"errors"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sleepers is a workload that takes no time but that of its sleeps.
func sleepers(c *call) workload {
	return workload{call: c, procs: 2, limit: 2, callers: 1, tasks: 8, common: sleeping, think: nothing, neighbours: noNeighbours}
}

// serial is a library that runs each task n times, on the caller.
func serial(n int) library {
	return func(*run) binder {
		return stateless(func(tasks iter.Seq[task]) {
			for t := range tasks {
				for range n {
					t.do()
				}
			}
			time.Sleep(time.Nanosecond) // A bubble's clock moves only while all are blocked.
		})
	}
}

func TestBothSidesOfACallRunAsManyAtOnce(t *testing.T) {
	atOnce := map[string]float64{
		"submit": 2, "errgroup": 2, "multi": 2, "pools": 6, "do": 1, "for": 2,
		"pipeline": 1.6, // 8 tasks pass through both stages in 5 ms
	}
	for _, c := range calls {
		if c.name == "nonblocking" || c.name == "backlog" {
			continue // In a bubble, retries would hold the clock still, and pond cannot stop.
		}
		for s, name := range sideNames {
			t.Run(c.name+"/"+name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					w := sleepers(c)
					if c.name == "pools" {
						w.tasks = 6
					}
					got, err := realMeter(w, side(s), 200*time.Millisecond+time.Microsecond)
					require.NoError(t, err)
					assert.InEpsilon(t, 1000*atOnce[c.name]/float64(w.tasks), got.speed, 0.01)
					assert.InEpsilon(t, float64(w.tasks)/atOnce[c.name], got.tail.Seconds()*1000, 0.04)
				})
			})
		}
	}
}

func TestDrawnWorkloadsRun(t *testing.T) {
	for seed := range uint64(2 * len(calls)) {
		w := draw(seed)
		w.call = calls[seed/2]
		for s := range sideNames {
			got, err := realMeter(w, side(s), time.Millisecond)
			require.NoError(t, err, w)
			assert.Positive(t, got.speed, w)
		}
	}
}

func TestAQueueShowsInMemoryAndInTheWait(t *testing.T) {
	hoarding := func(*run) binder {
		return stateless(func(tasks iter.Seq[task]) {
			for _, t := range slices.Collect(tasks) {
				t.do()
			}
		})
	}
	synctest.Test(t, func(t *testing.T) {
		w := sleepers(calls[0])
		w.payload = 4096
		for ahead, want := range map[bool][]string{false: nil, true: {"memory", "wait"}} {
			w.runsAhead = ahead
			theirs, ours := must(measure(w, serial(1), 100*time.Millisecond)), must(measure(w, hoarding, 100*time.Millisecond))
			theirs.cpu, ours.cpu = 0, 0 // It is real time.
			assert.Equal(t, want, ratiosOf([]result{theirs}, []result{ours}).losses())
			assert.Less(t, ours.memory, 1.5*maxAheadBytes)
		}
	})
}

// reluctant refuses two offers in three, and runs the third.
type reluctant struct {
	pool
	offers int
}

var errFull = errors.New("full")

func (p *reluctant) Submit(task func()) error {
	if p.offers++; p.offers%3 != 0 {
		return errFull
	}
	task()
	return nil
}

func TestEachAnswerGetsItsTaskRunAndCountsItOnce(t *testing.T) {
	for _, a := range answers {
		r, ran := &run{workload: workload{answer: a}}, make(chan bool, 1)
		require.NoError(t, retrier{new(reluctant), r, errFull, make(chan struct{}, 1)}.Submit(func() { ran <- true }))
		<-ran
		assert.EqualValues(t, 1, r.refused.Load(), a.name)
	}
}

func TestTaskThatDoesNotRunOnceFailsTheRun(t *testing.T) {
	for _, times := range []int{0, 2} {
		_, err := measure(sleepers(calls[0]), serial(times), 20*time.Millisecond)
		assert.ErrorContains(t, err, "task 0 was submitted")
	}
}

func TestRefusalFailsTheRun(t *testing.T) {
	refused := errors.New("refused")
	_, err := measure(sleepers(calls[0]), func(r *run) binder { r.check(refused); return serial(1)(r) }, time.Millisecond)
	assert.Equal(t, refused, err)
}

func TestLongRequestCountsInPartAndEndsWithTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := sleepers(calls[0]), time.Now()
		w.tasks = 500
		got, err := measure(w, serial(1), 50*time.Millisecond+time.Microsecond)
		require.NoError(t, err)
		assert.InEpsilon(t, 2, got.speed, 0.01)
		assert.InEpsilon(t, 50*time.Millisecond, got.tail, 0.04)
		assert.Less(t, time.Since(start), 52*time.Millisecond)
	})
}

func TestRareTasksComeAtTheirRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rare atomic.Int64
		w := sleepers(calls[0])
		w.rareEvery, w.rare = 10, action{do: func() { rare.Add(1); sleeping.do() }}
		_, err := measure(w, serial(1), time.Second)
		require.NoError(t, err)
		assert.InDelta(t, 100, rare.Load(), 1)
	})
}

func TestTailIsWeightedByTime(t *testing.T) {
	var served, starved latencies
	for range 1000 {
		served.add(time.Microsecond)
	}
	starved.add(100 * time.Microsecond)
	served.merge(&starved)
	assert.InEpsilon(t, time.Microsecond, served.tail(), 0.04, "9% of the waiting")
	served.merge(&starved)
	assert.InEpsilon(t, 100*time.Microsecond, served.tail(), 0.04, "17% of the waiting, in 0.2% of the requests")
}

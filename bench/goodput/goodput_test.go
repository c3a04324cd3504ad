package main

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

var brief = scene{size: 4, length: time.Second}

func TestTimetable(t *testing.T) {
	assert.InEpsilon(t, 4000, len(brief.timetable(10)), 0.05)
	assert.Equal(t, brief.timetable(2), brief.timetable(2))
	assert.Len(t, brief.timetable(bursts), 4*burstPerSlot*brief.size)
	assert.Equal(t, brief.length-clumpEvery, brief.timetable(clumps)[len(brief.timetable(10))-1].due)
}

func TestOnlyTimelyAnswersCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		after := func(d time.Duration, err error) result {
			return brief.offer(bursts, func(context.Context, time.Duration) error { time.Sleep(d); return err })
		}
		assert.Equal(t, result{100, deadline}, after(deadline, nil))
		assert.Zero(t, after(deadline+1, nil))
		assert.Zero(t, after(0, assert.AnError))
	})
}

func TestContendersFillTheirSlotsAndNoMore(t *testing.T) {
	for _, c := range contenders {
		synctest.Test(t, func(t *testing.T) {
			do, release := c.open(brief.size)
			defer release()
			var running, full, over atomic.Int64
			brief.offer(2, func(ctx context.Context, work time.Duration) error {
				return do(ctx, func() {
					if n := int(running.Add(1)); n == brief.size {
						full.Add(1)
					} else if n > brief.size {
						over.Add(1)
					}
					time.Sleep(work)
					running.Add(-1)
				})
			})
			assert.Positive(t, full.Load(), c.name)
			assert.Zero(t, over.Load(), c.name)
		})
	}
}

func TestSheddingKeepsGoodput(t *testing.T) {
	assert.Greater(t, brief.simulate(t, contenders[0], 10).goodput, 95.0)
	assert.Less(t, brief.simulate(t, contenders[1], 10).goodput, 25.0)
}

// How many answers are in time depends on the machine, but refusals never count.
func TestRefusalsOverLoopback(t *testing.T) {
	refuser := contender{open: func(int) (limiter, func()) {
		return func(context.Context, func()) error { return assert.AnError }, func() {}
	}}
	assert.Zero(t, scene{size: 1, length: burstEvery}.overLoopback(refuser, bursts))
}

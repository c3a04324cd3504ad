package main

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/forage/forage"
	"github.com/forage/forage/bench/internal/work"
)

// A figure is a time divided by the count that a shape reports.
func TestWorkloadsRunAsManyTasksAsTheyReport(t *testing.T) {
	for _, w := range workloads {
		for _, c := range contenders {
			if w.sleeps && c.inline {
				continue
			}
			t.Run(w.name+"/"+c.name, func(t *testing.T) {
				var ran atomic.Int64
				counting := c
				counting.open = func(size int) (binder, func()) {
					bind, release := c.open(min(size, 100))
					return func(task func()) func() { return bind(func() { ran.Add(1); task() }) }, release
				}
				reported := w.on(counting).once(100).tasks
				assert.GreaterOrEqual(t, reported, 100)
				assert.EqualValues(t, reported, ran.Load())
			})
		}
	}
}

func TestALostTaskHangsAndADoubledOnePanics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tasks := make(chan func(), 2)
		run := flood(1, empty)(func(task func()) func() {
			return func() { tasks <- task }
		}, 2)
		var ended atomic.Bool
		go func() { run(); ended.Store(true) }()
		first, second := <-tasks, <-tasks

		first()
		synctest.Wait()
		assert.False(t, ended.Load())
		second()
		synctest.Wait()
		assert.True(t, ended.Load())
		assert.Panics(t, second)
	})
}

func TestATrialReportsTimeATask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for each, fixed := range map[time.Duration]bool{25: false, 2 * time.Millisecond: true} {
			var last time.Duration
			turn, _ := trial{tasks: 10, fixed: fixed, setUp: func(n int) (func() int, func()) {
				time.Sleep(time.Second) // Neither setting up nor tearing down is timed.
				last = time.Duration(n) * each
				return func() int { time.Sleep(last); return n }, func() { time.Sleep(time.Second) }
			}}.timed(1)
			assert.EqualValues(t, each, turn()[0].Value)
			assert.Equal(t, map[bool]time.Duration{false: sampleTime, true: 10 * each}[fixed], last)
		}
	})
}

func TestOutrunShowsAQueueAndBoundsIt(t *testing.T) {
	o := outrun{callers: 1, size: 128}
	turn, _ := o.through(oneByOne(func() submit { return func(task func()) error { task(); return nil } }))(0.01)
	direct := turn()
	assert.Equal(t, "1 100%", fmt.Sprint(direct[2], direct[4]))

	turn, _ = o.through(func() func(func() func()) {
		return func(next func() func()) {
			queue := make(chan func(), maxUnfinished)
			submitAll(func(task func()) error { queue <- task; return nil }, next)
			close(queue)
			runAll(queue)
		}
	})(3)
	queued := turn()
	assert.Equal(t, "150,000 50%", fmt.Sprint(queued[2], queued[4]))
	assert.Greater(t, queued[0].Value, float64(maxUnfinished*o.size))
}

// choosy runs every fourth task on the caller, and refuses the rest.
type choosy struct{ calls atomic.Int64 }

func (*choosy) ReleaseContext(context.Context) error { return nil }

func (p *choosy) Submit(task func()) error {
	if p.calls.Add(1)%4 != 0 {
		return forage.ErrPoolOverload
	}
	task()
	return nil
}

func TestRefusalsAreCounted(t *testing.T) {
	turn, _ := offering(func() pool { return new(choosy) }, time.Microsecond)(0.01)
	assert.Equal(t, percent("refused", 3, 4), turn()[1])
}

func TestShapesRunTheirTasksUnderTheirLimit(t *testing.T) {
	work.StepsIn(0) // by the real clock
	s := shape{Sleep: time.Millisecond, Limit: 2, Callers: 5}
	for _, name := range []string{"ants", "x/sync"} {
		synctest.Test(t, func(t *testing.T) {
			turn, _ := s.row().side(name)(1)
			assert.EqualValues(t, s.Sleep/2, turn()[shapeTime].Value, name)
		})
	}
}

func TestArrivalsKeepTheirRateAndAreNotEarly(t *testing.T) {
	const n, gap = 5000, 1000
	due := poisson(n, gap)
	assert.InEpsilon(t, n*gap, float64(due[n-1]), 0.03)
	waits, took := arrive(foragePool(), due[:200], true)
	assert.GreaterOrEqual(t, took, due[199])
	assert.GreaterOrEqual(t, slices.Min(waits), time.Duration(0))
}

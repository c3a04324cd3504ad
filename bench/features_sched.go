package main

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/forage/forage"
)

// behindBusy is submitBatch while tasks of 3 µs keep resubmitting themselves, so
// that no worker runs dry and only ticks reach the batches.
func behindBusy(p *forage.Pool, n int) func() {
	return whileBusy(p, 3*time.Microsecond, func() {
		for left := n; left > 0; left -= batchLen {
			submitBatch(p, min(left, batchLen))()
		}
	})
}

// whileBusy returns run, beside tasks of the given length that resubmit themselves.
func whileBusy(p *forage.Pool, length time.Duration, run func()) func() {
	var stop atomic.Bool
	var again func()
	steps := stepsIn(length)
	again = func() {
		if compute(steps); !stop.Load() {
			_ = p.TrySubmit(again) // It fails only once the pool is released.
		}
	}
	return func() {
		defer stop.Store(true)
		for range 4 * runtime.GOMAXPROCS(0) {
			check(p.Submit(again))
		}
		run()
	}
}

// napBesideLong sleeps for a millisecond n times, while tasks of 100 µs keep
// resubmitting themselves on every P.
func napBesideLong(p *forage.Pool, n int) func() {
	return whileBusy(p, 100*time.Microsecond, napping(p, n))
}

func napping(_ *forage.Pool, n int) func() {
	return func() {
		for range n {
			time.Sleep(nap)
		}
	}
}

// few is for a trial whose every task takes a millisecond.
func (t trial) few() trial {
	t.tasks = 10
	return t
}

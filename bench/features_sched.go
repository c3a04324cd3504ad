package main

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

// behindBusy is submitBatch while tasks of 3 µs keep resubmitting themselves, so
// that no worker runs dry and only ticks reach the batches.
func behindBusy(p *forage.Pool, n int) func() {
	var stop atomic.Bool
	var again func()
	steps := stepsIn(3 * time.Microsecond)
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
		for left := n; left > 0; left -= batchLen {
			submitBatch(p, min(left, batchLen))()
		}
	}
}

// lockedThreads makes each worker a thread, as package numa does.
func lockedThreads(o *forage.Options) {
	hook.Of(o).LockedThreads = true
	hook.Of(o).Enter = func() func() {
		runtime.LockOSThread()
		return runtime.UnlockOSThread
	}
}

func onLockedThreads(name string) trial {
	return named(workloads, "cpu-1us").on(contender{name: name, open: openForage(lockedThreads)})
}

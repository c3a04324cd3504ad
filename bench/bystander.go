package main

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/forage/forage/bench/internal/stat"
)

// bystander is the one workload that is not timed by the task: it asks what a
// busy pool does to the rest of the program.
const bystander = "bystander"

const (
	chains = 16 // self-resubmitting tasks
	nap    = time.Millisecond
)

func bystanderRow() row {
	return row{name: bystander, about: "how late a goroutine wakes from a 1 ms sleep, beside 16 tasks that resubmit themselves",
		duels: contenderDuels(false, func(c contender) side {
			return afresh(func(scale float64) score {
				late, goroutines := napBeside(c, time.Duration(2*scale*float64(sampleTime)))
				return score{nanos("p95 lateness", stat.Quantile(late, 0.95)), nanos("median", stat.Median(late)), count("goroutines", float64(goroutines))}
			})
		})}
}

// napBeside keeps an unlimited pool of c's busy for about d, and meanwhile naps.
func napBeside(c contender, d time.Duration) (late []time.Duration, goroutines int) {
	runtime.GC()
	others := runtime.NumGoroutine()
	bind, release := c.open(unlimited)
	defer release()

	var (
		stop   atomic.Bool
		submit func()
		done   = new(countdown)
	)
	submit = bind(func() {
		if stop.Load() {
			done.Done()
		} else {
			submit()
		}
	})
	done.Add(chains)
	for range chains {
		submit()
	}
	for end := time.Now().Add(d); len(late) == 0 || time.Now().Before(end); {
		start := time.Now()
		time.Sleep(nap)
		late = append(late, time.Since(start)-nap)
		goroutines = max(goroutines, runtime.NumGoroutine()-others)
	}
	stop.Store(true)
	done.Wait()
	return late, goroutines
}

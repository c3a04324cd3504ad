package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forage/forage/bench/internal/gauge"
)

// A run is one workload on one library, for a fixed time.
//
// When the time is up, a request in progress counts for the share of its tasks that
// have ended and for the time that it has waited. Then the neighbours and the callers stop,
// and the remaining tasks do nothing, so a starved request cannot prolong the run.
type run struct {
	workload
	pools   []pool     // written by the library, before any caller starts
	outcome chan error // gets the first failure, from whoever met it, or nil at the end

	// The goroutine in play writes these: began before any caller starts, and
	// length before it sets stopped.
	began   time.Time
	length  time.Duration
	stopped atomic.Bool

	_           [64]byte
	refused     atomic.Int64 // tasks; added to by callers
	longestWait atomic.Int64 // raised by tasks
}

// measure runs w on lib for d. After an error, goroutines of the run may remain.
// It never returns if a task is lost, so call it under a watchdog.
func measure(w workload, lib library, d time.Duration) (result, error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(w.procs))
	debug.FreeOSMemory() // Nobody pays for the garbage of the run before, or is charged with its pages.
	r := &run{workload: w, outcome: make(chan error, 1)}
	var res result
	go func() {
		// A run is too short for its pages to be given back, so a reading at the end shows its peak.
		before := gauge.Watch(time.Hour, func() {})
		peak := gauge.Watch(time.Second, func() { res = r.play(lib, d) })
		res.memory = max(0, peak.Bytes-before.Bytes)
		r.outcome <- nil
	}()
	err := <-r.outcome
	if err != nil {
		return result{}, err
	}
	return res, nil
}

// check fails the run if err is not nil.
func (r *run) check(err error) {
	if err == nil {
		return
	}
	select {
	case r.outcome <- err:
	default:
	}
}

// keep has p released at the end of r.
func keep[P pool](r *run, p P) P {
	r.pools = append(r.pools, p)
	return p
}

func (r *run) play(lib library, d time.Duration) result {
	bind := lib(r)
	callers := make([]*caller, r.callers)
	for i := range callers {
		callers[i] = &caller{run: r, counts: make([]count, r.tasks), offset: 1 + i*r.rareEvery/r.callers}
	}

	var running sync.WaitGroup
	cpu := gauge.CPU()
	r.began = time.Now()
	r.neighbours.start(&running, &r.stopped)
	for _, c := range callers {
		request := bind()
		running.Go(func() { c.repeat(request) })
	}
	time.Sleep(d)
	ended := max(1, countEnded(callers)) // A ratio needs a speed above zero.
	r.length = time.Since(r.began)
	r.stopped.Store(true)
	running.Wait()
	cpu = gauge.CPU() - cpu

	for _, p := range r.pools {
		r.check(p.ReleaseContext(context.Background()))
	}
	var waits latencies
	made := 0
	for _, c := range callers {
		r.check(c.verify())
		waits.merge(&c.waits)
		made += c.made
	}
	requests := float64(ended) / float64(r.tasks*r.call.stages)
	res := result{speed: requests / r.length.Seconds(), wait: time.Duration(r.longestWait.Load()),
		refused: float64(r.refused.Load()) / float64(max(made, 1))}
	if !r.runsAhead {
		res.tail = waits.tail()
	}
	if r.neighbours == noNeighbours {
		res.cpu = time.Duration(float64(cpu) / requests)
	}
	return res
}

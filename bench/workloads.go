package main

import (
	"math/bits"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/cpu"
)

const (
	wide      = 1000      // the size of most pools here
	narrow    = 0         // as a size: GOMAXPROCS
	treeTasks = 1<<17 - 1 // 17 levels
)

// A load prepares about n tasks. Its run submits them, waits for the last to
// end, and returns how many there were.
type load func(bind binder, n int) (run func() int)

// A workload is a load on a pool of some size.
type workload struct {
	name   string
	about  string // the tasks, in a few words
	size   int
	tasks  int  // how many every contender runs when memory is measured
	fixed  bool // that many when timed too, as the number is part of the definition
	sleeps bool // so direct calls would take too long
	load   load
}

var workloads = []workload{
	{name: "tiny-1", about: "empty tasks from 1 submitter",
		size: wide, tasks: 200_000, load: flood(1, empty)},
	{name: "tiny-100", about: "empty tasks from 100 submitters",
		size: wide, tasks: 200_000, load: flood(100, empty)},
	{name: "narrow", about: "empty tasks on a pool of GOMAXPROCS",
		size: narrow, tasks: 100_000, load: flood(1, empty)},
	{name: "cpu-1us", about: "tasks of 1 µs of arithmetic",
		size: wide, tasks: 100_000, load: flood(1, computing(time.Microsecond))},
	{name: "cpu-50us", about: "tasks of 50 µs of arithmetic",
		size: wide, tasks: 3000, load: flood(1, computing(50*time.Microsecond))},
	{name: "deep-stack", about: "tasks that use 16 KiB of stack",
		size: wide, tasks: 50_000, load: flood(1, recursing)},
	{name: "sleep-10ms", about: "tasks that sleep 10 ms, 50,000 at once",
		size: 50_000, tasks: 200_000, fixed: true, sleeps: true, load: flood(1, sleeping(10*time.Millisecond))},
	{name: "mixed", about: "empty tasks, but 1 in 100 sleeps 1 ms",
		size: wide, tasks: 200_000, sleeps: true, load: mixed},
	{name: "tree", about: "tasks that each submit two more",
		size: unlimited, tasks: treeTasks, fixed: true, load: tree},
	{name: "request", about: "64 handlers that each wait for 1 task",
		size: wide, tasks: 100_000, load: requests(64, 1)},
	{name: "request-narrow", about: "64 handlers that each wait for 1 task, on a pool of GOMAXPROCS",
		size: narrow, tasks: 100_000, load: requests(64, 1)},
	{name: "fanout-8", about: "64 handlers that each wait for 8 tasks",
		size: wide, tasks: 100_000, load: requests(64, 8)},
	{name: "ping-pong", about: "1 handler that waits for 1 task",
		size: wide, tasks: 50_000, load: requests(1, 1)},
}

func (w workload) String() string { return w.name }

// workloadRows has a row for each workload, whose sides measure their trials in the given way.
func workloadRows(measure func(trial, float64) (func() score, func()), isolated bool) (all []row) {
	for _, w := range workloads {
		r := row{name: w.name, about: w.about, isolated: isolated}
		r.duels = contenderDuels(!w.sleeps && !isolated, func(c contender) side {
			return func(scale float64) (func() score, func()) { return measure(w.on(c), scale) }
		})
		if isolated {
			r.rounds, r.about = 1, "peak memory with "+r.about
		}
		all = append(all, r)
	}
	return all
}

// on returns the trial of w on a fresh pool of c's.
func (w workload) on(c contender) trial {
	return trial{tasks: w.tasks, fixed: w.fixed, setUp: func(n int) (func() int, func()) {
		bind, release := c.open(sizeOf(w.size))
		return w.load(bind, n), release
	}}
}

// sizeOf returns the size of a pool, given one that may be narrow.
func sizeOf(size int) int {
	if size == narrow {
		return runtime.GOMAXPROCS(0)
	}
	return size
}

// A countdown is a WaitGroup that shares its cache line with nothing. It is
// also the check that every task ran once: Wait hangs if one is lost, which
// trips the watchdog, and Done panics if one is doubled.
type countdown struct {
	_ cpu.CacheLinePad
	sync.WaitGroup
	_ cpu.CacheLinePad
}

// together calls f(0) to f(n-1), each on its own goroutine, and waits for them.
func together(n int, f func(i int)) {
	var others sync.WaitGroup
	for i := 1; i < n; i++ {
		others.Go(func() { f(i) })
	}
	f(0)
	others.Wait()
}

// ceilDiv is a/b rounded up.
func ceilDiv(a, b int) int { return (a + b - 1) / b }

// flood has some submitters submit one task as fast as they can.
func flood(submitters int, newTask func(*countdown) func()) load {
	return func(bind binder, n int) func() int {
		each, done := ceilDiv(n, submitters), new(countdown)
		done.Add(each * submitters)
		submit := bind(newTask(done))
		return func() int {
			together(submitters, func(int) {
				for range each {
					submit()
				}
			})
			done.Wait()
			return each * submitters
		}
	}
}

// mixed is a flood from 4 submitters in which 1 task in 100 sleeps 1 ms.
func mixed(bind binder, n int) func() int {
	const submitters, period = 4, 100
	periods, done := ceilDiv(n, submitters*period), new(countdown)
	done.Add(periods * period * submitters)
	quick, slow := bind(empty(done)), bind(sleeping(time.Millisecond)(done))
	return func() int {
		together(submitters, func(int) {
			for range periods {
				slow()
				for range period - 1 {
					quick()
				}
			}
		})
		done.Wait()
		return periods * period * submitters
	}
}

// tree has every task but the leaves submit two more. Each level has one closure.
func tree(bind binder, n int) func() int {
	levels, done := bits.Len(uint(n)), new(countdown)
	done.Add(1<<levels - 1)
	root := bind(empty(done))
	for range levels - 1 {
		child := root
		root = bind(func() {
			child()
			child()
			done.Done()
		})
	}
	return func() int {
		root()
		done.Wait()
		return 1<<levels - 1
	}
}

// requests has each handler submit some 100 ns tasks and wait for them, over and over.
func requests(handlers, fanout int) load {
	return func(bind binder, n int) func() int {
		each := ceilDiv(n, handlers*fanout)
		dones, submits := make([]countdown, handlers), make([]func(), handlers)
		for i := range handlers {
			submits[i] = bind(computing(100 * time.Nanosecond)(&dones[i]))
		}
		return func() int {
			together(handlers, func(i int) {
				done, submit := &dones[i], submits[i]
				for range each {
					done.Add(fanout)
					for range fanout {
						submit()
					}
					done.Wait()
				}
			})
			return each * handlers * fanout
		}
	}
}

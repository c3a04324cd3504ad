package main

import (
	"runtime"
	"runtime/debug"
	"time"

	"github.com/forage/forage/bench/internal/gauge"
)

const (
	sampleTime = 100 * time.Millisecond // of one turn, at scale 1
	maxTasks   = 1 << 29                // in one run, well within a WaitGroup's 32 bits
)

// A trial is work whose cost is counted by the task. Its run does about n tasks, and returns how many.
type trial struct {
	tasks int  // when memory is measured
	fixed bool // runs that many when timed too, however long they take
	setUp func(n int) (run func() int, tearDown func())
}

// perTask is the side that times n tasks, for an n that fills a turn.
func perTask(setUp func(n int) (run, tearDown func())) side { return exactly(1000, setUp).timed }

// exactly is a trial that runs as many tasks as it is asked to.
func exactly(tasks int, setUp func(n int) (run, tearDown func())) trial {
	return trial{tasks: tasks, setUp: func(n int) (func() int, func()) {
		run, tearDown := setUp(n)
		return func() int { run(); return n }, tearDown
	}}
}

// A usage is what some tasks consumed.
type usage struct {
	tasks         int
	wall, cpu     time.Duration
	allocs, bytes uint64
}

func (u usage) plus(v usage) usage {
	return usage{u.tasks + v.tasks, u.wall + v.wall, u.cpu + v.cpu, u.allocs + v.allocs, u.bytes + v.bytes}
}

func (u usage) score() score {
	n := float64(u.tasks)
	return score{nanos("a task", float64(u.wall)/n), nanos("CPU", float64(u.cpu)/n),
		count("allocations", float64(u.allocs)/n), memory("allocated", float64(u.bytes)/n)}
}

// once runs about n tasks, and times them from the first submit to the last end.
func (t trial) once(n int) usage {
	runtime.GC() // nobody pays for another's garbage
	run, tearDown := t.setUp(n)

	// ReadMemStats stops the other threads, which also brings the kernel's
	// account of their CPU time up to date.
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpu, start := gauge.CPU(), time.Now()
	tasks := run()
	wall := time.Since(start)
	runtime.ReadMemStats(&after)
	cpu = gauge.CPU() - cpu

	tearDown()
	return usage{tasks, wall, cpu, after.Mallocs - before.Mallocs, after.TotalAlloc - before.TotalAlloc}
}

// timed is the side that warms t up, and then times it for about scale × sampleTime in each turn.
// Contenders differ a hundredfold, so no one number of tasks would be both steady for the fastest
// and bearable for the slowest.
func (t trial) timed(scale float64) (func() score, func()) {
	target := scale * float64(sampleTime)
	n, runs := shrunk(t.tasks, scale), 1
	growth := func() float64 { return target / float64(max(t.once(n).wall, time.Microsecond)) }
	if t.fixed {
		runs = max(1, int(min(growth(), 30*max(scale, 1))))
	} else {
		// A short run is mostly start-up, so approach the target in steps.
		for g := 3.0; g > 2 && n < maxTasks; {
			g = growth()
			n = max(1, int(min(float64(n)*min(g, 20), maxTasks)))
		}
	}
	return func() score {
		var sum usage
		for range runs {
			sum = sum.plus(t.once(n))
		}
		return sum.score()
	}, func() {}
}

// peak runs about n tasks while watching memory. That takes time from the run, so nothing is timed. It wants
// a fresh process: the runtime keeps the records of dead goroutines, and would lend one side's to the next.
func (t trial) peak(n int) gauge.Peak {
	debug.FreeOSMemory()
	run, tearDown := t.setUp(n)
	defer tearDown()
	return gauge.Watch(250*time.Microsecond, func() { run() })
}

// watched is the side that scores the process's heap and stacks.
func (t trial) watched(scale float64) (func() score, func()) {
	return func() score {
		peak := t.peak(shrunk(t.tasks, scale))
		return score{memory("peak memory", peak.Bytes), count("goroutines", peak.Goroutines)}
	}, func() {}
}

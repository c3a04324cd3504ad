package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alitto/pond/v2"

	"github.com/forage/forage"
	"github.com/forage/forage/bench/internal/work"
)

// The features suite sets each of forage's additions against what one would do without it.

var featureRows = []row{
	feature("batch", "empty tasks in batches of 256", duel{"SubmitBatch", "one by one", onPool(submitBatch), tinyOn(openForage())}),
	feature("behind-busy", "the same, behind tasks of 3 µs that resubmit themselves",
		duel{"SubmitBatch", "idle pool", onPool(behindBusy), onPool(submitBatch)}),
	feature("nap-beside-long", "a sleep of 1 ms beside tasks of 100 µs that resubmit themselves",
		duel{"Submit", "no tasks", fewOnPool(10, napBesideLong), fewOnPool(10, napping)}),
	feature("crowd", "empty tasks from 100 submitters on a pool of 16", duel{"Submit", "ants", crowded(openForage()), crowded(openAnts)}),
	feature("sub", "empty tasks on a sub-pool", duel{"Sub", "parent", tinyOn(openSub(wide)), tinyOn(openForage())}),
	feature("timings", "empty tasks with WithTimings",
		duel{"Submit", "no timings", tinyOn(openForage(forage.WithTimings(true))), tinyOn(openForage())}),
	feature("async", "one result at a time", duel{"Async", "go", onPool(async), onPool(goAndChannel)}),
	feature("join", "a pair of empty functions", duel{"Join", "go", onPool(joining(forage.Join)), onPool(joining(goAndWait))}),
	feature("for", "a loop whose body takes 1 µs", duel{"For", "serial", onPool(loop(forage.For)), onPool(loop(serialFor))}),
}

var backlogRows = []row{emptyBacklog(4, 100), emptyBacklog(8, backlog), emptyBacklog(wide, backlog)}

func feature(name, about string, duels ...duel) row {
	return row{name: name, about: about, duels: duels}
}

func emptyBacklog(size, length int) row {
	on := func(open func(int) (binder, func())) side { return resized("tiny-1", size, open) }
	root, sub := on(openForage(forage.WithBacklog(length))), on(openSub(wide, forage.WithBacklog(length)))
	peer := on(openPond(pond.WithQueueSize(length)))
	return feature(fmt.Sprint("backlog-empty-l", size), fmt.Sprintf("empty tasks on a pool of %d with a backlog of %d", size, length),
		duel{"Submit", "pond", root, peer}, duel{"Sub", "pond", sub, peer}, duel{"Sub", "Submit", sub, root})
}

// resized is a workload of the speed suite on a pool of another size or kind.
func resized(name string, size int, open func(size int) (binder, func())) side {
	w := named(workloads, name)
	w.size = size
	return w.on(contender{open: open}).timed
}

func tinyOn(open func(int) (binder, func())) side { return resized("tiny-1", wide, open) }

// crowded has fewer slots than submitters, where serving those who are blocked in strict order makes a convoy.
func crowded(open func(int) (binder, func())) side { return resized("tiny-100", 16, open) }

// onPool times n uses of a fresh, wide pool.
func onPool(prepare func(p *forage.Pool, n int) (run func())) side { return fewOnPool(20_000, prepare) }

// fewOnPool is onPool with the n to try first.
func fewOnPool(first int, prepare func(p *forage.Pool, n int) (run func())) side {
	return exactly(first, func(n int) (func(), func()) {
		p, release := newForage(wide)
		return prepare(p, n), release
	}).timed
}

// counted returns an empty task and the wait for n runs of it.
func counted(n int) (task, wait func()) {
	done := new(countdown)
	done.Add(n)
	return empty(done), done.Wait
}

const batchLen = 256

func submitBatch(p *forage.Pool, n int) func() {
	task, wait := counted(n)
	batch := slices.Repeat([]func(){task}, batchLen)
	return func() {
		for left := n; left > 0; left -= len(batch) {
			must(p.SubmitBatch(context.Background(), batch[:min(left, len(batch))]))
		}
		wait()
	}
}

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
	steps := work.StepsIn(length)
	again = func() {
		if work.Compute(steps); !stop.Load() {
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

func one(context.Context) (int, error) { return 1, nil }

func async(p *forage.Pool, n int) func() {
	return func() {
		for range n {
			expect(must(forage.Async(context.Background(), p, one).Wait(context.Background())), 1)
		}
	}
}

func goAndChannel(_ *forage.Pool, n int) func() {
	return func() {
		for range n {
			future := make(chan int, 1)
			go func() { future <- must(one(context.Background())) }()
			expect(<-future, 1)
		}
	}
}

func joining(join func(p *forage.Pool, a, b func())) func(*forage.Pool, int) func() {
	return func(p *forage.Pool, n int) func() {
		task, wait := counted(2 * n)
		return func() {
			for range n {
				join(p, task, task)
			}
			wait()
		}
	}
}

func goAndWait(_ *forage.Pool, a, b func()) {
	var other sync.WaitGroup
	other.Go(b)
	a()
	other.Wait()
}

func loop(forEach func(*forage.Pool, int, func(int))) func(*forage.Pool, int) func() {
	return func(p *forage.Pool, n int) func() {
		steps, visits := work.StepsIn(time.Microsecond), make([]uint8, n)
		return func() {
			forEach(p, n, func(i int) { work.Compute(steps); visits[i]++ })
			expect(int(slices.Min(visits)), 1)
			expect(int(slices.Max(visits)), 1)
		}
	}
}

func serialFor(_ *forage.Pool, n int, body func(int)) {
	for i := range n {
		body(i)
	}
}

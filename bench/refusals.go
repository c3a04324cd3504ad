package main

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/panjf2000/ants/v2"

	"github.com/forage/forage"
	"github.com/forage/forage/bench/internal/stat"
	"github.com/forage/forage/bench/internal/work"
)

// The refusals suite has one caller and a non-blocking pool.

const (
	offerTime  = 40 * time.Millisecond // that the caller computes for in a turn
	retrySleep = 10 * time.Microsecond
	retryTimer = 100 * time.Microsecond
	retryBurst = 256 // tasks that the caller submits before it waits, which bounds those that are retrying
)

// nonblocking sets forage against ants on non-blocking pools of one size.
func nonblocking(size int, play func(open func() pool) side) []duel {
	return []duel{{"Submit", "ants",
		play(func() pool { return must(forage.NewPool(size, forage.WithNonblocking(true))) }),
		play(func() pool { return must(ants.NewPool(size, ants.WithNonblocking(true))) })}}
}

// refused reports whether err says that the pool is full. Any other error ends the run.
func refused(err error) bool {
	if err == forage.ErrPoolOverload || err == ants.ErrPoolOverload {
		return true
	}
	check(err)
	return false
}

func refusalRows() (all []row) {
	for _, size := range []int{1, 4, 16, 256} {
		for _, gap := range []time.Duration{500, 1000, 3000, 30_000} {
			all = append(all, row{
				name:  fmt.Sprintf("refusals-l%d-%dns", size, gap),
				about: fmt.Sprintf("a pool of %d is offered a task every %v, of a third of that, with no retry", size, gap),
				duels: nonblocking(size, func(open func() pool) side { return offering(open, gap) })})
		}
	}
	return all
}

func offering(open func() pool, gap time.Duration) side {
	return afresh(func(scale float64) score {
		p, done := open(), new(countdown)
		defer drain(p)
		n, served, steps, task := scaled(int(offerTime/gap), scale), 0, work.StepsIn(gap), computing(gap/3)(done)
		done.Add(n)
		took := timed(func() {
			for range n {
				if work.Compute(steps); !refused(p.Submit(task)) {
					served++
				}
			}
			done.Add(served - n)
			done.Wait()
		})
		return score{nanos("a served task", took/float64(served)), percent("refused", n-served, n),
			count("served a second", 1e9*float64(served)/max(took, 1))}
	})
}

// An answer is what a caller does with a task that p has refused.
type answer struct {
	name, about string
	retry       func(p pool, task func())
}

var answers = []answer{
	{"gosched", "calls Gosched", retryingAfter(runtime.Gosched)},
	{"sleep", "sleeps 10 µs", retryingAfter(func() { time.Sleep(retrySleep) })},
	{"timer", "starts a goroutine that waits 100 µs", func(p pool, task func()) {
		go retryingAfter(func() { time.Sleep(retryTimer) })(p, task)
	}},
}

func retryingAfter(pause func()) func(pool, func()) {
	return func(p pool, task func()) {
		for pause(); refused(p.Submit(task)); {
			pause()
		}
	}
}

func retryRows() (all []row) {
	for _, a := range answers {
		for _, size := range []int{1, 2, 16} {
			all = append(all, row{
				name:  fmt.Sprintf("retries-%s-l%d", a.name, size),
				about: fmt.Sprintf("tasks of 100 ns on a pool of %d; a refused caller %s and tries again", size, a.about),
				duels: nonblocking(size, a.on)})
		}
	}
	return all
}

func (a answer) on(open func() pool) side {
	return perTask(func(n int) (func(), func()) {
		p, done := open(), new(countdown)
		task := computing(100 * time.Nanosecond)(done)
		return func() {
			for left := n; left > 0; left -= retryBurst {
				done.Add(min(left, retryBurst))
				for range min(left, retryBurst) {
					if refused(p.Submit(task)) {
						a.retry(p, task)
					}
				}
				done.Wait()
			}
		}, func() { drain(p) }
	})
}

// fullRows ask whether an event loop is refused at once, when waiting would gain it nothing.
func fullRows() (all []row) {
	computeFor := func(slices int) func(*atomic.Bool, chan struct{}) {
		return func(over *atomic.Bool, _ chan struct{}) {
			for i := 0; i < slices && !over.Load(); i++ {
				work.Compute(work.StepsIn(100 * time.Microsecond))
			}
		}
	}
	for _, kind := range []struct {
		name, about string
		task        func(over *atomic.Bool, ended chan struct{})
	}{
		{"blocked", "are blocked", func(_ *atomic.Bool, ended chan struct{}) { <-ended }},
		{"sleeping", "sleep 5 ms", func(*atomic.Bool, chan struct{}) { time.Sleep(5 * time.Millisecond) }},
		{"1ms", "compute for 1 ms", computeFor(10)},
		{"endless", "compute throughout", computeFor(maxTasks)},
	} {
		for _, size := range []int{2, 16} {
			all = append(all, row{
				name: fmt.Sprintf("refused-%s-l%d", kind.name, size), rounds: 3,
				about: fmt.Sprintf("the time of a refused call, every 2 µs, on a pool of %d whose tasks %s", size, kind.about),
				duels: nonblocking(size, func(open func() pool) side { return refusing(open, kind.task) })})
		}
	}
	return all
}

// refusing offers tasks until it has been refused 20,000 times, or half a second has passed.
func refusing(open func() pool, body func(over *atomic.Bool, ended chan struct{})) side {
	return afresh(func(scale float64) score {
		var over atomic.Bool
		p, ended, steps := open(), make(chan struct{}), work.StepsIn(2*time.Microsecond)
		defer func() { over.Store(true); close(ended); drain(p) }()
		task, calls := func() { body(&over, ended) }, make([]float64, 0, scaled(20_000, scale))
		for end := time.Now().Add(time.Duration(scale * float64(time.Second/2))); len(calls) < cap(calls) && time.Now().Before(end); {
			work.Compute(steps)
			start := time.Now()
			if refused(p.Submit(task)) {
				calls = append(calls, float64(time.Since(start)))
			}
		}
		refusals := count("refusals", float64(len(calls)))
		if len(calls) == 0 {
			calls = append(calls, 0)
		}
		return score{nanos("p99 of the call", stat.Quantile(calls, 0.99)), nanos("mean", meanOf(calls)), nanos("longest", slices.Max(calls)), refusals}
	})
}

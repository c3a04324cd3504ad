package main

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/forage/forage/bench/internal/work"
)

// The ordinary suite is what most programs do: after a pause, one caller starts
// a few tasks of some length and waits for them.

const (
	computingProcs = 2   // past this many Ps, a task holds its P instead of computing
	preludeTasks   = 500 // empty ones, to mislead a scheduler that learns
)

// A prelude says when a round runs its empty tasks.
type prelude int

const (
	noPrelude prelude = iota
	beforePause
	afterPause // and so straight before the timed tasks
)

// After fewer empty tasks than this, workers that were woken for the first of them
// are still about, and would hide a slow start.
const longPrelude = 100_000

// A fanOut is the work of one row.
type fanOut struct {
	name, about  string
	procs, tasks int
	length       time.Duration
	prelude      prelude
}

var fanOuts = []fanOut{
	{"2x200us", "2 of 200 µs", 2, 2, 200 * time.Microsecond, noPrelude},
	{"2-after-empty", "2 of 200 µs, 1 ms after 500 empty", 2, 2, 200 * time.Microsecond, beforePause},
	{"8x20us", "8 of 20 µs", 2, 8, 20 * time.Microsecond, noPrelude},
	{"2x2ms", "2 of 2 ms", 2, 2, 2 * time.Millisecond, noPrelude},
	{"8x200us", "8 of 200 µs", 8, 8, 200 * time.Microsecond, noPrelude},
	{"16x2ms", "16 of 2 ms", 16, 16, 2 * time.Millisecond, noPrelude},
	{"48x500us", "48 of 500 µs", 16, 48, 500 * time.Microsecond, noPrelude},
	{"after-empty", "16 of 2 ms, 1 ms after 500 empty", 16, 16, 2 * time.Millisecond, beforePause},
	{"straight-after-empty", "16 of 2 ms, straight after 100,000 empty", 16, 16, 2 * time.Millisecond, afterPause},
	{"64x2ms", "64 of 2 ms", 64, 64, 2 * time.Millisecond, noPrelude},
	{"64-straight-after-empty", "64 of 2 ms, straight after 100,000 empty", 64, 64, 2 * time.Millisecond, afterPause},
}

func ordinaryRows() (all []row) {
	for _, f := range fanOuts {
		if f.procs > computingProcs && !work.HoldsWithoutCore {
			continue
		}
		r := row{name: f.name, about: fmt.Sprintf("one fan-out on %d Ps: %s", f.procs, f.about), procs: f.procs, rounds: 101, separate: true}
		for _, c := range calls {
			r.duels = append(r.duels, duel{c.column, c.original, f.through(c.ours), f.through(c.theirs)})
		}
		all = append(all, r)
	}
	return all
}

// through plays f by one call. The empty tasks and the timed ones are the same
// closure, as they are behind a program's own wrapper, and go to the same group.
func (f fanOut) through(open fanner) side {
	return func(float64) (func() score, func()) {
		var (
			slow  bool         // written by the caller, between fan-outs
			ran   atomic.Int64 // by the tasks
			steps = work.StepsIn(f.length)
		)
		fan := open(func() {
			switch {
			case !slow:
			case f.procs > computingProcs:
				work.Hold(f.length)
			default:
				work.Compute(steps)
			}
			ran.Add(1)
		})
		run := func(n int) {
			fan.run(n)
			expect(int(ran.Swap(0)), n)
		}
		return func() score {
			fan.renew()
			slow = false
			if f.prelude == beforePause {
				run(preludeTasks)
			}
			time.Sleep(nap)
			if f.prelude == afterPause {
				run(longPrelude)
			}
			slow = true
			return toFinish(func() { run(f.tasks) })
		}, fan.release
	}
}

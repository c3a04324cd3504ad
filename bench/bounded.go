package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/forage/forage/bench/internal/work"
)

// The bounded suite is Go's commonest parallel idiom: a loop that starts many
// tasks under a small limit, and so is blocked for most of its time.

const (
	loopTime = 40 * time.Millisecond // of one turn, roughly
	handOver = 5 * time.Microsecond  // about what the originals add to a task; it only sizes a turn
)

// A boundedLoop is the work of one row.
type boundedLoop struct {
	procs, limit, callers int
	mean                  time.Duration // of the tasks' lengths
}

// String names every dimension, so that a pattern in -rows can select by any.
func (l boundedLoop) String() string {
	return fmt.Sprintf("loop-p%d-l%d-%dus-c%d", l.procs, l.limit, l.mean.Microseconds(), l.callers)
}

func boundedLoops() (all []boundedLoop) {
	for _, callers := range []int{1, 4} {
		add := func(procs, limit int, micros ...time.Duration) {
			for _, mean := range micros {
				all = append(all, boundedLoop{procs, limit, callers, mean * time.Microsecond})
			}
		}
		add(computingProcs, computingProcs, 2, 5, 10, 20, 50, 100, 200, 1000)
		if work.HoldsWithoutCore {
			add(8, 8, 200)
			add(16, 16, 500)
			add(32, 32, 1000)
		}
		for _, limit := range []int{1, 4, 10, 32} {
			add(computingProcs, limit, 5, 50)
		}
	}
	return all
}

func boundedRows() (all []row) {
	for _, l := range boundedLoops() {
		r := row{name: l.String(), procs: l.procs,
			about: fmt.Sprintf("tasks of about %v under a limit of %d, on %d Ps; callers: %d", l.mean, l.limit, l.procs, l.callers)}
		for _, pair := range openerPairs {
			r.duels = append(r.duels, pair.duel(l.through))
		}
		r.duels = append(r.duels, duel{onPools.column, "ideal", r.duels[0].ours, afresh(l.ideal)})
		all = append(all, r)
	}
	return all
}

// width is how many tasks can make progress at once.
func (l boundedLoop) width() int { return min(l.procs, l.limit) }

// lengths are uniform within half of the mean, and the same in every turn.
func (l boundedLoop) lengths(scale float64) []time.Duration {
	each := max(1, int(scale*float64(loopTime)/float64(l.mean+handOver)))
	lengths, random := make([]time.Duration, each*l.width()), rand.New(rand.NewPCG(1, 2))
	for i := range lengths {
		lengths[i] = l.mean/2 + time.Duration(random.Int64N(int64(l.mean)))
	}
	return lengths
}

// tasks returns the body of n tasks, and the check that each ran once.
func (l boundedLoop) tasks(scale float64) (n int, body func(int), verify func()) {
	lengths := l.lengths(scale)
	steps, runs := make([]int, len(lengths)), make([]int, len(lengths))
	for i, d := range lengths {
		steps[i] = work.StepsIn(d)
	}
	body = func(i int) { runs[i]++; work.Compute(steps[i]) }
	if l.procs > computingProcs {
		body = func(i int) { runs[i]++; work.Hold(lengths[i]) }
	}
	return len(lengths), body, func() {
		for _, count := range runs {
			expect(count, 1)
		}
	}
}

func (l boundedLoop) through(open opener, scale float64) score {
	n, body, verify := l.tasks(scale)
	defer verify()
	runtime.GC()
	e := open(l.limit, body)
	defer e.release()
	return toFinish(func() { inParts(n, l.callers, e.start); e.wait() })
}

// ideal hands nothing over. Its parts are fixed and a little uneven, so on long
// tasks a pool can beat it.
func (l boundedLoop) ideal(scale float64) score {
	n, body, verify := l.tasks(scale)
	defer verify()
	runtime.GC()
	return toFinish(func() { inParts(n, l.width(), body) })
}

// inParts calls f for each index below n, from goroutines that each loop over a part.
func inParts(n, parts int, f func(i int)) {
	together(parts, func(part int) {
		for i, end := part*n/parts, (part+1)*n/parts; i < end; i++ {
			f(i)
		}
	})
}

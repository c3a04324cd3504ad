package main

import (
	"runtime"
	"sync/atomic"
	"time"

	xerrgroup "golang.org/x/sync/errgroup"

	"github.com/panjf2000/ants/v2"
	"github.com/forage/forage/errgroup"

	"github.com/forage/forage"
	"github.com/forage/forage/bench/internal/stat"
	"github.com/forage/forage/bench/internal/work"
)

// A flood keeps pools full of tasks that compute. The figure is what that costs
// another goroutine.

const (
	floodTasks, floodSlots = 60_000, 900 // over all of a row's pools
	floodTaskTime          = 10 * time.Microsecond
	floodMembers           = 6 // of the multi-pool
)

func floodRow(name, about string, duels ...duel) row {
	return row{name: name, about: about, rounds: 3, duels: duels}
}

var floodRows = []row{
	floodRow("flood", "60,000 tasks of 10 µs on a pool of 900, beside a goroutine that sleeps 1 ms and yields",
		duel{"Submit", "ants", flooding(1, forageOf(floodSlots)), flooding(1, antsOf(floodSlots))},
		duel{"For", "ants", flooding(1, loopingOn(floodSlots)), flooding(1, antsOf(floodSlots))}),
	floodRow("flood-group", "the same goroutine beside a group whose 16 empty tasks each start their successor",
		duel{"errgroup", "x/sync", flooding(1, chaining[errgroup.Group]), flooding(1, chaining[xerrgroup.Group])}),
	floodRow("flood-pools", "the flood on three pools of 300, with a caller each",
		duel{"Submit", "ants", flooding(3, forageOf(floodSlots/3)), flooding(3, antsOf(floodSlots/3))}),
	floodRow("flood-multi", "the same on a multi-pool of 6 × 150", duel{"Submit", "ants",
		flooding(1, submitting(func() pool {
			return must(forage.NewMultiPool(floodMembers, floodSlots/floodMembers, forage.RoundRobin))
		})),
		flooding(1, submitting(func() pool {
			return must(ants.NewMultiPool(floodMembers, floodSlots/floodMembers, ants.RoundRobin))
		}))}),
	{name: "flood-neighbours", about: "3,000 of those on one pool, beside 8 goroutines that never nap",
		rounds: 11, budget: serviceBudget,
		duels: []duel{{"Submit", "ants", floodingBesideNeighbours(foragePool), floodingBesideNeighbours(antsPool)}}},
}

func forageOf(size int) fanner { return submitting(func() pool { return must(forage.NewPool(size)) }) }
func antsOf(size int) fanner   { return submitting(func() pool { return must(ants.NewPool(size)) }) }

func floodTask() func() {
	steps := work.StepsIn(floodTaskTime)
	return func() { work.Compute(steps) }
}

// flooding shares the tasks among some pools, each with a caller of its own.
func flooding(pools int, open fanner) side {
	return afresh(func(scale float64) score {
		fans := make([]fan, pools)
		for i := range fans {
			fans[i] = open(floodTask())
			defer fans[i].release()
		}
		return score{nanos("median yield", medianYield(func() {
			together(pools, func(i int) { fans[i].run(shrunk(floodTasks/pools, scale)) })
		}))}
	})
}

// chaining keeps a group busy with empty tasks, 20 in place of each task of a flood.
func chaining[G any, P interface {
	*G
	group
}](func()) fan {
	return fan{func() {}, func(n int) {
		var left atomic.Int64
		var next func() error
		g := P(new(G))
		left.Store(20 * int64(n))
		next = func() error {
			if left.Add(-1) > 0 {
				g.Go(next)
			}
			return nil
		}
		for range chains {
			g.Go(next)
		}
		check(g.Wait())
	}, func() {}}
}

// medianYield is the usual wait in the runtime's global queue, which is also where
// a goroutine goes that was preempted, or that the network has readied.
func medianYield(flood func()) float64 {
	var (
		over   atomic.Bool
		yields []float64
	)
	go func() { flood(); over.Store(true) }()
	for more := true; more; more = !over.Load() {
		time.Sleep(nap)
		yields = append(yields, timed(runtime.Gosched))
	}
	return stat.Median(yields)
}

func floodingBesideNeighbours(open func() pool) side {
	return afresh(func(scale float64) score {
		fan := submitting(open)(floodTask())
		defer fan.release()
		defer startNeighbours(neighbours, neighbourPeriod, carryOn)()
		return toFinish(func() { fan.run(shrunk(3000, scale)) })
	})
}

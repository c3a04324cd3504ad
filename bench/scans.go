package main

import (
	"runtime"
	"sync/atomic"
	"time"
	_ "unsafe" // for go:linkname

	"github.com/panjf2000/ants/v2"

	"github.com/forage/forage"
	"github.com/forage/forage/bench/internal/work"
)

// The scans suite is the calls that may have to look at every P's share of a
// pool. Each turn has a fresh pool, to which every P has submitted.

const (
	scanProcs            = 64
	scanMembers, perEach = 100, 100 // of the multi-pool
	scanBudget           = 3 * time.Second
)

var scanRows = []row{
	{name: "least-tasks", about: "50,000 empty tasks on a LeastTasks multi-pool of 100",
		procs: scanProcs, rounds: 11, budget: scanBudget, duels: []duel{{"MultiPool", "ants",
			leastTasks(func() pool { return must(forage.NewMultiPool(scanMembers, perEach, forage.LeastTasks)) }),
			leastTasks(func() pool { return must(ants.NewMultiPool(scanMembers, perEach, ants.LeastTasks)) })}}},
	{name: "refusal", about: "a full non-blocking pool refuses a task",
		procs: scanProcs, rounds: 11, budget: scanBudget, duels: nonblocking(wide, refusal)},
	{name: "free", about: "an idle pool reports its free slots",
		procs: scanProcs, rounds: 11, budget: scanBudget,
		duels: []duel{{"Free", "ants", free(foragePool), free(antsPool)}}},
}

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

func currentP() int {
	id := procPin()
	procUnpin()
	return id
}

// onEveryP returns once a call of use has begun and ended on each P.
func onEveryP(use func()) {
	procs := runtime.GOMAXPROCS(0)
	visited := make([]atomic.Bool, procs)
	var visits atomic.Int64
	together(procs, func(int) {
		for visits.Load() < int64(procs) {
			if id := currentP(); !visited[id].Load() {
				if use(); currentP() == id && !visited[id].Swap(true) {
					visits.Add(1)
				}
			}
			work.Hold(nap) // so that the others must take other Ps
		}
	})
}

// usedByAll returns p, idle, after every P has had n tasks in it at once.
func usedByAll(p pool, n int) pool {
	done := new(countdown)
	onEveryP(func() {
		gate := make(chan struct{})
		defer close(gate)
		done.Add(n)
		for range n {
			insist(p, func() { <-gate; done.Done() })
		}
	})
	done.Wait()
	return p
}

func leastTasks(open func() pool) side {
	return afresh(func(scale float64) score {
		p := usedByAll(open(), shrunk(scanMembers, scale))
		defer drain(p)
		n := shrunk(50_000, scale)
		task, wait := counted(n)
		return toFinish(func() {
			for range n {
				check(p.Submit(task))
			}
			wait()
		})
	})
}

func refusal(open func() pool) side {
	return afresh(func(scale float64) score {
		p, gate, started := usedByAll(open(), 1), make(chan struct{}), new(countdown)
		defer drain(p)
		defer close(gate)
		started.Add(wide)
		for range wide {
			insist(p, func() { started.Done(); <-gate })
		}
		started.Wait()

		n, refusals := shrunk(100_000, scale), 0
		took := timed(func() {
			for range n {
				if p.Submit(func() {}) != nil {
					refusals++
				}
			}
		})
		expect(refusals, n)
		return score{nanos("a call", took/float64(n))}
	})
}

func free(open func() pool) side {
	return afresh(func(scale float64) score {
		p, n := usedByAll(open(), 1), shrunk(200_000, scale)
		defer drain(p)
		least := wide
		took := timed(func() {
			// A call through an interface would cost as much as ants' Free itself.
			switch p := p.(type) {
			case *forage.Pool:
				for range n {
					least = min(least, p.Free())
				}
			case *ants.Pool:
				for range n {
					least = min(least, p.Free())
				}
			}
		})
		if least < 0 {
			panic("an idle pool is over its size")
		}
		return score{nanos("a call", took/float64(n))}
	})
}

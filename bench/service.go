package main

import (
	"context"
	"crypto/sha256"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alitto/pond/v2"

	"github.com/forage/forage"
	"github.com/forage/forage/bench/internal/stat"
	"github.com/forage/forage/bench/internal/work"
)

// The service suite is a pool as one part of a program that has other things to do.

const (
	serviceBudget           = 3 * time.Second
	neighbours              = 8
	neighbourPeriod         = 500 * time.Microsecond
	backlogSize, backlogLen = 4, 100
)

var serviceRows = []row{
	{name: "neighbours", about: "200 tasks beside 8 goroutines that compute, and nap every 500 µs",
		rounds: 11, budget: serviceBudget, duels: besideNeighbours(napBriefly)},
	{name: "neighbours-no-nap", about: "200 tasks beside 8 goroutines that compute, and never nap",
		rounds: 11, budget: serviceBudget, duels: besideNeighbours(carryOn)},
	{name: "burst", about: "5,000 hashes into a non-blocking pool of 1,000, retried at once",
		rounds: 51, budget: serviceBudget, duels: nonblocking(wide, burst)},
	{name: "backlog", about: "2 ms tasks on a pool of 4, with a backlog of 100 kept full",
		rounds: 5, budget: serviceBudget,
		duels: []duel{{"Submit", "pond", fullBacklog(forageBacklog), fullBacklog(pondBacklog)}}},
	{name: "quiet", about: "pairs of 20 µs tasks; between them the caller sleeps 200 µs",
		rounds: 11, budget: serviceBudget, duels: quietly(time.Sleep)},
	{name: "quiet-awake", about: "pairs of 20 µs tasks; between them the caller computes for 200 µs",
		rounds: 11, budget: serviceBudget, duels: quietly(func(d time.Duration) { work.Compute(work.StepsIn(d)) })},
}

func besideNeighbours(pause func()) (duels []duel) {
	through := func(open fanner) side {
		return afresh(func(scale float64) score {
			steps := work.StepsIn(200 * time.Microsecond)
			fan := open(func() { work.Compute(steps); time.Sleep(10 * time.Millisecond) })
			defer fan.release()
			defer startNeighbours(neighbours, neighbourPeriod, pause)()
			fan.renew()
			return toFinish(func() { fan.run(shrunk(200, scale)) })
		})
	}
	for _, column := range []string{"Submit", "errgroup"} {
		c := named(calls, column)
		duels = append(duels, duel{c.column, c.original, through(c.ours), through(c.theirs)})
	}
	return duels
}

// What a neighbour does between two periods of computing.
func napBriefly() { time.Sleep(time.Microsecond) }
func carryOn()    {}

// startNeighbours starts n goroutines that compute, and call pause once a period.
// It returns once all of them compute.
func startNeighbours(n int, period time.Duration, pause func()) (stop func()) {
	var (
		started, all sync.WaitGroup
		stopped      atomic.Bool
	)
	steps := work.StepsIn(period)
	started.Add(n)
	for range n {
		all.Go(func() {
			started.Done()
			for !stopped.Load() {
				work.Compute(steps)
				pause()
			}
		})
	}
	started.Wait()
	return func() { stopped.Store(true); all.Wait() }
}

// insist submits task until it is accepted, and reports whether it was ever refused.
func insist(p pool, task func()) (wasRefused bool) {
	for refused(p.Submit(task)) {
		wasRefused = true
	}
	return wasRefused
}

// burst counts the tasks that were refused, not the refusals, of which a pool
// would have more merely by refusing faster.
func burst(open func() pool) side {
	return func(scale float64) (func() score, func()) {
		p, done, n := open(), new(countdown), shrunk(5000, scale)
		data := make([]byte, 1024)
		task := func() { sha256.Sum256(data); done.Done() }
		return func() score {
			refusals := 0.0
			time.Sleep(nap)
			done.Add(n)
			s := toFinish(func() {
				for range n {
					if insist(p, task) {
						refusals++
					}
				}
				done.Wait()
			})
			return append(s, count("tasks refused", refusals))
		}, func() { drain(p) }
	}
}

func forageBacklog() pool { return must(forage.NewPool(backlogSize, forage.WithBacklog(backlogLen))) }
func pondBacklog() pool   { return pondPool{pond.NewPool(backlogSize, pond.WithQueueSize(backlogLen))} }

type pondPool struct{ pond pond.Pool }

func (p pondPool) Submit(task func()) error             { return p.pond.Go(task) }
func (p pondPool) ReleaseContext(context.Context) error { p.pond.StopAndWait(); return nil }

func fullBacklog(open func() pool) side {
	return afresh(func(scale float64) score {
		n := shrunk(800, scale)
		waits, places := make([]time.Duration, n), make([]int64, n)
		var started atomic.Int64
		p := open()
		for i := range n {
			called := time.Now()
			check(p.Submit(func() {
				waits[i], places[i] = time.Since(called), started.Add(1)
				time.Sleep(2 * time.Millisecond)
			}))
		}
		drain(p)
		expect(int(started.Load()), n)
		return score{nanos("p99 wait", stat.Quantile(waits, 0.99)), count("most overtaken by", float64(mostOvertaken(places))).atWorst()}
	})
}

// mostOvertaken is given each task's place in the order of starting, and returns
// the greatest number of later tasks that started before any one.
func mostOvertaken(places []int64) (most int) {
	for i, own := range places {
		by := 0
		for _, later := range places[i+1:] {
			if later < own {
				by++
			}
		}
		most = max(most, by)
	}
	return most
}

// quietly submits a pair of tasks, waits for both and pauses, over and over.
// An idle runtime may stretch a sleep this short to a millisecond, which is why
// there is also a row whose caller stays awake.
func quietly(pause func(time.Duration)) []duel {
	on := func(open func() pool) side {
		return func(scale float64) (func() score, func()) {
			p, done, steps := open(), new(countdown), work.StepsIn(20*time.Microsecond)
			waits := make([]time.Duration, 2*shrunk(250, scale))
			return func() score {
				for pair := 0; pair < len(waits); pair += 2 {
					pause(200 * time.Microsecond)
					done.Add(2)
					for i := pair; i < pair+2; i++ {
						called := time.Now()
						check(p.Submit(func() { waits[i] = time.Since(called); work.Compute(steps); done.Done() }))
					}
					done.Wait()
				}
				return score{nanos("p99 wait", stat.Quantile(waits, 0.99))}
			}, func() { drain(p) }
		}
	}
	return []duel{{"Submit", "ants", on(foragePool), on(antsPool)}}
}

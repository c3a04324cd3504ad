package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/forage/forage/bench/internal/stat"
)

const (
	meanWork = 10 * time.Millisecond // uniform, from half of this to one and a half
	deadline = 100 * time.Millisecond

	burstEvery   = 250 * time.Millisecond
	burstPerSlot = 5
	clumpEvery   = 10 * time.Millisecond
)

// A load is Poisson arrivals at that multiple of capacity, or one of the constants.
type load float64

const (
	bursts load = 0

	// clumps is 10× as a server sees it whose CPUs are busy: it polls the network
	// every clumpEvery, and finds many requests at once.
	clumps load = -1
)

func (l load) String() string {
	switch l {
	case clumps:
		return "10× in clumps"
	case bursts:
		return "bursts"
	}
	return fmt.Sprintf("%g×", float64(l))
}

// A request is due at some time after the start, and takes a slot for work.
type request struct{ due, work time.Duration }

// A scene is a limiter's size, and how long requests arrive for.
type scene struct {
	size   int
	length time.Duration
}

// timetable returns the requests of a load in order, the same every time.
func (s scene) timetable(l load) (requests []request) {
	if l == clumps {
		requests = s.timetable(10)
		for i := range requests {
			requests[i].due = requests[i].due.Truncate(clumpEvery)
		}
		return requests
	}
	random := rand.New(rand.NewPCG(1, 2))
	for due := time.Duration(0); due < s.length; {
		requests = append(requests, request{due, meanWork/2 + time.Duration(random.Int64N(int64(meanWork)))})
		if l != bursts {
			due += time.Duration(random.ExpFloat64() * float64(meanWork) / (float64(l) * float64(s.size)))
		} else if len(requests)%(burstPerSlot*s.size) == 0 {
			due += burstEvery
		}
	}
	return requests
}

// A result is what became of a load.
type result struct {
	// goodput is the answers that met their deadline before the scene ended, as a
	// percentage of capacity; for bursts, of the requests.
	goodput float64
	median  time.Duration // of those answers' latencies
}

// A sender makes a request, and returns nil if its work was done.
type sender func(ctx context.Context, work time.Duration) error

// offer sends each request when it is due, whatever became of earlier ones. Latency
// and deadline count from then, so a stall is not hidden.
func (s scene) offer(l load, send sender) result {
	var (
		requests  = s.timetable(l)
		pending   sync.WaitGroup
		mu        sync.Mutex
		latencies []time.Duration // guarded by mu
		start     = time.Now()
	)
	for _, r := range requests {
		due := start.Add(r.due)
		time.Sleep(time.Until(due))
		pending.Go(func() {
			ctx, cancel := context.WithDeadline(context.Background(), due.Add(deadline))
			defer cancel()
			err := send(ctx, r.work)
			if took := time.Since(due); err == nil && took <= deadline && r.due+took <= s.length {
				mu.Lock()
				defer mu.Unlock()
				latencies = append(latencies, took)
			}
		})
	}
	pending.Wait()
	if len(latencies) == 0 {
		return result{}
	}
	possible := float64(s.size) * float64(s.length) / float64(meanWork)
	if l == bursts {
		possible = float64(len(requests))
	}
	return result{100 * float64(len(latencies)) / possible, stat.Median(latencies)}
}

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/forage/forage/bench/internal/format"
	"github.com/forage/forage/bench/internal/stat"
)

const deadline = 300 * time.Millisecond

// A phase is a stretch of steady load.
type phase struct {
	name    string
	length  time.Duration
	rate    float64       // requests a second
	service time.Duration // what each asks of the backend
}

// A scene is a real backend and the load on it.
type scene struct {
	title  string
	slots  int // how many calls the backend serves at once
	phases []phase
	serve  func(ctx context.Context, service time.Duration) error
}

// overload returns a quarter of length at the light load and the rest at the heavy one.
// That is scored in two halves, to tell finding the limit from keeping it.
func overload(length time.Duration, light, heavy phase) []phase {
	light.name, light.length = "light load", length/4
	heavy.length = length * 3 / 8
	later := heavy
	heavy.name, later.name = "overload, first half", "second half"
	return []phase{light, heavy, later}
}

// A tally is what became of the requests that arrived in one phase.
type tally struct {
	offered   int
	latencies []time.Duration // of those answered in time
}

// offer sends Poisson arrivals, each when it is due. Latency and deadline count from
// then, so a stall of this process is not hidden. It returns the backend's first
// error that the deadline does not explain.
func (s scene) offer(do limiter) (tallies []tally, failure error) {
	var (
		mu      sync.Mutex // guards the latencies and failure
		pending sync.WaitGroup
		random  = rand.New(rand.NewPCG(1, 2))
		due     = time.Now()
		end     = due
	)
	tallies = make([]tally, len(s.phases))
	send := func(i int, due time.Time) {
		ctx, cancel := context.WithDeadline(context.Background(), due.Add(deadline))
		defer cancel()
		var err error
		refusal := do(ctx, func() { err = s.serve(ctx, s.phases[i].service) })
		took := time.Since(due)
		if refusal != nil || took >= deadline {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			tallies[i].latencies = append(tallies[i].latencies, took)
		} else if failure == nil {
			failure = err
		}
	}
	for i, p := range s.phases {
		for end = end.Add(p.length); due.Before(end); {
			arrival := due
			time.Sleep(time.Until(arrival))
			tallies[i].offered++
			pending.Go(func() { send(i, arrival) })
			due = due.Add(time.Duration(random.ExpFloat64() / p.rate * float64(time.Second)))
		}
	}
	pending.Wait()
	return tallies, failure
}

// compare offers the same load to each contender in turn.
func (s scene) compare(contenders ...contender) (format.Table, error) {
	t := format.Table{Labels: 1, Header: []string{"limit"}, Title: fmt.Sprintf(
		"%s. Answered within %v: a second, as a share of what was possible, and their median latency", s.title, deadline)}
	for _, p := range s.phases {
		t.Header = append(t.Header, p.name)
	}
	for _, c := range contenders {
		do, release := c.open()
		tallies, err := s.offer(do)
		release()
		if err != nil {
			return t, fmt.Errorf("%s: the backend failed: %w", c.name, err)
		}
		row := []string{c.name}
		for i, p := range s.phases {
			row = append(row, s.cell(p, tallies[i]))
		}
		t.Rows = append(t.Rows, row)
	}
	return t, nil
}

func (s scene) cell(p phase, t tally) string {
	answered := float64(len(t.latencies))
	if answered == 0 {
		return "0"
	}
	possible := min(float64(t.offered), float64(s.slots)*float64(p.length)/float64(p.service))
	return fmt.Sprintf("%.0f (%.0f%%, %.0f ms)", answered/p.length.Seconds(), 100*answered/possible, 1000*stat.Median(t.latencies).Seconds())
}

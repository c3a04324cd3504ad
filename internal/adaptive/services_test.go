package adaptive_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	runLength = 240 // in mean call times, as is the next
	patience  = 8
)

// A service is a backend, its clients, and what happens to them in one run.
type service struct {
	Slots     int           // calls that the backend serves at once, or 0 if there is no bottleneck
	WhenFull  string        // "queues"; "deaf", which also finishes abandoned work; or "refuses"
	Call      time.Duration // the mean time to serve one
	Lengths   string        // "even", "log-normal", or "routes", of which one is quick and one slow
	Demand    float64       // the calls that the patient clients would have running at once
	Arrivals  string        // "singly", "bursts", or "loop", in which each client waits for its answer
	Event     string        // after a quarter of the run: "none", "slows" or "hangs"
	Deadline  string        // is on the "request", in the "handler", or at the "client"
	Impatient float64       // further clients, as a share of the patient ones, who hang up early
	Barred    float64       // further clients, who are refused whatever the load
	Streams   int           // open throughout, at no cost to the backend
	Tenants   bool          // each kind of client has sub-pools of its own
	RPC       bool          // calls report errors as an RPC server's do, and streams do not flush
}

func pick[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

func drawService(seed uint64) service {
	r := rand.New(rand.NewPCG(seed, 0))
	s := service{
		Slots:     pick(r, 0, 8, 24),
		WhenFull:  pick(r, "queues", "deaf", "refuses"),
		Call:      pick(r, 50*ms, 200*ms, time.Second, 5*time.Second),
		Lengths:   pick(r, "even", "even", "log-normal", "log-normal", "routes"),
		Demand:    5 + 85*r.Float64(),
		Arrivals:  pick(r, "singly", "singly", "bursts", "bursts", "loop"),
		Event:     pick(r, "none", "slows", "hangs"),
		Deadline:  pick(r, "request", "handler", "client"),
		Impatient: pick(r, 0, 0.1, 0.4),
		Barred:    pick(r, 0, 0, 0, 0.1, 0.5),
		Streams:   pick(r, 0, 40, 150),
		Tenants:   r.IntN(4) == 0,
		RPC:       r.IntN(4) == 0,
	}
	if s.Slots > 0 {
		s.Demand = float64(s.Slots) * (0.5 + 2.5*r.Float64())
	}
	return s
}

// calls returns n mean call times.
func (s *service) calls(n float64) time.Duration { return time.Duration(n * float64(s.Call)) }

// work draws the length of a call.
func (s *service) work(r *rand.Rand) time.Duration {
	const sigma = 0.8
	even := 0.5 + r.Float64()
	switch {
	case s.Lengths == "even":
		return s.calls(even)
	case s.Lengths == "log-normal":
		return s.calls(math.Exp(sigma * (r.NormFloat64() - sigma/2)))
	case r.IntN(5) == 0:
		return s.calls(4 * even)
	}
	return s.calls(even / 4)
}

// A backend is the state of a service's backend. Times are since the run began.
type backend struct {
	*service
	busyUntil []time.Duration // when each call in service ends, in order
}

// call returns when the answer is ready for a call that comes at now, and whose caller
// waits until leave. It reports false if that answer is a refusal.
func (b *backend) call(now, work, leave time.Duration) (ready time.Duration, served bool) {
	ended, _ := slices.BinarySearch(b.busyUntil, now+1)
	b.busyUntil = b.busyUntil[ended:]
	start := now
	if b.Slots > 0 && len(b.busyUntil) >= b.Slots {
		if b.WhenFull == "refuses" {
			return now + b.refusalTime(), false
		}
		start = b.busyUntil[len(b.busyUntil)-b.Slots]
	}
	ready = b.finish(start, work)
	free := ready
	if b.WhenFull != "deaf" {
		free = min(ready, leave)
	}
	if b.Slots > 0 && free > start {
		i, _ := slices.BinarySearch(b.busyUntil, free)
		b.busyUntil = slices.Insert(b.busyUntil, i, free)
	}
	return ready, true
}

func (s *service) refusalTime() time.Duration { return s.Call / 50 }

// finish returns when work that begins at start is done.
func (s *service) finish(start, work time.Duration) time.Duration {
	from := s.calls(runLength / 4)
	switch hang := s.calls(runLength / 16); {
	case s.Event == "slows" && from <= start && start < 2*from:
		return start + 4*work
	case s.Event == "hangs" && from < start+work && start < from+hang:
		return start + work + min(hang, from+hang-start)
	}
	return start + work
}

// worth returns what an answer to a call of that length counts for. The routes count in
// proportion to their mean lengths. Otherwise a backend that times out the whole of the
// slow route, and so has more time for the quick one, would seem to be at its best.
func (s *service) worth(work time.Duration) float64 {
	switch {
	case s.Lengths != "routes" || *countAnswers:
		return 1
	case work > s.Call:
		return 4
	}
	return 0.25
}

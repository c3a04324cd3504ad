// Package backends describes eight backends of unknown size, the requests that
// arrive at them, and how a concurrency limiter in front of them is scored.
//
// Times are since the run began.
package backends

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"time"
)

const (
	// Ceiling is all that a limiter is told about a backend.
	Ceiling = 512
	// PhaseLength is how long each phase lasts.
	PhaseLength = 30 * time.Second
	// Grace is the start of each phase, which is not scored.
	Grace = 10 * time.Second

	maxDeadline = 500 * time.Millisecond
	// deadlineRatio is the least number of service times in a deadline.
	deadlineRatio = 5
)

// A Setting is the scale of a backend.
type Setting struct {
	Slots    int
	Service  time.Duration
	Deadline time.Duration
	Slowdown int // the factor by which the backends that slow down do so
}

// Draw picks 4 to 100 slots and a service time of 5 to 50 ms, both uniform in
// their logarithms, a deadline of 150 to 500 ms, and a slowdown of 3 or 4.
func Draw(seed uint64) Setting {
	r := rand.New(rand.NewPCG(seed, 0))
	between := func(lo, hi float64) time.Duration {
		return time.Duration(math.Round(lo * math.Pow(hi/lo, r.Float64())))
	}
	return Setting{
		Slots:    int(between(4, 100)),
		Service:  between(5, 50) * time.Millisecond,
		Deadline: time.Duration(150+r.IntN(351)) * time.Millisecond,
		Slowdown: 3 + r.IntN(2),
	}
}

// A Phase is a backend's state, and its load, for one PhaseLength.
type Phase struct {
	Slots   int           // calls served at once, or 0 if there is no bottleneck
	Service time.Duration // the mean time to serve one
	Rate    float64       // requests a second
}

// A Backend serves calls in their order of arrival.
type Backend struct {
	Name     string
	Phases   []Phase
	Deadline time.Duration // from a request's arrival
	Burst    int           // requests that arrive together
	Sigma    float64       // the standard deviation of the logarithm of a request's work
	Deaf     bool          // it finishes work whose caller has gone
	Thrashes bool          // it has no queue, and slows down past its slots
}

// All returns the eight backends at the scale s. Each keeps its deadline at five
// of its longest mean service times or more: by a later deadline, up to 500 ms,
// and past that by a shorter service time.
func All(s Setting) []Backend {

	build := func(b Backend, name string, slowdown int, phases ...relativePhase) Backend {
		ratio := time.Duration(deadlineRatio * slowdown)
		service := min(s.Service, maxDeadline/ratio)
		b.Name, b.Deadline = name, max(s.Deadline, ratio*service)
		b.Burst, b.Sigma = max(b.Burst, 1), max(b.Sigma, 0.1)
		for _, p := range phases {
			rate := p.load * float64(s.Slots) / service.Seconds()
			b.Phases = append(b.Phases, Phase{p.slots, service * time.Duration(p.slowdown), rate})
		}
		return b
	}
	type p = relativePhase
	n, k := s.Slots, s.Slowdown
	return []Backend{
		build(Backend{}, "slows", k, p{n, 1, 0.7}, p{n, k, 0.7}, p{n, 1, 0.7}),
		build(Backend{Deaf: true}, "slows-deaf", k, p{n, 1, 0.7}, p{n, k, 0.7}, p{n, 1, 0.7}),
		build(Backend{}, "loses-slots", 1, p{n, 1, 0.9}, p{(n + 3) / 6, 1, 0.9}, p{n, 1, 0.9}),
		build(Backend{Deaf: true}, "overloaded", 1, p{n, 1, 4}),
		build(Backend{Thrashes: true}, "thrashes", 1, p{n, 1, 0.6}, p{n, 1, 2.5}, p{n, 1, 0.6}),
		build(Backend{Sigma: 0.8}, "uneven", 1, p{n, 1, 0.6}, p{n, 1, 2}),
		build(Backend{}, "farther", 10, p{0, 1, 0.3}, p{0, 10, 0.3}),
		build(Backend{Burst: 40}, "bursts", 1, p{0, 1, 0.25}, p{0, 1, 1}),
	}
}

// A relativePhase is a Phase in terms of a Setting.
type relativePhase struct {
	slots, slowdown int
	load            float64 // as a share of what all slots serve before any slowdown
}

func (b Backend) String() string {
	first := b.Phases[0]
	return fmt.Sprintf("%s (%d slots, service %v, deadline %v)", b.Name, first.Slots, first.Service, b.Deadline)
}

// At returns the phase at time t. The last one never ends.
func (b *Backend) At(t time.Duration) Phase {
	return b.Phases[min(int(t/PhaseLength), len(b.Phases)-1)]
}

// A Request is one caller's need.
type Request struct {
	Arrival, Deadline time.Duration
	Work              float64 // in mean service times
}

// Requests yields the Poisson arrivals of all phases, in order.
func (b *Backend) Requests(seed uint64) iter.Seq[Request] {
	return func(yield func(Request) bool) {
		r := rand.New(rand.NewPCG(seed, 1))
		end := time.Duration(len(b.Phases)) * PhaseLength
		for t := time.Duration(0); ; {
			t += time.Duration(r.ExpFloat64() * float64(b.Burst) / b.At(t).Rate * float64(time.Second))
			if t >= end {
				return
			}
			for range b.Burst {
				work := math.Exp(b.Sigma * (r.NormFloat64() - b.Sigma/2))
				if !yield(Request{t, t + b.Deadline, work}) {
					return
				}
			}
		}
	}
}

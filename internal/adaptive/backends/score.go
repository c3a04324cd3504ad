package backends

import (
	"math"
	"slices"
	"time"
)

// A Score counts what became of the requests that arrived in each phase after its
// Grace. It is not safe for concurrent use.
type Score struct {
	backend *Backend
	phases  []tally

	// BySecond counts all answers in time, by the second in which their requests arrived.
	BySecond []float64
}

type tally struct {
	feasible  int             // requests that an idle backend would answer in time
	work      time.Duration   // the slot time that all requests ask for before their deadlines
	latencies []time.Duration // of those answered in time
}

// A Result is a limiter's score in one phase, or the worst of several.
type Result struct {
	// Share is the requests answered in time over those that could have been: all
	// that an idle backend would answer, or as many as keep every slot busy.
	Share float64
	// Latency is the median time from arrival to answer, in mean service times.
	Latency float64
}

// NewScore returns an empty score.
func NewScore(b *Backend) *Score {
	return &Score{b, make([]tally, len(b.Phases)), make([]float64, len(b.Phases)*int(PhaseLength/time.Second))}
}

// Arrived must be called for every request, whatever becomes of it.
func (s *Score) Arrived(r Request) {
	if r.Arrival%PhaseLength < Grace {
		return
	}
	t := &s.phases[r.Arrival/PhaseLength]
	service := time.Duration(r.Work * float64(s.backend.At(r.Arrival).Service))
	t.work += min(service, s.backend.Deadline)
	if service <= s.backend.Deadline {
		t.feasible++
	}
}

// Answered notes that r got its answer at now. A late one counts for nothing.
func (s *Score) Answered(r Request, now time.Duration) {
	if now > r.Deadline {
		return
	}
	s.BySecond[r.Arrival/time.Second]++
	if r.Arrival%PhaseLength >= Grace {
		t := &s.phases[r.Arrival/PhaseLength]
		t.latencies = append(t.latencies, now-r.Arrival)
	}
}

// Phase returns the result of phase i.
func (s *Score) Phase(i int) Result {
	t, p := &s.phases[i], s.backend.Phases[i]
	if t.feasible == 0 {
		return Result{Share: 1}
	}
	if len(t.latencies) == 0 {
		return Result{Latency: math.Inf(1)}
	}
	possible := float64(t.feasible)
	if p.Slots > 0 {
		possible *= min(1, float64(p.Slots)*float64(PhaseLength-Grace)/float64(t.work))
	}
	slices.Sort(t.latencies)
	median := t.latencies[len(t.latencies)/2]
	return Result{float64(len(t.latencies)) / possible, float64(median) / float64(p.Service)}
}

// Worst returns the least share and the greatest latency of any phase.
func (s *Score) Worst() Result {
	worst := Result{Share: 1}
	for i := range s.phases {
		r := s.Phase(i)
		worst = Result{min(worst.Share, r.Share), max(worst.Latency, r.Latency)}
	}
	return worst
}

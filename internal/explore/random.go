package explore

import (
	"math/bits"
	"math/rand/v2"
)

// maxDemotions is the most times that a random run is expected to demote the
// running thread.
const maxDemotions = 8

// A randomizer gives each thread a random priority and always runs the highest.
// Now and then it demotes the running thread below all others, which keeps that
// one still for long: just what most races need.
type randomizer struct {
	rng      *rand.Rand
	priority [maxThreads]int
	lowest   int
	odds     int    // against a demotion at any one decision
	asked    int    // decisions in this run
	picks    []pick // the schedule so far
}

// reset prepares for a run that is about as long as the last one.
func (z *randomizer) reset() {
	z.odds = 2 + z.asked/(1+z.rng.IntN(maxDemotions))
	z.asked, z.lowest, z.picks = 0, 0, z.picks[:0]
}

func (z *randomizer) admit(id int) { z.priority[id] = z.rng.IntN(1 << 30) }

func (z *randomizer) decide(r *run, d decision) int {
	v := d.free.first()
	if d.thread {
		v = z.highest(r, d)
	} else if d.free.rest() != 0 || z.rng.IntN(3) == 0 {
		v = z.any(d.all)
	}
	if v != d.free.first() {
		z.picks = append(z.picks, pick{int32(r.points), int32(v)})
	}
	return v
}

func (z *randomizer) highest(r *run, d decision) int {
	z.asked++
	if z.rng.IntN(z.odds) == 0 {
		z.lowest--
		z.priority[r.self.id] = z.lowest
	}
	// A timer that sets itself again would win for ever on priority.
	if timers := d.all & r.timers; timers != 0 && z.rng.IntN(z.odds) == 0 {
		return z.any(timers)
	}
	candidates := d.fair &^ r.timers
	best := candidates.first()
	for s := candidates.rest(); s != 0; s = s.rest() {
		if z.priority[s.first()] > z.priority[best] {
			best = s.first()
		}
	}
	return best
}

func (z *randomizer) any(s set) int {
	for n := z.rng.IntN(bits.OnesCount64(uint64(s))); n > 0; n-- {
		s = s.rest()
	}
	return s.first()
}

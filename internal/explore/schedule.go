package explore

import (
	"fmt"
	"strconv"
	"strings"
)

// A decision is what the explorer may do at a point.
type decision struct {
	thread bool // the values are thread ids
	all    set
	fair   set // all but the threads that wait their turn after a Yield
	free   set // those that cost nothing; the first is the default
}

// A pick is a decision that did not take its default.
type pick struct {
	point int32 // counted from 1
	value int32
}

// A chooser makes the decisions of one run: first those in its script, and
// after that the defaults or, if random is set, that one's.
type chooser struct {
	script []pick
	late   bool // there are also points after writes

	frontier *frontier // if set, is told of the roads not taken
	random   *randomizer

	// Before this point, a thread that is able to go on does, and nobody needs
	// to hear of it. Most points are such.
	quietUntil int
}

// decide returns the value that d takes.
func (r *run) decide(d decision) int {
	if r.points++; r.points > maxPoints {
		r.fail(fmt.Sprintf("livelock: no end after %d steps", maxPoints))
	}
	v := d.free.first()
	switch {
	case len(r.script) > 0:
		if p := r.script[0]; int(p.point) == r.points {
			v, r.script = int(p.value), r.script[1:]
			if !d.all.has(v) {
				r.fail(diverged)
			}
		}
	case r.calm || d.all.rest() == 0:
	case r.random != nil:
		v = r.random.decide(r, d)
	case r.frontier != nil:
		if !r.frontier.branch(r.points, d, r.state(d)) {
			r.frontier = nil
		}
	}

	switch {
	case len(r.script) > 0:
		r.quietUntil = min(int(r.script[0].point), maxPoints)
	case r.random != nil, r.frontier != nil && r.frontier.canPreempt():
		r.quietUntil = 0
	default:
		r.quietUntil = maxPoints
	}
	return v
}

// state hashes all that the future of the run depends on as it comes to d.
func (r *run) state(d decision) uint64 {
	h := mix(mix(r.sum, uint64(r.ready)), uint64(d.free))
	if !d.thread {
		h = mix(h, uint64(r.self.id))
	}
	for s := r.yielded; s != 0; s = s.rest() {
		h = mix(mix(h, uint64(s)), uint64(r.threads[s.first()].behind))
	}
	return h
}

const diverged = "the schedule does not fit the program, which has changed or is not deterministic"

// A schedule determines a run. As text it is "s", or "l" if it has late points,
// and then "-point.value" for each pick.
type schedule struct {
	picks []pick
	late  bool
}

func (s schedule) String() string {
	b := []byte("s")
	if s.late {
		b[0] = 'l'
	}
	for _, p := range s.picks {
		b = fmt.Appendf(b, "-%d.%d", p.point, p.value)
	}
	return string(b)
}

func parseSchedule(text string) (schedule, error) {
	fields := strings.Split(text, "-")
	s := schedule{late: fields[0] == "l"}
	if !s.late && fields[0] != "s" {
		return s, fmt.Errorf("explore: schedule %q does not start with s or l", text)
	}
	last := uint64(0)
	for _, f := range fields[1:] {
		p, v, _ := strings.Cut(f, ".")
		point, errP := strconv.ParseUint(p, 10, 31)
		value, errV := strconv.ParseUint(v, 10, 31)
		if errP != nil || errV != nil || point <= last {
			return s, fmt.Errorf("explore: schedule %q: %q is not point.value with a rising point", text, f)
		}
		last = point
		s.picks = append(s.picks, pick{int32(point), int32(value)})
	}
	return s, nil
}

package adaptive

import (
	"slices"
	"sort"
	"time"

	"github.com/forage/forage/internal/adaptive/backends"
)

// The model sheds as a pool does that is given these times, which are the least defaults.
const (
	shedTarget   = 5 * time.Millisecond
	shedInterval = 100 * time.Millisecond
)

// A sim is a discrete-event simulation of a pool that sheds, in front of a backend.
type sim struct {
	c      *controller
	server *backends.Server
	score  *backends.Score

	noContext bool // calls run to their ends, as Submit's tasks do

	now       time.Duration
	running   []simCall          // by their ends
	line      []backends.Request // by their arrivals
	lateSince time.Duration      // since when every wait has been above the target, or 0
	shedUntil time.Duration
}

type simCall struct {
	request    backends.Request
	call       *call
	end, ready time.Duration
}

func newSim(b *backends.Backend) *sim {
	c := new(controller)
	c.init(1, backends.Ceiling)
	return &sim{c: c, server: backends.NewServer(b), score: backends.NewScore(b)}
}

func (s *sim) run(b *backends.Backend, seed uint64) backends.Result {
	for r := range b.Requests(seed) {
		s.arrive(r)
	}
	s.advance(s.now + b.Deadline)
	return s.score.Worst()
}

func (s *sim) arrive(r backends.Request) {
	s.advance(r.Arrival)
	s.score.Arrived(r)
	s.shed()
	if len(s.line) > 0 || !s.hasRoom() {
		s.c.waited(s.now)
	}
	s.line = append(s.line, r)
	s.admit()
}

func (s *sim) hasRoom() bool { return int64(len(s.running)) < s.c.value.Load() }

// advance ends the calls that are due by t.
func (s *sim) advance(t time.Duration) {
	for len(s.running) > 0 && s.running[0].end <= t {
		e := s.running[0]
		s.running, s.now = s.running[1:], e.end
		s.c.end(e.call, s.now, e.end < e.ready)
		s.score.Answered(e.request, e.ready)
		s.shed()
		s.admit()
	}
	s.now = t
}

// shed refuses those whose deadlines have passed and, from a standing line, those
// who have waited for the target. A line stands until an interval passes with no refusal.
func (s *sim) shed() {
	if s.lateSince == 0 && len(s.line) > 0 && s.now-s.line[0].Arrival > shedTarget {
		s.lateSince = s.line[0].Arrival + shedTarget
	}
	standing := s.now < s.shedUntil || s.lateSince != 0 && s.now-s.lateSince >= shedInterval
	for len(s.line) > 0 {
		oldest := s.line[0]
		if standing && s.now-oldest.Arrival >= shedTarget {
			s.shedUntil = s.now + shedInterval
		} else if oldest.Deadline > s.now {
			break
		}
		s.line = s.line[1:]
	}
}

func (s *sim) admit() {
	for len(s.line) > 0 && s.hasRoom() {
		r := s.line[0]
		if s.now < s.shedUntil {
			r, s.line = s.line[len(s.line)-1], s.line[:len(s.line)-1]
		} else {
			s.line = s.line[1:]
		}
		if s.now-r.Arrival <= shedTarget || len(s.line) == 0 {
			s.lateSince = 0
		}
		s.start(r)
	}
}

func (s *sim) start(r backends.Request) {
	e := simCall{request: r, call: new(call)}
	s.c.start(e.call, 1, s.now)
	e.ready = s.server.Call(s.now, r)
	e.end = e.ready
	if !s.noContext {
		e.end = min(e.ready, r.Deadline)
	}
	i := sort.Search(len(s.running), func(i int) bool { return s.running[i].end > e.end })
	s.running = slices.Insert(s.running, i, e)
}

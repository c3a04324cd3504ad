//go:build !explore

package waitq

import (
	"slices"
	"sort"
	"time"
)

const ms = time.Millisecond

// A sim plays a pool in simulated time.
type sim struct {
	now        time.Duration
	reads      int // of the clock
	events     []event
	size, held int64
	sheds      bool
	root       *Queue[*call]
}

type event struct {
	at time.Duration
	do func()
}

// A call is one request for a slot.
type call struct {
	Waiter[*call]
	in     *Queue[*call]
	length time.Duration
	done   func(served bool)
}

func newSim(size int64, sheds bool) *sim {
	s := &sim{size: size, sheds: sheds}
	s.root = s.child(nil, 0, 0, 1)
	return s
}

func (s *sim) Now() time.Duration {
	s.reads++
	return s.now
}

// child returns a new queue. A limit of 0 is none.
func (s *sim) child(parent *Queue[*call], limit int64, priority, weight int) *Queue[*call] {
	q, c := new(Queue[*call]), Config{Clock: s, Priority: priority, Weight: weight}
	if s.sheds {
		c.Timer, c.Target, c.Interval = &simTimer{sim: s, q: q}, 5*ms, 100*ms
	}
	q.Init(parent, c)
	if limit == 0 {
		limit = 1 << 32
	}
	q.SetLimit(limit)
	return q
}

func (s *sim) after(d time.Duration, do func()) {
	i := sort.Search(len(s.events), func(i int) bool { return s.events[i].at > s.now+d })
	s.events = slices.Insert(s.events, i, event{s.now + d, do})
}

func (s *sim) run(d time.Duration) {
	end := s.now + d
	for len(s.events) > 0 && s.events[0].at <= end {
		e := s.events[0]
		s.events, s.now = s.events[1:], e.at
		e.do()
	}
	s.now = end
}

// ask queues a call, and calls done when it has ended or been refused.
func (s *sim) ask(q *Queue[*call], length time.Duration, detached bool, done func(served bool)) {
	s.push(&call{Waiter: Waiter[*call]{Detached: detached}, in: q, length: length, done: done})
}

func (s *sim) push(c *call) {
	c.Value = c
	c.in.Push(&c.Waiter)
	s.serve()
}

func (s *sim) serve() {
	for w := s.root.Next(s.held); w != nil; w = s.root.Next(s.held) {
		c := w.Value
		if s.held >= s.size || !Fits(w.Slots(), s.held, s.size) {
			if s.held < s.size {
				c.in.Pin(w)
			}
			return
		}
		c.in.Grant(w)
		s.held += w.Slots()
		s.after(c.length, func() { s.end(c) })
	}
}

// end frees c's slots in the steps that a pool takes, and serves after each.
func (s *sim) end(c *call) {
	if c.Extra > 0 {
		c.in.VacateExtra(c.Extra)
		s.held -= c.Extra
		s.serve()
	}
	if c.in.Vacate() {
		c.in.Update()
		s.serve()
	}
	s.held--
	s.serve()
	c.done(true)
}

// A tally is what some clients have had.
type tally struct {
	busy            time.Duration
	served, refused int
}

// loop starts clients that each ask again as soon as they have an answer.
func (s *sim) loop(clients int, queue func() *Queue[*call], detached bool, length func() time.Duration) *tally {
	t := new(tally)
	var again func()
	again = func() {
		d := length()
		s.ask(queue(), d, detached, func(served bool) {
			if served {
				t.served, t.busy = t.served+1, t.busy+d
			} else {
				t.refused++
			}
			again()
		})
	}
	for range clients {
		again()
	}
	return t
}

func always[T any](v T) func() T { return func() T { return v } }

type simTimer struct {
	*sim
	q       *Queue[*call]
	setting int
}

func (t *simTimer) Stop() { t.setting++ }

func (t *simTimer) Reset(d time.Duration) {
	t.setting++
	setting := t.setting
	t.after(d, func() {
		if t.setting != setting {
			return
		}
		for w := t.q.Shed(); w != nil; w = t.q.Shed() {
			t.after(0, func() { w.Value.done(false) })
		}
	})
}

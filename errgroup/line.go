package errgroup

import "github.com/forage/forage/internal/prim"

// A line holds sleeping goroutines in order of arrival. The Group's lock
// guards it.
type line struct {
	last *sleeper // of a ring, so last.next is the first
}

// A request is what a sleeper leaves for its waker. Wait leaves an empty one.
type request struct {
	task   func() error
	pooled bool // the sleeper will submit task to a pool itself
}

// A sleeper is a place in a line, borrowed by the goroutine that stands in it.
type sleeper struct {
	next    *sleeper
	request request
	reply   error
	bell    bell
}

var spareSleepers prim.Cache[sleeper]

func (l *line) empty() bool { return l.last == nil }

// unlockAndSleep joins the line, unlocks mu, and returns its waker's reply.
func (l *line) unlockAndSleep(mu *prim.Mutex, r request) (reply error) {
	s := spareSleepers.Get()
	if s == nil {
		s = new(sleeper)
	}
	s.request = r
	if l.last == nil {
		s.next = s
	} else {
		s.next, l.last.next = l.last.next, s
	}
	l.last = s
	s.bell.unlockAndWait(mu)
	reply, s.reply = s.reply, nil
	spareSleepers.Put(s)
	return reply
}

// wake wakes the first in line and returns its request. The line must not be
// empty.
func (l *line) wake(reply error) request {
	s := l.last.next
	if s == l.last {
		l.last = nil
	} else {
		l.last.next = s.next
	}
	r := s.request
	s.next, s.request, s.reply = nil, request{}, reply
	s.bell.ring() // s is the sleeper's again
	return r
}

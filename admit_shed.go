package forage

// Shedding
//
// A line that empties now and then is absorbing bursts, and is served in order. One
// that has not been empty for a whole interval is standing, and order would serve
// only those who are about to give up. So the newest caller is served, whose client
// is still there, and those who have waited past the target are refused. The first
// half is CoDel's test, as in folly's executors; the second is the adaptive LIFO of
// Maurer's "Fail at Scale".
//
// Refusals empty a line though the overload goes on, and in order it would take an
// interval of ever longer waits to find that out. So a line that stood a short while
// ago is served newest first from the start. It refuses nobody any sooner for that.

import (
	"errors"
	"time"

	"github.com/forage/forage/internal/prim"
)

// wariness is how many intervals a line remembers that it stood. With fewer, it
// forgets between two spells of a slight overload (TestSheddingSweep).
const wariness = 4

// errShed is counted apart, and then reaches the caller as ErrPoolOverload.
var errShed = errors.New("shed")

// A shedding is what WithShedding was given. The zero value is off.
type shedding struct {
	on               bool
	target, interval time.Duration
}

// A shedder keeps time for one line, and is asked nothing unless it is on. gate.mu
// guards it.
type shedder struct {
	shedding
	watch *prim.Clock
	ring  func()        // has the gate call line.shed
	timer *prim.Timer   // calls ring; set only while there are callers
	began time.Duration // when there last were none
	stood time.Duration // when it last ceased to stand; 0 if it never has
	wary  bool          // that was shortly before began
}

// standing reports whether a line that has callers has had some for an interval.
func (s *shedder) standing() bool { return s.watch.Now()-s.began >= s.interval }

// newestFirst reports whether a line that has callers serves them in reverse.
func (s *shedder) newestFirst() bool { return s.wary || s.standing() }

// arrive returns the time at which a caller has joined the line.
func (s *shedder) arrive(first bool) (now time.Duration) {
	if now = s.watch.Now(); first {
		s.began, s.wary = now, s.stood != 0 && (now-s.stood)/wariness < s.interval
		s.wakeIn(s.interval)
	}
	return now
}

// emptied is told that the last caller has left.
func (s *shedder) emptied() {
	if s.timer.Stop(); s.standing() {
		s.stood = s.watch.Now()
	}
}

func (s *shedder) wakeIn(d time.Duration) {
	if s.timer == nil {
		s.timer = prim.AfterFunc(d, s.ring)
	} else {
		s.timer.Reset(d)
	}
}

// shed moves the callers whose time is up to out, and sets the timer for the next.
func (l *line[T]) shed(out *waiters[T]) {
	now := l.watch.Now()
	for w := l.callers.oldest; w != nil; w = l.callers.oldest {
		if left := max(l.interval-(now-l.began), l.target-(now-w.since)); left > 0 {
			l.wakeIn(left)
			return
		}
		l.refuse(w, shedOff, out)
	}
}

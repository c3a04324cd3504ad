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
//
// With a sub-pool for each request, or for each of many tenants, no line holds more than
// a caller or two, and it is the subs that queue. So once there have been some waiting
// for a whole interval, they too go newest first. Those that have just had a slot are
// left out of that, and so go on sharing evenly.

import (
	"errors"
	"time"

	"github.com/forage/forage/internal/prim"
)

// wariness is how many intervals a line remembers that it stood. With fewer, it
// forgets between two spells of a slight overload (TestSheddingSweep).
const wariness = 4

// A sub has just had a slot for 1/recency of an interval. With longer, a few hundred
// tenants are served as their callers give up (TestSheddingKeepsServingManySubs).
const recency = 4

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
	watch   *prim.Clock
	ring    func()        // has the gate call line.shed
	timer   *prim.Timer   // calls ring; set only while there are callers
	began   time.Duration // when there last were none
	stood   time.Duration // when it last ceased to stand; 0 if it never has
	wary    bool          // that was shortly before began
	crowded time.Duration // when there last were no subs waiting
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
		// A line that never empties must not starve behind the newcomers.
		if l.favour(&l.ownTurn); l.above != nil {
			l.above.favour(&l.claim.turn)
		}
		l.refuse(w, shedOff, out)
	}
}

// favour gives one of l's rivals the first turn, if they go newest first.
func (l *line[T]) favour(t *turn) {
	if !l.on || l.busy.Empty() {
		return
	}
	if now := l.watch.Now(); now-l.crowded >= l.interval && (t.served == 0 || now-t.served >= l.interval/recency) {
		l.turns++
		t.number = -l.turns
	}
}

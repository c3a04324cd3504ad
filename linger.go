package forage

import (
	"time"

	"github.com/forage/forage/internal/prim"
)

// A linger decides whether a worker that has run dry yields once before it parks.
//
// When handlers each submit a task and wait for it, a woken worker runs next on the
// handler's P, and so is woken and parked for every task. One that yields instead
// stays a searcher: the other handlers submit without waking anyone, and it comes
// back to a batch. But it comes back through the runtime's global queue, which is
// slow when other goroutines are long. So a worker tries it only while it runs dry
// every few microseconds, and keeps at it only while it finds a batch soon.
type linger struct {
	dries  int // times it has run dry since began
	tasks  int // found by yielding since began
	began  time.Duration
	credit int // yields that may yet come to nothing
}

// dry is told that the worker has found nothing, and reports whether to yield.
func (l *linger) dry(clock *prim.Clock) bool {
	if l.dries++; l.dries >= lingerProbe {
		now := clock.Now()
		l.credit = 0
		if now-l.began < time.Duration(max(l.dries, l.tasks))*lingerGap {
			l.credit = lingerCredit
		}
		l.dries, l.tasks, l.began = 0, 0, now
	}
	return l.credit > 0
}

// judge is told how many tasks the worker found after it yielded.
func (l *linger) judge(found int) {
	if l.tasks += found; found == 0 {
		l.credit--
	}
}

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
// every few microseconds, and gives up when yields bring it nothing.
type linger struct {
	began  time.Duration // of this period
	dries  int           // times the worker has run dry in it
	tasks  int           // tasks that yielding has brought in it
	credit int           // yields that may yet bring nothing; 0 if it does not linger
}

// dry is told that the worker has found nothing, and reports whether to yield.
func (l *linger) dry(clock *prim.Clock) bool {
	if l.dries++; l.dries >= lingerProbe || l.credit > 0 && l.dries >= lingerReview {
		now := clock.Now()
		switch brisk := now-l.began < time.Duration(max(l.dries, l.tasks))*lingerGap; {
		case !brisk:
			l.credit = 0
		case l.credit < lingerCredit:
			l.credit++
		}
		l.began, l.dries, l.tasks = now, 0, 0
	}
	return l.credit > 0
}

// judge is told how many tasks the worker found after it yielded.
func (l *linger) judge(found int) {
	if l.tasks += found; found == 0 {
		l.credit--
	}
}

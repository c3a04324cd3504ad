package forage

import "github.com/forage/forage/internal/prim"

// Sleepers are a stack, so the longest idle are at the bottom, and those below
// the lowest that the stack has been since the timer was set have idled for a
// whole period. That takes no clock read when a worker parks, no goroutine
// between firings, and no timer once nobody sleeps.

// arm sets the timer, unless it is set or not needed. The caller holds idle.mu.
func (c *core[T]) arm() {
	l := &c.idle
	if l.armed || c.opts.DisablePurge {
		return
	}
	l.armed, l.stale = true, len(l.sleepers)
	if l.timer == nil {
		l.timer = prim.AfterFunc(c.opts.expiry(), c.expire)
	} else {
		l.timer.Reset(c.opts.expiry())
	}
}

// disarm stops the timer of a closed pool. The caller holds idle.mu.
func (c *core[T]) disarm() {
	switch l := &c.idle; {
	case !l.armed || l.missed:
	case l.timer.Stop():
		l.armed = false
	default:
		l.missed = true
		l.leaving.Add(1)
	}
}

// expire runs on the timer's own goroutine.
func (c *core[T]) expire() {
	l := &c.idle
	l.mu.Lock()
	if !l.missed {
		l.leaving.Add(1)
	}
	n := l.stale
	l.armed, l.missed = false, false
	if len(l.sleepers) > n {
		c.arm()
	}
	c.dismiss(n)
	c.left()
}

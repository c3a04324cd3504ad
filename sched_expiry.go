package forage

import "github.com/forage/forage/internal/prim"

// An expiry retires a crew's idle workers. crew.mu guards it.
//
// Sleepers are a stack, so the longest idle are at the bottom, and those below
// the lowest that the stack has been since the timer was set have idled for a
// whole period. That takes no clock read when a worker parks, no goroutine
// between firings, and no timer once nobody sleeps.
type expiry struct {
	stale  int         // sleepers[:stale] have not woken since timer was set
	timer  *prim.Timer // calls expire; set only while there were sleepers
	armed  bool        // the timer is set, or expire is on its way
	missed bool        // Release came too late to stop it, and counted it as leaving
}

// arm sets the timer, unless it is set or not needed. The caller holds mu.
func (c *crew) arm() {
	if c.armed || c.opts.DisablePurge {
		return
	}
	c.armed, c.stale = true, len(c.sleepers)
	if c.timer == nil {
		c.timer = prim.AfterFunc(c.opts.expiry(), c.expire)
	} else {
		c.timer.Reset(c.opts.expiry())
	}
}

// disarm stops the timer of a closed pool. The caller holds mu.
func (c *crew) disarm() {
	switch {
	case !c.armed || c.missed:
	case c.timer.Stop():
		c.armed = false
	default:
		c.missed = true
		c.leaving.Add(1)
	}
}

// expire runs on the timer's own goroutine.
func (c *crew) expire() {
	c.mu.Lock()
	if !c.missed {
		c.leaving.Add(1)
	}
	n := c.stale
	c.armed, c.missed = false, false
	if len(c.sleepers) > n {
		c.arm()
	}
	c.dismissAndUnlock(n)
	c.left()
}

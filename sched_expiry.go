package forage

import "github.com/forage/forage/internal/prim"

// An expiry retires a crew's idle workers. crew.mu guards it.
//
// A post's sleepers are a stack, so the longest idle are at the bottom, and those
// below the lowest that the stack has been since the timer was set have idled for a
// whole period. That takes no clock read when a worker parks, no goroutine
// between firings, and no timer once nobody sleeps.
type expiry struct {
	timer  *prim.Timer // calls expire; set only while there were sleepers
	armed  prim.Bool   // the timer is set, or expire is on its way; may be read without mu
	missed bool        // Release came too late to stop it, and counted it as leaving
}

// keepArmed follows a worker's lying down.
func (c *crew) keepArmed() {
	if !c.armed.Load() && !c.opts.DisablePurge {
		c.mu.Lock()
		c.arm()
		c.mu.Unlock()
	}
}

// arm sets the timer, unless it is set or not needed. The caller holds mu.
func (c *crew) arm() {
	if c.armed.Load() || c.closed.Load() || c.opts.DisablePurge {
		return
	}
	sleepers := 0
	for _, p := range c.pool.posts() {
		p.mu.Lock()
		p.stale.Store(int64(len(p.sleepers)))
		sleepers += len(p.sleepers)
		p.mu.Unlock()
	}
	if sleepers == 0 {
		return
	}
	c.armed.Store(true)
	if c.timer == nil {
		c.timer = prim.AfterFunc(c.opts.expiry(), c.expire)
	} else {
		c.timer.Reset(c.opts.expiry())
	}
}

// disarm stops the timer of a closed pool. The caller holds mu.
func (c *crew) disarm() {
	switch {
	case !c.armed.Load() || c.missed:
	case c.timer.Stop():
		c.armed.Store(false)
	default:
		c.missed = true
		c.leaving.Add(1)
	}
}

// expire runs on the timer's own goroutine.
func (c *crew) expire() {
	c.mu.Lock()
	if !take(&c.missed) {
		c.leaving.Add(1)
	}
	var gone []*sleeper
	for _, p := range c.pool.posts() {
		p.mu.Lock()
		gone = c.dismissAt(p, int(p.stale.Load()), gone)
		p.mu.Unlock()
	}
	c.armed.Swap(false)
	c.arm()
	c.unlockAndSendOff(gone)
	c.left()
}

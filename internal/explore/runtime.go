package explore

import "time"

// Go runs f on a new goroutine.
func Go(f func()) {
	r := active()
	r.observe(0)
	r.ready |= only(r.spawn(f, r.self.hash).id)
}

// Yield puts the caller behind every goroutine that is ready, so that a loop
// which yields until another goroutine acts does end.
func Yield() {
	r := active()
	r.mayBlock("Yield")
	r.note("Yield")
	r.observe(0)
	r.wake()
	t := r.self
	t.fresh = false
	t.behind = r.ready &^ only(t.id)
	r.yielded |= only(t.id)
	r.switchTo(r.successor(false))
	r.observe(0) // or the next point would pass for this one
}

// Pin returns the id of a P that no other goroutine gets until Unpin. Unlike
// the runtime's pins, these do not nest.
func Pin() int {
	r := active()
	t := r.self
	r.mayBlock("Pin")
	r.point("Pin")
	vacant := (only(r.cfg.procs()) - 1 | only(t.proc)) &^ r.held
	if vacant == 0 {
		vacant = only((^r.held).first())
	}
	stay := vacant & only(t.proc)
	if stay == 0 {
		stay = only(vacant.first())
	}
	t.proc, t.pinned = r.choose(stay, vacant), true
	r.held |= only(t.proc)
	r.write(&r.procs[t.proc])
	return t.proc
}

// Unpin ends the Pin that returned id.
func Unpin(id int) {
	r := active()
	t := r.self
	if !t.pinned || t.proc != id {
		r.fail("Unpin of a P that the goroutine has not pinned")
	}
	t.pinned = false
	r.held &^= only(id)
	r.write(&r.procs[id])
}

// Rand returns a number in [0, n), and below 64.
func Rand(n int) int {
	r := active()
	if n <= 0 {
		r.fail("Rand of an empty range")
	}
	return r.choose(only(0), only(n)-1)
}

// Now returns the time since the run began. Only Advance and timers move it.
func Now() time.Duration {
	r := active()
	r.point("Now")
	r.read(&r.clock)
	return r.now
}

// A Timer is a call that AfterFunc has scheduled.
type Timer struct {
	object
	f       func()
	pending *thread
}

// AfterFunc schedules f to run on a new goroutine. When it does, the clock
// jumps to d from now, unless it is already later.
func AfterFunc(d time.Duration, f func()) *Timer {
	t := &Timer{f: f}
	t.Reset(d)
	return t
}

// Stop cancels the call and reports whether it was still to come.
func (t *Timer) Stop() bool {
	r := active()
	r.mayBlock("Timer.Stop or Reset")
	r.point("Timer.Stop or Reset")
	r.write(&t.object)
	if t.pending == nil {
		return false
	}
	id := only(t.pending.id)
	r.live, r.ready, r.timers = r.live&^id, r.ready&^id, r.timers&^id
	t.pending = nil
	return true
}

// Reset schedules the call anew and reports whether it was still to come.
func (t *Timer) Reset(d time.Duration) bool {
	stopped := t.Stop()
	r := active()
	r.read(&r.clock)
	due := r.now + d
	t.pending = r.spawn(func() {
		t.pending = nil
		r.write(&t.object)
		r.now = max(r.now, due)
		r.write(&r.clock)
		r.self.fresh = false // f may start late, when Stop has already failed
		t.f()
	}, r.self.hash)
	r.timers |= only(t.pending.id)
	return stopped
}

// A Cache stands in for sync.Pool. It always returns the value put last, which
// is the one most likely to be still in use by mistake.
type Cache[T any] struct {
	object
	epoch uint64
	spare []*T
}

// Get returns a spare value, or nil.
func (c *Cache[T]) Get() *T {
	c.enter("Cache.Get")
	n := len(c.spare) - 1
	if n < 0 {
		return nil
	}
	v := c.spare[n]
	c.spare = c.spare[:n]
	return v
}

// Put offers v for reuse.
func (c *Cache[T]) Put(v *T) {
	r := c.enter("Cache.Put")
	c.spare = append(c.spare, v)
	r.wrote(&c.object)
}

func (c *Cache[T]) enter(op string) *run {
	r := active()
	r.mayBlock(op)
	r.point(op)
	if c.epoch != r.epoch { // a package variable must not link one run to the next
		*c = Cache[T]{epoch: r.epoch}
	}
	r.write(&c.object)
	return r
}

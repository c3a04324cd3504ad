package forage

// Ramp-up
//
// The searcher rule gives progress, not speed: it starts workers in a chain. So a
// pool relies on it alone only while it trusts its tasks to be short, and
// otherwise wakes a worker for each. Package reuse has the reasons.
//
//	ticks        renew the trust, or revoke it (pace.judge)
//	a submitter  doubts it on waking a first searcher, and reads the clock if a
//	             second task comes before that one has found the first
//	a successor  revokes it if its waker has ended hardly a task meanwhile

import (
	"math"
	"runtime"
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
)

// A link is the latest step of the chain: a worker woke its successor, and then
// entered a task. Any worker writes it. A mix of two is only a wrong guess.
type link[T any] struct {
	forged prim.Int64 // when, plus 1; 0 once it says nothing more
	on     prim.Pointer[proc[T]]
	done   prim.Uint64 // on.completed at that time
}

func (l *link[T]) forge(p *proc[T], now time.Duration) {
	if l.on.Load() != p {
		l.on.Store(p)
	}
	l.done.Store(p.completed.Load())
	l.forged.Store(int64(now) + 1)
}

// drop forgets the link and returns forged. A worker that runs dry or yields does
// so: it is not what holds the queue up.
func (l *link[T]) drop() (forged int64) {
	if forged = l.forged.Load(); forged != 0 {
		l.forged.Store(0)
	}
	return forged
}

// stalled reports whether the waker's P has been slow since forged.
func (l *link[T]) stalled(forged int64, now time.Duration) bool {
	return forged != 0 && reuse.Stalled(int64(l.on.Load().completed.Load()-l.done.Load()), now-time.Duration(forged))
}

// announce follows the queueing of n new tasks.
func (c *core[T]) announce(n int) {
	if c.idle.searchers() == 0 && c.wake(1) {
		c.trust.Doubt()
		n--
	}
	if n > 0 && !c.trust.Sure() && !c.trust.Holds(&c.clock) {
		c.wakeFor(n)
	}
}

// relay keeps the searcher rule for a worker that is about to enter a task, and
// has seen others. If it was a successor, it passes its link's forged.
func (c *core[T]) relay(forged int64) {
	if !c.trust.Ended() {
		now := c.clock.Now()
		if !c.link.stalled(forged, now) {
			p := c.pin()
			p.unpin()
			c.link.forge(p, now)
			c.wake(1)
			return
		}
		c.trust.Revoke()
	}
	c.wakeFor(c.queued())
}

// wakeFor adds a searcher for each of n tasks that has no worker.
func (c *core[T]) wakeFor(n int) {
	most := uint32(math.MaxUint32)
	if c.settings.LockedThreads {
		most = uint32(runtime.GOMAXPROCS(0))
	}
	for ; n > 0 && c.wake(most); n-- {
	}
}

// queued counts the tasks in all queues. It is not 0 if anyQueued.
func (c *core[T]) queued() int {
	n := int(c.inject.len.Load())
	if !c.overflow.Empty() {
		n += int(max(c.overflowed.Load(), 1))
	}
	for _, p := range c.scan() {
		n += p.load().len()
	}
	return n
}

// fifo reports whether new tasks must go through the inject queue, and leave it
// one at a time. Users take a backlog for a queue; only short tasks may cut it.
func (c *core[T]) fifo() bool { return c.backlog > 0 && (c.trust.Ended() || c.ordered.Load()) }

// portion is the most tasks that a worker takes at once, where short ones would
// go most at a time. Others have a worker each on its way, and stay put for it.
func (c *core[T]) portion(most int) int {
	if c.trust.Ended() {
		return 1
	}
	return most
}

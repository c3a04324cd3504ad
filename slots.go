package forage

import (
	"context"

	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
)

func init() {
	hook.SlotsOf = func(pool any) hook.Slots {
		if p := pool.(*Pool); p != nil && p.core != nil {
			return slots{p.core}
		}
		return nil
	}
}

// slots implements hook.Slots, and is tested through package keyed.
type slots struct{ c *core[func()] }

func (s slots) Try(task func()) error { return s.c.trySubmit(task) }

func (s slots) Contended() bool {
	c, size := s.c, s.c.size.Load()
	return c.waiting.Load() > 0 || size > 0 && c.lent.Load() > size && c.inFlight() > size
}

func (s slots) Requeue(rest func()) {
	c := s.c
	if paid, _, _ := c.admit(1, rest, false); paid > 0 {
		s.enqueueLast(rest)
		return
	}
	c.idle.leaving.Add(1) // From here on the pool is not at rest without it.
	w := s.line(rest)
	prim.Go(func() {
		defer c.left()
		for w == nil || c.await(context.Background(), w) != nil {
			if s.payClosed() {
				s.enqueueLast(rest)
				return
			}
			w = s.line(rest)
		}
	})
}

// enqueueLast queues a task that is paid for behind a backlog. On this P's deque
// it would run next; and workers steal only when the inject queue is empty, which
// busy keys never let it be, so it first brings in what waits on another P.
func (s slots) enqueueLast(task func()) {
	c := s.c
	if c.opts.backlog > 0 {
		p := c.pin()
		stolen, n, _ := c.stealAny(p)
		p.unpin()
		if n > 0 {
			c.injectTasks(stolen)
		}
	}
	c.enqueueShared(task)
}

// line makes a waiter for task, or returns nil if the pool is closed.
func (s slots) line(task func()) *waiter[func()] {
	c := s.c
	c.mu.Lock()
	if c.closed.Load() {
		c.mu.Unlock()
		return nil
	}
	w := c.enlist(task)
	c.serveAndUnlock()
	return w
}

// payClosed waits for a permit of a closed pool, which keeps no line. It reports
// false if the pool is open first.
func (s slots) payClosed() (paid bool) {
	c := s.c
	_ = c.watch(context.Background(), func() bool {
		closed := c.closed.Load()
		if paid = closed && c.gather(1) >= 1; paid {
			c.lent.Add(1)
		}
		return paid || !closed
	})
	return paid
}

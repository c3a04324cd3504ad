package forage

// Blocked submitters
//
// A waiter leaves its task in the list. Whoever finds it a permit takes over the
// task and only then wakes it, so no waiter wakes in vain and no task waits for its
// submitter to be scheduled. Waiting and completing mirror each other:
//
//	waiter                         worker
//	1. set wanted                  1. add a permit to its proc
//	2. recall permits from procs   2. load wanted
//	3. park if there were none     3. serve the waiters if it was set
//
// Each writes before it reads, so one of them sees the other. While wanted is set,
// offer fails, so the permits go to the waiters in order.
//
// In a large pool of short tasks that alone would make a convoy: each waiter wakes,
// finds the pool full again and goes to the back, at two goroutine switches a task.
// So one is woken at a time, with the baton, and serves the next when it runs.
// Until then wanted is clear and running submitters overtake the rest at full
// speed. A waiter whose patience has run out is served baton or no baton; ticks
// watch for that moment.

import (
	"context"
	"time"

	"github.com/forage/forage/internal/prim"
)

// A waiter is a blocked submitter. Its fields belong to the holder of core.mu
// while it is listed, then to whoever took it off the list, until Unpark.
type waiter[T any] struct {
	prim.Parker
	task       T
	due        time.Duration // when its patience ends; 0 if it has none
	prev, next *waiter[T]
	listed     bool
	baton      bool
	standing   bool  // an invitation from For, which blocks nobody and is not counted
	err        error // why its task will not run
}

// A waitList is a queue of waiters, which can leave from the middle.
type waitList[T any] struct{ first, last *waiter[T] }

func (l *waitList[T]) add(w *waiter[T]) {
	if w.prev = l.last; w.prev == nil {
		l.first = w
	} else {
		w.prev.next = w
	}
	l.last = w
}

func (l *waitList[T]) remove(w *waiter[T]) {
	if w.prev == nil {
		l.first = w.next
	} else {
		w.prev.next = w.next
	}
	if w.next == nil {
		l.last = w.prev
	} else {
		w.next.prev = w.prev
	}
	w.prev, w.next = nil, nil
}

// enlist adds a waiter for task. The caller holds mu, and must call serve unless
// wanted is set.
func (c *core[T]) enlist(task T) *waiter[T] {
	w := c.spares.Get()
	if w == nil {
		w = &waiter[T]{Parker: prim.NewParker()}
	}
	w.task, w.listed = task, true
	if c.overtakingPays() {
		w.due = c.clock.Now() + patience
	}
	c.waiters.add(w)
	c.waiting.Add(1)
	return w
}

// overtakingPays reports whether the pool is large, and its tasks have been timed
// and found short. The caller holds mu.
func (c *core[T]) overtakingPays() bool {
	procs := c.procs.Load().all
	return c.settings.Eager ||
		c.limit >= batonLimit && len(procs) > 0 && procs[c.cursor].interval.Load() > firstInterval
}

// delist removes a waiter. The caller holds mu, and must call serve.
func (c *core[T]) delist(w *waiter[T]) {
	c.waiters.remove(w)
	if !w.standing {
		c.waiting.Add(-1)
	}
	w.listed = false
}

// serve pays for waiters in order and moves them to served, for dispatch. It
// leaves wanted set if the next in line lacks only a permit. The caller holds mu.
func (c *core[T]) serve(served *waitList[T]) {
	var due time.Duration
	wanted := false
	for w := c.waiters.first; w != nil && !wanted; w = c.waiters.first {
		patient := (c.baton || w.next != nil) && c.patient(w)
		if patient && c.baton {
			due = w.due
			break
		}
		if wanted = !c.payFor(w, served); patient && !wanted {
			w.baton, c.baton = true, true
		}
	}
	if c.due.Load() != int64(due) {
		c.due.Store(int64(due))
	}
	if !wanted && c.wanted.Load() {
		c.wanted.Store(false)
	}
}

// patient reports whether w may still be overtaken.
func (c *core[T]) patient(w *waiter[T]) bool { return w.due != 0 && c.clock.Now() < w.due }

// payFor moves w to served if it can find a permit. The caller holds mu.
func (c *core[T]) payFor(w *waiter[T], served *waitList[T]) bool {
	if !c.wanted.Load() {
		c.wanted.Swap(true) // not Store, which qemu lets a later load pass
	}
	if c.gather(1) < 1 {
		return false
	}
	c.lent.Add(1)
	c.delist(w)
	served.add(w)
	return true
}

// dispatch queues the tasks of waiters that were paid for, and wakes them all.
func (c *core[T]) dispatch(served waitList[T]) {
	for w := served.first; w != nil; w = served.first {
		served.remove(w)
		if w.err == nil {
			c.enqueue(w.task)
		}
		w.Unpark()
	}
}

// serveFrom serves the waiters for a worker that has freed a slot on p.
func (c *core[T]) serveFrom(p *proc[T]) (served waitList[T]) {
	c.mu.Lock()
	c.cursor = p.rank
	if w := c.waiters.first; c.wanted.Load() && w.next != nil && !c.patient(w) {
		// Wanted stays set, so every other free permit has a worker on its way
		// here, and there is no need to look for a second.
		c.payFor(w, &served)
	} else {
		c.serve(&served)
	}
	c.mu.Unlock()
	return served
}

// serveWaiters is what a worker does that has freed a slot on p and finds wanted set.
func (c *core[T]) serveWaiters(p *proc[T]) { c.dispatch(c.serveFrom(p)) }

// takeFromWaiter is serveWaiters for a worker with nothing else to do, which can
// run the first waiter's task without its passing through a queue.
func (c *core[T]) takeFromWaiter(p *proc[T]) (task T, ok bool) {
	served := c.serveFrom(p)
	w := served.first
	if w == nil {
		return task, false
	}
	served.remove(w)
	task = w.task
	c.countSubmitted(1)
	w.Unpark()
	c.dispatch(served)
	c.recheck() // A queued task may have been counting on this worker.
	return task, true
}

func (c *core[T]) serveAndUnlock() {
	var served waitList[T]
	c.serve(&served)
	c.mu.Unlock()
	c.dispatch(served)
}

// await blocks until w's task has been queued, or says why it never will be.
func (c *core[T]) await(ctx context.Context, w *waiter[T]) error {
	if !w.ParkUntil(ctxDone(ctx)) {
		if c.withdraw(w) {
			w.err = ctx.Err()
		} else {
			w.Park() // Its fate was decided first, and the wake-up is on its way.
		}
	}
	if w.baton {
		c.mu.Lock()
		c.baton = false
		c.serveAndUnlock()
	}
	err := w.err
	*w = waiter[T]{Parker: w.Parker}
	c.spares.Put(w)
	return err
}

// withdraw takes w off the list, unless somebody else has.
func (c *core[T]) withdraw(w *waiter[T]) bool {
	c.mu.Lock()
	listed := w.listed
	if listed {
		c.delist(w)
	}
	c.serveAndUnlock()
	c.settle()
	return listed
}

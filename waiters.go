package forage

// Blocked submitters
//
// A waiter leaves its task in the list. Whoever finds it a permit queues the task
// and only then wakes it, so no waiter wakes in vain and no task waits for its
// submitter to be scheduled. Waiting and completing mirror each other:
//
//	waiter                         worker
//	1. set wanted                  1. add a permit to its proc
//	2. recall permits from procs   2. load wanted
//	3. park if there were none     3. serve the waiters if it was set
//
// Each writes before it reads, so one of them sees the other.
//
// Serving every waiter at the first free permit would make a convoy: each wakes,
// finds the pool full again and goes to the back, at two goroutine switches a
// task. So one is woken at a time, with the baton, and serves the next when it
// runs. Until then wanted is clear and running submitters may overtake the rest,
// at full speed. Once the first waiter has run out of patience, the procs are shut
// and every permit goes to the waiters in order, baton or no baton.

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
	due        time.Duration // when its patience ends
	prev, next *waiter[T]
	listed     bool
	baton      bool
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

// enlist adds a waiter for task. The caller holds mu, and must call serve.
func (c *core[T]) enlist(task T) *waiter[T] {
	w := c.spares.Get()
	if w == nil {
		w = &waiter[T]{Parker: prim.NewParker()}
	}
	w.task, w.due, w.listed = task, c.clock.Now()+patience, true
	c.waiters.add(w)
	c.waiting.Add(1)
	return w
}

// delist removes a waiter. The caller holds mu, and must call serve.
func (c *core[T]) delist(w *waiter[T]) {
	c.waiters.remove(w)
	c.waiting.Add(-1)
	w.listed = false
}

// serve pays for waiters in order and moves them to served, for dispatch. It
// leaves wanted set if the next in line lacks only a permit. The caller holds mu.
func (c *core[T]) serve(served *waitList[T]) {
	for w := c.waiters.first; w != nil; w = c.waiters.first {
		late := c.clock.Now() >= w.due
		if late {
			c.shutAll()
		} else if c.baton {
			break
		}
		if !c.payFor(w, served) {
			c.due.Store(int64(w.due))
			return
		}
		if !late && c.waiters.first != nil {
			w.baton, c.baton = true, true
		}
	}
	var due time.Duration
	if w := c.waiters.first; w != nil {
		due = w.due
	}
	c.due.Store(int64(due))
	if c.wanted.Load() {
		c.wanted.Store(false)
	}
}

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

// serveWaiters is what a worker does when it finds wanted set.
func (c *core[T]) serveWaiters() {
	c.mu.Lock()
	c.serveAndUnlock()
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

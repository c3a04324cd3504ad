package forage

// Blocked submitters
//
// A waiter leaves its task in the line. Whoever finds it a permit takes over the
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

// A gate is where submitters come that have no permit at hand. It matches the
// permits with the line.
type gate[T any] struct {
	wanted prim.Bool // a completion must call serveFrom; read for every task
	pool   *core[T]  // for its options and clock, and to queue tasks
	spares prim.Cache[waiter[T]]
	_      gap

	mu      prim.Mutex // guards wanted and all below; the atomic fields are read without it
	permits permits[T]
	line    line[T]
	due     prim.Int64 // when overtaking the next waiter must stop; 0 if nobody may
	baton   bool       // a waiter has been woken, and will serve the next
	closed  prim.Bool
	epoch   uint64 // times the pool has been rebooted
}

// A request is what a submitter asks of the gate.
type request[T any] struct {
	task T    // to be queued on its behalf if it has to wait
	bare bool // there is none: it wants only the permit
}

func (g *gate[T]) init(c *core[T]) { g.pool, g.permits.procs = c, &c.procs }

// admit decides the fate of up to n tasks, of which r has the first. Either it
// pays for some, and the caller must queue them; or it makes the caller a waiter
// for r, who must await; or it fails.
func (g *gate[T]) admit(n int, r request[T], mayWait bool) (paid int, w *waiter[T], err error) {
	var served waiters[T]
	g.mu.Lock()
	mayWait = mayWait && g.pool.opts.letsWait(g.line.waiting.Load())
	switch {
	case g.closed.Load():
		err = ErrPoolClosed
	case mayWait && g.wanted.Load():
		w = g.enlist(r) // Completions are serving the line already.
	case mayWait:
		if paid = g.draw(n, &served); paid == 0 {
			w = g.enlist(r)
			g.serve(&served)
		}
	default:
		if paid = g.draw(n, &served); paid == 0 {
			// While procs are open, a permit can appear behind our scan as another
			// is spent ahead of it. Once they are shut, none found means none.
			g.permits.shut()
			if paid = g.draw(n, &served); paid == 0 {
				err = ErrPoolOverload
			}
		}
	}
	g.mu.Unlock()
	g.dispatch(served)
	return paid, w, err
}

// draw pays for up to n tasks out of what the waiters leave, and says how many.
// The caller holds mu.
func (g *gate[T]) draw(n int, served *waiters[T]) int {
	if !g.line.empty() {
		if g.serve(served); g.wanted.Load() {
			return 0
		}
	}
	return g.permits.lend(n, n == 1 && !g.pool.backlog.inOrder())
}

// enlist adds a waiter for r. The caller holds mu, and must call serve unless
// wanted is set.
func (g *gate[T]) enlist(r request[T]) *waiter[T] {
	w := g.spares.Get()
	if w == nil {
		w = newWaiter[T]()
	}
	w.request = r
	if c := g.pool; c.settings.Eager || g.permits.limit >= batonLimit && !c.trust.Ended() {
		w.due = c.clock.Now() + patience
	}
	g.line.join(w)
	return w
}

// serve pays for waiters in order and moves them to served, for dispatch. It
// leaves wanted set if the next in line lacks only a permit. The caller holds mu.
func (g *gate[T]) serve(served *waiters[T]) {
	var due time.Duration
	wanted := false
	for w := g.line.next(); w != nil && !wanted; w = g.line.next() {
		patient := (g.baton || g.line.several()) && g.patient(w)
		if patient && g.baton {
			due = w.due
			break
		}
		if wanted = !g.payFor(w, served); patient && !wanted {
			w.baton, g.baton = true, true
		}
	}
	if g.due.Load() != int64(due) {
		g.due.Store(int64(due))
	}
	if !wanted && g.wanted.Load() {
		g.wanted.Store(false)
	}
}

// patient reports whether w may still be overtaken.
func (g *gate[T]) patient(w *waiter[T]) bool {
	return w.due != 0 && g.pool.clock.Now() < w.due
}

// overdue reports whether a waiter must be served that has been overtaken until now.
func (g *gate[T]) overdue(now time.Duration) bool {
	due := g.due.Load()
	return due != 0 && int64(now) >= due
}

// payFor moves w to served if it can find a permit. The caller holds mu.
func (g *gate[T]) payFor(w *waiter[T], served *waiters[T]) bool {
	if !g.wanted.Load() {
		g.wanted.Swap(true) // not Store, which qemu lets a later load pass
	}
	if g.permits.lend(1, false) == 0 {
		return false
	}
	g.line.leave(w)
	served.push(w)
	return true
}

// serveAll is serve for a pool that has grown: nobody waits for the baton.
func (g *gate[T]) serveAll(served *waiters[T]) {
	for w := g.line.next(); w != nil && g.payFor(w, served); w = g.line.next() {
	}
	g.serve(served)
}

func (g *gate[T]) serveAndUnlock() {
	var served waiters[T]
	g.serve(&served)
	g.mu.Unlock()
	g.dispatch(served)
}

// dispatch queues the tasks of waiters that were paid for, and wakes them all.
func (g *gate[T]) dispatch(served waiters[T]) {
	for w := served.oldest(); w != nil; w = served.oldest() {
		served.remove(w)
		if w.err == nil && !w.bare {
			g.pool.enqueue(w.task)
		}
		w.Unpark()
	}
}

// payFrom pays for waiters, for a caller that has freed a slot on p.
func (g *gate[T]) payFrom(p *proc[T]) (served waiters[T]) {
	g.mu.Lock()
	g.permits.cursor = p.rank
	if w := g.line.next(); g.wanted.Load() && g.line.several() && !g.patient(w) {
		// Wanted stays set, so every other free permit has a worker on its way
		// here, and there is no need to look for a second.
		g.payFor(w, &served)
	} else {
		g.serve(&served)
	}
	g.mu.Unlock()
	return served
}

// serveFrom is what a caller does that has freed a slot on p and finds wanted set.
func (g *gate[T]) serveFrom(p *proc[T]) { g.dispatch(g.payFrom(p)) }

// handOff is serveFrom for a worker with nothing else to do, which can run the
// first waiter's task without its passing through a queue.
func (g *gate[T]) handOff(p *proc[T]) (task T, ok bool) {
	served := g.payFrom(p)
	if w := served.oldest(); w != nil && !w.bare {
		served.remove(w)
		task, ok = w.task, true
		g.pool.procs.count(1)
		w.Unpark()
	}
	g.dispatch(served)
	return task, ok
}

// await blocks until w has been served, or says why it never will be.
func (g *gate[T]) await(ctx context.Context, w *waiter[T]) error {
	if !w.ParkUntil(ctxDone(ctx)) {
		if g.withdraw(w) {
			w.err = ctx.Err()
		} else {
			w.Park() // Its fate was decided first, and the wake-up is on its way.
		}
	}
	if w.baton {
		g.mu.Lock()
		g.baton = false
		g.serveAndUnlock()
	}
	err := w.err
	w.request, w.due, w.baton, w.err = request[T]{}, 0, false, nil
	g.spares.Put(w)
	return err
}

// withdraw takes w out of its line, unless somebody else has.
func (g *gate[T]) withdraw(w *waiter[T]) bool {
	g.mu.Lock()
	l := w.line
	if l != nil {
		l.leave(w)
	}
	g.serveAndUnlock()
	g.pool.settle()
	return l != nil
}

// close refuses all who wait, or come later. The caller holds mu, and must dispatch.
func (g *gate[T]) close() (refused waiters[T]) {
	g.permits.shut()
	g.closed.Store(true)
	g.line.refuse(ErrPoolClosed, &refused)
	g.serve(&refused)
	return refused
}

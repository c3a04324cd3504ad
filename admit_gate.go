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
// submitFast fails, so the permits go to the waiters in order.
//
// In a large pool of short tasks that alone would make a convoy: each waiter wakes,
// finds the pool full again and goes to the back, at two goroutine switches a task.
// So one is woken at a time (waiterWoken), and it serves the next when it runs.
// Until then wanted is clear and running submitters overtake the rest at full
// speed. A waiter that has waited for starvationThreshold is served regardless; ticks
// watch for that moment.

import (
	"context"
	"time"

	"github.com/forage/forage/internal/prim"
)

// An admissionGate is a pool's semaphore: it gives free permits to submitters whose P has none,
// and makes them wait in line if the pool is full.
type admissionGate[T any] struct {
	wanted prim.Bool     // a completion must call serveFrom; read for every task
	full   prim.Bool     // wanted is set, and no permit was found after that
	sched  *scheduler[T] // for its options and clock, and to queue tasks
	spares prim.Cache[waiter[T]]
	_      cacheLinePad

	mu          prim.SpinMutex // guards wanted, full and all below; the atomic fields are read without it
	permits     permits[T]
	line        waitLine[T]
	starvesAt   prim.Int64 // when overtaking the next waiter must stop; 0 if nobody may
	waiterWoken bool       // a waiter has been woken, and will serve the next
	closed      prim.Bool
	epoch       uint64 // times the pool has been rebooted

	subBacklogs prim.Bool // some sub has had a backlog; set by Sub, without mu
}

func (g *admissionGate[T]) init(s *scheduler[T]) {
	g.sched, g.permits.procs = s, &s.procs
	g.open(&g.line, nil, s.opts)
}

// admit decides what becomes of up to n tasks, of which r has the first. Either it
// pays for some, and the caller must queue them; or it makes the caller a waiter
// for r, who must await; or it fails.
func (g *admissionGate[T]) admit(n int, r request[T], mayWait bool) (paid int, w *waiter[T], err error) {
	if g.full.Load() && (!mayWait || g.sched.opts.Nonblocking && r.kind.isCaller()) && !g.closed.Load() {
		return 0, nil, ErrPoolOverload
	}
	var served waiterList[T]
	done := ctxDone(r.ctx)
	g.mu.Lock()
	mayWait = mayWait && g.line.allowsWait(r)
	switch {
	case g.closed.Load():
		err = ErrPoolClosed
	case mayWait && g.wanted.Load() && !g.line.HasHeavy():
		w = g.addWaiter(&g.line, r, done) // Completions are serving the line already.
	case mayWait:
		if paid = g.takeFree(n, &served); paid == 0 {
			w = g.addWaiter(&g.line, r, done)
			g.serve(&served)
		}
	default:
		if paid = g.takeFree(n, &served); paid == 0 {
			paid, err = g.takeFreeOrRefuse(n, &served)
		}
	}
	g.mu.Unlock()
	g.dispatch(served)
	return paid, w, err
}

// takeFree pays for up to n tasks out of what the waiters leave, and says how many.
// The caller holds mu.
func (g *admissionGate[T]) takeFree(n int, served *waiterList[T]) int {
	if !g.line.Empty() {
		g.serve(served)
		if g.wanted.Load() {
			return 0
		}
	}
	return g.permits.lend(n, n == 1 && !g.sched.backlog.inOrder())
}

// takeFreeOrRefuse is the last try for a caller that may not wait. It leaves a pool
// without waiters marked as full, so that refusals take no lock until a completion
// comes to clear wanted. The caller holds mu.
func (g *admissionGate[T]) takeFreeOrRefuse(n int, served *waiterList[T]) (paid int, err error) {
	// While procs are open, a permit can appear behind our scan as another is spent
	// ahead of it. Once they are shut, none found means none.
	g.permits.shut()
	marks := g.line.Empty()
	if marks {
		g.wanted.Swap(true)
	}
	if paid = g.takeFree(n, served); paid > 0 {
		g.serve(served)
		return paid, nil
	}
	if marks {
		g.full.Store(true)
	}
	return 0, ErrPoolOverload
}

// addWaiter adds a waiter for r to l; done is that of r's context. The caller holds mu,
// and must call serve unless wanted is set.
func (g *admissionGate[T]) addWaiter(l *waitLine[T], r request[T], done <-chan struct{}) *waiter[T] {
	return g.addHeavyWaiter(l, r, 0, done)
}

// addHeavyWaiter is addWaiter for a request of 1+extra slots.
func (g *admissionGate[T]) addHeavyWaiter(l *waitLine[T], r request[T], extra int64, done <-chan struct{}) *waiter[T] {
	w := g.newWaiter(l, r, extra, done)
	l.Push(&w.place)
	return w
}

// newWaiter returns a waiter for r, ready to be pushed on l. The caller holds mu.
func (g *admissionGate[T]) newWaiter(l *waitLine[T], r request[T], extra int64, done <-chan struct{}) *waiter[T] {
	w := g.spares.Get()
	if w == nil {
		w = &waiter[T]{Parker: prim.NewParker()}
		w.place.Value = w
	}
	w.request, w.done, w.line, w.place.Detached = r, done, l, !r.kind.isCaller()
	w.place.Extra = extra
	if l.IsRoot() && g.allowsOvertaking(r.kind) {
		w.starvesAt = g.sched.clock.Now() + starvationThreshold
	}
	return w
}

// allowsOvertaking reports whether tasks are short, and those who overtake could run
// many: the pool is large, or they free each slot themselves and the woken waiter
// leaves them one. It never pays beside sub-pools, whose shares it would upset. The
// caller holds mu.
func (g *admissionGate[T]) allowsOvertaking(k waiterKind) bool {
	s, limit := g.sched, g.permits.limit
	roomy := limit >= minOvertakeLimit || k == inlineCall && limit > 1
	return k.isCaller() && !g.line.Shared() && (s.settings.Eager || roomy && s.shortTasks.Known(&s.clock))
}

// next returns who is to have the next permit. The caller holds mu.
func (g *admissionGate[T]) next() *waiter[T] {
	// The choice matters when the pool is full, and then all that is lent is held.
	place := g.line.Next(g.permits.lent.Load())
	if place == nil {
		return nil
	}
	return place.Value
}

// serve pays for waiters in order and moves them to served, for dispatch. It
// leaves wanted set if the next in line lacks only a permit. The caller holds mu.
func (g *admissionGate[T]) serve(served *waiterList[T]) {
	var due time.Duration
	wanted := false
	for w := g.next(); w != nil && !wanted; w = g.next() {
		mayOvertake := (g.waiterWoken || g.line.Blocked() > 1) && g.mayBeOvertaken(w)
		if mayOvertake && g.waiterWoken {
			due = w.starvesAt
			break
		}
		wanted = !g.grant(w, mayOvertake, served)
	}
	if g.starvesAt.Load() != int64(due) {
		g.starvesAt.Store(int64(due))
	}
	if !wanted && g.wanted.Load() {
		if g.full.Load() {
			g.full.Store(false)
		}
		g.wanted.Store(false)
	}
}

// mayBeOvertaken reports whether w may still be overtaken.
func (g *admissionGate[T]) mayBeOvertaken(w *waiter[T]) bool {
	return w.place.Extra == 0 && w.starvesAt != 0 && g.sched.clock.Now() < w.starvesAt
}

// starving reports whether a waiter must be served that has been overtaken until now.
func (g *admissionGate[T]) starving(now time.Duration) bool {
	due := g.starvesAt.Load()
	return due != 0 && int64(now) >= due
}

// grant reports false if it can find no permit for w, who is next. Otherwise it moves
// w to served, or if w's context is done, the first after w whose context is not, if
// there is one. If wakesNext is set and that waiter has a goroutine, it must serve the
// next when it runs. The caller holds mu.
func (g *admissionGate[T]) grant(w *waiter[T], wakesNext bool, served *waiterList[T]) bool {
	if !g.wanted.Load() {
		g.wanted.Swap(true) // not Store, which qemu lets a later load pass
	}
	for {
		if !g.permits.lendAll(w.place.Slots()) {
			if w.place.Extra > 0 && g.permits.hasRoom(1) {
				w.line.Pin(&w.place)
			}
			return false
		}
		// Only with the permit in hand is this sure to see a context that was done before
		// the slot came free.
		if !prim.IsDone(w.done) {
			break
		}
		g.permits.lent.Add(-w.place.Slots())
		w.leave()
		w.outcome = refusedCanceled
		w.Unpark()
		w = g.next()
		if w == nil {
			return true
		}
	}
	if wakesNext && w.kind.isCaller() {
		w.wakesNext, g.waiterWoken = true, true
	}
	w.line.Grant(&w.place)
	w.line.countSubmitted()
	w.line.countExtra(w.place.Extra)
	if w.backlogged {
		g.grantBacklogged(w)
	}
	served.push(w)
	return true
}

// serveAll is serve for a pool that has grown: nobody waits for a woken waiter to run.
func (g *admissionGate[T]) serveAll(served *waiterList[T]) {
	for w := g.next(); w != nil && g.grant(w, false, served); w = g.next() {
	}
	g.serve(served)
}

// serveAndUnlock also dispatches out, which the caller has taken from a line.
func (g *admissionGate[T]) serveAndUnlock(out waiterList[T]) {
	g.serve(&out)
	g.mu.Unlock()
	g.dispatch(out)
}

// dispatch queues the tasks of waiters that were paid for, and wakes them all.
func (g *admissionGate[T]) dispatch(served waiterList[T]) {
	for w := served.oldest; w != nil; w = served.oldest {
		served.remove(w)
		if !w.kind.isCaller() {
			g.dispatchDetached(w)
			continue
		}
		if w.outcome == admitted && w.kind == submitCall {
			g.sched.enqueue(w.task)
		}
		w.Unpark()
	}
}

// dispatchDetached is dispatch for a waiter that has no goroutine. Its task goes to the
// inject queue, which is behind any backlog and where For can find it.
func (g *admissionGate[T]) dispatchDetached(w *waiter[T]) {
	s, task := g.sched, take(&w.task)
	switch {
	case w.outcome != admitted:
		if w.dropped != nil {
			w.dropped()
		}
	case w.kind == backlogTask: // grantBacklogged has counted it.
		// An adaptive limit must see the demand while a backlog drains and nobody submits.
		asWrappedTask(task).pool.noteWait(1)
		s.shared.add(task)
		s.waker.tasksQueued(s.procs.here(), 1)
	default:
		s.enqueueShared(task)
	}
}

// grantFrom pays for waiters, for a caller that has freed a slot on p.
func (g *admissionGate[T]) grantFrom(p *proc[T]) (served waiterList[T]) {
	g.mu.Lock()
	g.permits.cursor = p.rank
	if g.line.Shared() {
		g.permits.recall(1) // or next would count the freed slot against the pool's own callers
	}
	// If wanted stays set, every other free permit has a worker on its way here,
	// and there is no need to look for a second. A heavy waiter leaves permits unused.
	w := g.next()
	if w == nil || g.line.HasHeavy() || !g.wanted.Load() || g.mayBeOvertaken(w) || g.grant(w, false, &served) && g.next() == nil {
		g.serve(&served)
	}
	g.mu.Unlock()
	return served
}

// serveFrom is what a caller does that has freed a slot on p and finds wanted set.
func (g *admissionGate[T]) serveFrom(p *proc[T]) { g.dispatch(g.grantFrom(p)) }

// await blocks until w has been served, or says why it never will be. ctx is that of
// its request. A worker may be asleep until this has run, so no method of ctx, which is
// the user's code, is called before that worker has been told.
func (g *admissionGate[T]) await(ctx context.Context, w *waiter[T]) error {
	if !w.ParkUntil(w.done) {
		if g.withdraw(w) {
			g.recycle(w)
			return ctx.Err()
		}
		w.Park() // Its outcome was decided first, and the wake-up is on its way.
	}
	if w.woken != nil {
		take(&w.woken).Done()
	}
	if w.wakesNext {
		g.mu.Lock()
		g.waiterWoken = false
		g.serveAndUnlock(waiterList[T]{})
	}
	if w.outcome == refusedCanceled {
		g.sched.checkDrained() // as withdraw does
	}
	err := w.outcome.err(ctx)
	g.recycle(w)
	return err
}

func (g *admissionGate[T]) recycle(w *waiter[T]) {
	w.request, w.done, w.line = request[T]{}, nil, nil
	w.starvesAt, w.wakesNext, w.backlogged, w.outcome = 0, false, false, admitted
	g.spares.Put(w)
}

// withdraw takes w out of its line, unless somebody else has.
func (g *admissionGate[T]) withdraw(w *waiter[T]) bool {
	g.mu.Lock()
	queued := w.place.Queued()
	if queued {
		w.leave()
	}
	g.serveAndUnlock(waiterList[T]{})
	g.sched.checkDrained()
	return queued
}

// close refuses all who wait, or come later. The caller holds mu, and must dispatch.
func (g *admissionGate[T]) close() (refused waiterList[T]) {
	g.permits.shut()
	g.closed.Store(true)
	g.line.close(&refused)
	g.serve(&refused)
	return refused
}

package forage

// Adaptive limits
//
// Package adaptive chooses the limit, and this file connects it to a pool. Each task
// tells the limit of its pool, and of each pool above, when it starts and ends. A caller
// that finds no room tells the limit that was in its way. Whoever learns of a new limit
// applies it as Tune applies a size, so the gate knows nothing of where limits come from.

import (
	"context"

	"github.com/forage/forage/internal/adaptive"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/waitq"
)

// An adaptiveLimit is the limit of one pool or sub-pool that has WithAdaptiveLimit.
// Only sharesCount changes. The controller's lock is a leaf, and may follow gate.mu.
type adaptiveLimit struct {
	controller *adaptive.Controller
	clock      *prim.Clock
	above      *adaptiveLimit // that of the nearest pool above that has one, or nil
	apply      func()         // enforces the controller's limit; it takes gate.mu

	sharesCount prim.Bool // set by shareCount, and so only at a root
}

// A timedCall is a running task that one limit is timing. Few tasks are timed, so a
// task keeps a list of these, which is usually nil.
type timedCall struct {
	adaptive.Call
	limit *adaptiveLimit
	next  *timedCall
}

// initAdaptive gives l its own adaptive limit if its options ask for one, and otherwise
// that of the line above.
func (l *waitLine[T]) initAdaptive(size int, clock *prim.Clock, apply func()) {
	if l.above != nil {
		l.adaptive = l.above.adaptive
	}
	if l.opts.floor != nil {
		l.adaptive = &adaptiveLimit{controller: adaptive.New(*l.opts.floor, size), clock: clock, above: l.adaptive, apply: apply}
	}
}

// limitNow returns the limit of l's pool, which has the given size. It needs no lock.
func (l *waitLine[T]) limitNow(size int) int {
	if l.opts.floor == nil {
		return size
	}
	return l.adaptive.controller.Limit()
}

// setCeiling notes that l's pool has a new size, and returns the limit to enforce. The
// caller holds gate.mu.
func (l *waitLine[T]) setCeiling(size int) int {
	if l.opts.floor != nil {
		l.adaptive.controller.SetCeiling(size, l.adaptive.clock.Now())
	}
	return l.limitNow(size)
}

// applyLimit reads the limit under the lock, because two goroutines may be told of
// changes at once, and the later limit must be the one that stays.
func (s *scheduler[T]) applyLimit() {
	var served waiterList[T]
	g := &s.gate
	g.mu.Lock()
	g.permits.resize(s.backlog.resize(g.line.limitNow(s.size())))
	g.serveAll(&served)
	g.mu.Unlock()
	g.dispatch(served)
}

func (s *subPool) applyLimit() {
	s.sched.gate.mu.Lock()
	s.resize(s.size())
	s.sched.gate.serveAndUnlock(waiterList[func()]{})
}

// start notes that a task with n slots starts. Its result must be passed to end. Like
// end, it inlines to one comparison if a is nil.
func (a *adaptiveLimit) start(n int) *timedCall {
	if a == nil {
		return nil
	}
	return a.startAll(n)
}

func (a *adaptiveLimit) startAll(n int) (timed *timedCall) {
	for ; a != nil; a = a.above {
		if a.controller.Start(n) {
			timed = &timedCall{a.controller.Time(n, a.clock.Now()), a, timed}
		}
	}
	return timed
}

// end notes that the task has ended, in whatever way. ctx is the context that it ran
// under, or nil. The caller holds no lock, and has yet to free the slots, so that they
// go to nobody if the limit falls.
func (a *adaptiveLimit) end(ctx context.Context, n int, timed *timedCall) {
	if a != nil {
		a.endAll(ctx, n, timed)
	}
}

func (a *adaptiveLimit) endAll(ctx context.Context, n int, timed *timedCall) {
	for ; a != nil; a = a.above {
		a.controller.Done(n)
	}
	for ; timed != nil; timed = timed.next {
		limit := timed.limit
		if limit.controller.Record(timed.Call, limit.clock.Now(), ctxErr(ctx) != nil) {
			limit.apply()
		}
	}
}

// slotsInUse returns the root's load. The permits lent would not do, since they include
// those unspent on Ps. It needs no lock.
func (s *scheduler[T]) slotsInUse() int64 { return s.inFlight() + s.gate.line.extra.Load() }

// shareCount has the controller of a root, which must have one, use the scheduler's count
// of slots. Calls of Do that it does not time then need not tell it of theirs.
func (ps *poolState) shareCount() {
	if a := ps.line.adaptive; !a.sharesCount.Load() {
		a.controller.CountWith(ps.sched.slotsInUse)
		a.sharesCount.Store(true)
	}
}

// maySkipDo reports whether a call of Do has only to call Skip on the pool's controller,
// and is otherwise as on a plain pool.
func (ps *poolState) maySkipDo() bool {
	a := ps.line.adaptive
	return a != nil && ps.sub == nil && ps.timings == nil && a.sharesCount.Load() && a.controller.MaySkip()
}

// noteWait is told that a request for n slots has had to wait, or has been refused for
// want of room. Only the lowest pool that is full hears of it: a limit that grew for
// callers who wait for some other limit would never be tested, and so would not stop.
// The caller does not hold gate.mu.
func (ps *poolState) noteWait(n int) {
	if ps.line.adaptive == nil {
		return
	}
	l := ps.line
	if !l.IsRoot() {
		l = ps.lineInTheWay(int64(n))
	}
	if l == nil {
		return
	}
	if a := l.adaptive; a.controller.Waited(a.clock.Now()) {
		a.apply()
	}
}

// lineInTheWay returns the line of the lowest pool, from the sub ps upward, that lacks n
// slots or keeps its free ones for a heavier waiter. It returns nil if that pool's limit
// is fixed, or if the slot that was wanted has come free since.
func (ps *poolState) lineInTheWay(n int64) *waitLine[func()] {
	g, l := &ps.sched.gate, ps.line
	g.mu.Lock()
	for !l.IsRoot() && !l.Stalled() && waitq.Fits(n, l.Held(), l.Limit()) {
		l = l.above
	}
	wanted := g.wanted.Load() // Outside the lock, it may be set for a waiter who then finds a permit.
	g.mu.Unlock()
	if l.opts.floor == nil || l.IsRoot() && !wanted && waitq.Fits(n, ps.sched.slotsInUse(), int64(l.adaptive.controller.Limit())) {
		return nil
	}
	return l
}

// withTaskContext returns a handle on p's pool whose tasks count as cut short if ctx is
// done when they end.
func (p *Pool) withTaskContext(ctx context.Context) *Pool {
	if p.line.adaptive == nil || ctx.Done() == nil {
		return p
	}
	ps := *p.poolState
	ps.taskCtx = ctx
	return newPool(&ps, p.pool)
}

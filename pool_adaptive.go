package forage

// This file connects a pool to its adaptive limit, which package adaptive chooses.

import (
	"context"

	"github.com/forage/forage/internal/adaptive"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/waitq"
)

// initAdaptive gives l its own adaptive limit if its options ask for one, and otherwise
// that of the line above.
func (l *waitLine[T]) initAdaptive(size int, clock *prim.Clock, apply func(), inUse func() int64) {
	if l.above != nil {
		l.adaptive = l.above.adaptive
	}
	if l.opts.floor != nil {
		l.adaptive = adaptive.NewLimit(adaptive.Config{Floor: *l.opts.floor, Ceiling: size, Clock: clock, Above: l.adaptive, Apply: apply, InUse: inUse})
	}
}

// limitNow returns the limit of l's pool, which has the given size. It needs no lock.
func (l *waitLine[T]) limitNow(size int) int {
	if l.opts.floor == nil {
		return size
	}
	return l.adaptive.Value()
}

// setCeiling notes that l's pool has a new size, and returns the limit to enforce. The
// caller holds gate.mu.
func (l *waitLine[T]) setCeiling(size int) int {
	if l.opts.floor != nil {
		l.adaptive.SetCeiling(size)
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

// slotsInUse returns the root's load. The permits lent would not do, since they include
// those unspent on Ps. It needs no lock.
func (s *scheduler[T]) slotsInUse() int64 { return s.inFlight() + s.gate.line.extra.Load() }

// maySkipDo reports whether a call of Do has only to call Skip on the pool's controller,
// and is otherwise as on a plain pool.
func (ps *poolState) maySkipDo() bool {
	a := ps.line.adaptive
	return a != nil && ps.sub == nil && ps.timings == nil && a.MaySkip()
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
	l.adaptive.Waited()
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
	if l.opts.floor == nil || l.IsRoot() && !wanted && waitq.Fits(n, ps.sched.slotsInUse(), int64(l.adaptive.Value())) {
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

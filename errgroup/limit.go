package errgroup

import (
	"fmt"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/prim"
)

// A limiter holds a Group's limit, its pool, and the calls that wait for room. The
// Group's lock guards it.
//
// Handover invariant: blocked is empty unless the group is full. Whoever makes
// room gives it to the oldest blocked call before unlocking, so a newcomer that
// finds room overtakes nobody.
type limiter struct {
	limit   int          // negative for none
	blocked waitList     // calls to Go that found the group full
	pool    *forage.Pool // nil if the group runs its own workers

	// These have yet to take the lock, so Wait must not return.
	searching int32 // workers that are letting callers go first; see handoff.go
	resuming  int32 // callers of GoContext whose tasks have been queued for them
}

// SetLimit allows at most n unfinished tasks at once. Zero admits none, and a
// negative n lifts the limit.
//
// A limit can be lifted at any time. One can also be put on a group that has
// none, and tasks already running then count against it. Replacing a limit
// while tasks are unfinished panics.
func (g *Group) SetLimit(n int) {
	g.mu.Lock()
	if n < 0 && g.limiter == nil {
		g.mu.Unlock()
		return
	}
	lim := g.ensureLimiter()
	if active := g.active; active > 0 && n >= 0 && lim.limit >= 0 {
		g.mu.Unlock()
		panic(fmt.Errorf("errgroup: modify limit while %v goroutines in the group are still active", active))
	}
	lim.limit = n
	g.admitBlocked(nil)
	g.startWorkersAndUnlock()
}

// The methods below need g.mu.

func (g *Group) ensureLimiter() *limiter {
	if g.limiter == nil {
		g.limiter = &limiter{limit: -1}
	}
	return g.limiter
}

// full reports whether the limit forbids another task.
func (g *Group) full() bool {
	return g.limiter != nil && g.limiter.limit >= 0 && int(g.active) >= g.limiter.limit
}

// unlockAndBlock waits in line until admitBlocked, or reports false if done is
// closed first. A caller that is bound for a pool gets only the slot.
func (g *Group) unlockAndBlock(done <-chan struct{}, f func() error, pooled bool) bool {
	s := newWaiter(done)
	v := &s.Value
	v.task, v.done, v.slotOnly = task{f, prim.CurrentLabels()}, done, pooled || ownGoroutines()
	g.limiter.blocked.Push(s)
	g.mu.Unlock()
	v.ParkUntil(done)
	if done != nil {
		g.leaveLine(s)
	}
	admitted := v.admitted
	if v.woken != nil {
		v.woken.Done()
	}
	if admitted && v.slotOnly && !pooled {
		g.startOwn(f)
	}
	if done == nil {
		recycle(s)
	}
	return admitted
}

// leaveLine ends the wait of a caller that could give up, whether it has been admitted
// or not. It does not need g.mu.
func (g *Group) leaveLine(s *waiter) {
	g.mu.Lock()
	if s.Listed() {
		g.limiter.blocked.Remove(s)
	} else if s.Value.admitted && !s.Value.slotOnly {
		g.limiter.resuming--
	}
	g.unlock()
}

// release frees the slot of a task that w has finished, and reports whether it has queued
// the task of a blocked call. If so, the caller must restore the Searcher invariant. w
// may be nil.
func (g *Group) release(w *worker) (handedOver bool) {
	g.active--
	return g.limiter != nil && g.admitBlocked(w)
}

// admitBlocked restores the handover invariant, and reports whether it has queued a
// task. It does that on the caller's behalf, so that the slot is not idle while that
// goroutine waits for a CPU. It drops the calls whose contexts are done.
func (g *Group) admitBlocked(w *worker) (queued bool) {
	lim := g.limiter
	for !lim.blocked.Empty() && !g.full() {
		s := &lim.blocked.Pop().Value
		if prim.IsDone(s.done) { // It wakes by itself.
			continue
		}
		g.active++
		s.admitted = true
		if !s.slotOnly {
			g.push(s.task)
			s.woken, queued = w.addWoken(), true
			if s.done != nil {
				lim.resuming++
			}
		}
		s.Unpark()
	}
	return queued
}

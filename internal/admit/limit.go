package admit

// Sizes and limits
//
// A pool's size is what its user has set. Its limit is what the gate enforces: the size,
// or the lower value that package adaptive has chosen.

import (
	"github.com/forage/forage/internal/adaptive"
	"github.com/forage/forage/internal/waitq"
)

// Size returns the size of l, or -1 if it has no limit of its own.
func (l *Line[T]) Size() int { return int(l.size.Load()) }

// LeastSize returns the least size of l and the lines above it, or -1 if none has one.
func (l *Line[T]) LeastSize() int {
	least := -1
	for ; l != nil; l = l.above {
		if size := l.Size(); size > 0 && (least < 0 || size < least) {
			least = size
		}
	}
	return least
}

// Limit returns the limit of l, or -1 if it has none of its own.
func (l *Line[T]) Limit() int {
	if l.config.Floor == 0 {
		return l.Size()
	}
	return l.adaptive.Value()
}

// Adaptive returns the adaptive limit of l, or else the nearest above it, or nil.
func (l *Line[T]) Adaptive() *adaptive.Limit { return l.adaptive }

func (l *Line[T]) initAdaptive(size int) {
	if !l.IsRoot() {
		l.adaptive = l.above.adaptive
	}
	if l.config.Floor > 0 {
		l.adaptive = adaptive.NewLimit(adaptive.Config{
			Floor: l.config.Floor, Ceiling: size, Clock: l.gate.clock, Above: l.adaptive, Apply: l.applyLimit,
		})
	}
}

// Tune sets the size of l. Tasks that have slots keep them.
func (l *Line[T]) Tune(size int) {
	g := l.gate
	g.lock()
	l.resize(size)
	g.serveAll()
	l.noteRoom()
	g.unlock()
}

// applyLimit reads the adaptive limit under the lock, because two goroutines may be told
// of changes at once, and the later limit must be the one that stays.
func (l *Line[T]) applyLimit() {
	g := l.gate
	g.lock()
	l.enforce(l.Limit())
	g.serveAll()
	l.noteRoom()
	g.unlock()
}

// resize sets the size and what follows from it. The caller holds the gate's lock, or
// has yet to share l.
func (l *Line[T]) resize(size int) {
	if size <= 0 {
		size = -1
	}
	l.size.Store(int64(size))
	if l.config.Floor > 0 {
		l.adaptive.SetCeiling(size)
	}
	if l.IsRoot() {
		l.gate.sched.SetSize(size)
	}
	l.enforce(l.Limit())
}

func (l *Line[T]) enforce(limit int) {
	slots := int64(MaxLimit)
	if limit > 0 {
		slots = min(int64(limit), slots)
	}
	if l.IsRoot() {
		l.gate.permits.resize(slots)
	} else {
		l.queue.SetLimit(slots)
	}
}

// noteWait is told that a request for n slots has had to wait, or has been refused for
// want of room. Only the lowest pool that is full hears of it: a limit that grew for
// callers who wait for some other limit would never be tested, and so would not stop.
// The caller does not hold the gate's lock.
func (l *Line[T]) noteWait(n int64) {
	if l.adaptive == nil {
		return
	}
	if !l.IsRoot() {
		l = l.lowestFull(n)
	}
	if l != nil {
		l.adaptive.Waited()
	}
}

// lowestFull returns the lowest line, from the sub l upward, that lacks n slots or keeps
// its free ones for a heavier waiter. It returns nil if that line's limit is fixed, or if
// the slot that was wanted has come free since.
func (l *Line[T]) lowestFull(n int64) *Line[T] {
	g := l.gate
	g.lock()
	for !l.IsRoot() && !l.queue.Stalled() && waitq.Fits(n, l.queue.Held(), l.queue.Limit()) {
		l = l.above
	}
	wanted := g.wanted.Load() // Outside the lock, it may be set for a waiter who then finds a permit.
	g.mu.Unlock()
	if l.config.Floor == 0 || l.IsRoot() && !wanted && waitq.Fits(n, l.InUse(), int64(l.Limit())) {
		return nil
	}
	return l
}

package admit

import (
	"slices"
	"time"

	"github.com/forage/forage/internal/adaptive"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/waitq"
)

// A Config holds the options of a pool or sub-pool that concern admission.
type Config struct {
	LetsWait func(blocked int64) bool // reports whether a caller may wait where so many do already
	Backlog  int                      // places
	Floor    int                      // of an adaptive limit, or 0 for a fixed one
	Priority int
	Weight   int

	Sheds            bool
	Target, Interval time.Duration
}

// A Line is one pool or sub-pool as the gate knows it: its limit, those who wait for it,
// and whether it is closed. The gate's lock guards what is not atomic or constant.
type Line[T any] struct {
	waiters int // its own, of every kind
	queue   waitq.Queue[*Waiter[T]]
	backlog backlog[T]

	// These are read for many tasks, and seldom or never written.
	gate     *Gate[T]
	above    *Line[T] // nil at the root
	config   Config
	adaptive *adaptive.Limit         // its own, or else the nearest above; nil if there is none
	size     prim.Int64              // -1 if it has no limit of its own
	front    prim.Pointer[Waiter[T]] // a chunk that has reached the front of the line, or nil
	epoch    uint64                  // times that it has been reopened
	drain    drainWatch

	counts
}

// NewSub returns the line of a new sub-pool of l.
func (l *Line[T]) NewSub(size int, c Config) *Line[T] {
	sub := new(Line[T])
	sub.init(l.gate, l, size, c)
	return sub
}

func (l *Line[T]) init(g *Gate[T], above *Line[T], size int, c Config) {
	l.gate, l.above, l.config, l.backlog.free = g, above, c, c.Backlog
	if l.hasBacklog() {
		g.hasBacklogs.Store(true)
	}
	config := waitq.Config{Clock: g.clock, Priority: c.Priority, Weight: c.Weight}
	if c.Sheds {
		config.Target, config.Interval = c.Target, c.Interval
		config.Timer = &shedTimer{fire: l.shed}
	}
	if above == nil {
		l.queue.Init(nil, config)
	} else {
		l.queue.Init(&above.queue, config)
	}
	l.initAdaptive(size)
	l.resize(size)
}

// IsRoot reports whether l belongs to a pool, and not to a sub-pool.
func (l *Line[T]) IsRoot() bool { return l.above == nil }

// Depth returns the number of pools above l.
func (l *Line[T]) Depth() (n int) {
	for ; !l.IsRoot(); l = l.above {
		n++
	}
	return n
}

// Waiting returns the number of callers that are blocked in l and in its subs.
func (l *Line[T]) Waiting() int { return int(l.queue.Waiting()) }

// SlotWanted reports whether somebody waits for a slot of l, or l runs more tasks than
// its limit allows.
func (l *Line[T]) SlotWanted() bool {
	g := l.gate
	if l.queue.Contended() || g.wanted.Load() || g.starvesAt.Load() != 0 {
		return true
	}
	size := g.root.size.Load()
	return size > 0 && g.permits.lent.Load() > size && g.sched.InFlight() > size
}

// RefusesCallers reports whether a caller that found no slot now would be refused.
func (l *Line[T]) RefusesCallers() bool {
	if l.config.LetsWait(l.queue.Waiting()) {
		return false
	}
	hasPlace := false
	l.CountBacklog(func() { hasPlace = l.MayUseBacklog() && l.hasPlace(1) })
	return !hasPlace
}

// hasRoom reports whether l and each sub above it have n slots that no waiter is owed.
// Unlike Held, it does not count slots that are only reserved.
func (l *Line[T]) hasRoom(n int64) bool {
	for ; !l.IsRoot(); l = l.above {
		completed := l.completed.Load()
		held := int64(l.submitted.Load()-completed) + l.extra.Load()
		if l.queue.Stalled() || !waitq.Fits(n, held, l.queue.Limit()) {
			return false
		}
	}
	return true
}

// IsClosed reports whether l or a line above it has been closed and not reopened.
func (l *Line[T]) IsClosed() bool { return l.gate.closed.Load() || l.queue.Closed() }

// Close refuses the callers that wait in l and its subs, and those who come later. It
// reports false if l was closed already. The epoch tells one closing from the next.
//
// Accepted work stays in line. The requests of jobs are suspended until Reopen.
func (l *Line[T]) Close() (epoch uint64, ok bool) {
	g := l.gate
	g.lock()
	epoch, ok = l.epoch, !l.IsClosed()
	l.setClosed(true)
	for _, w := range l.queue.All(nil) {
		switch {
		case w.node.Backlogged || w.kind == JobRequeue:
		case w.kind == JobRequest:
			w.leave()
			w.line.suspend(w)
		default:
			w.refuse(refusedClosed)
		}
	}
	g.serve()
	g.unlock()
	return epoch, ok
}

// suspend keeps a job's request out of line until l is open again.
func (l *Line[T]) suspend(w *Waiter[T]) {
	w.line, l.gate.suspended = l, append(l.gate.suspended, w)
}

// ClosedEpoch reports whether l itself is closed, and if so by which closing.
func (l *Line[T]) ClosedEpoch() (epoch uint64, closed bool) {
	g := l.gate
	g.lock()
	defer g.mu.Unlock()
	return l.epoch, l.queue.SelfClosed() || l.IsRoot() && g.closed.Load()
}

// Reopen undoes the closing of that epoch, unless somebody else has.
func (l *Line[T]) Reopen(epoch uint64) {
	g := l.gate
	g.lock()
	if l.epoch == epoch {
		l.epoch++
		l.setClosed(false)
		g.suspended = slices.DeleteFunc(g.suspended, func(w *Waiter[T]) bool {
			if w.line.IsClosed() {
				return false
			}
			w.line.push(w)
			return true
		})
		g.serve()
		l.wakeDrainedSubs()
	}
	g.unlock()
}

func (l *Line[T]) setClosed(closed bool) {
	g := l.gate
	switch {
	case !l.IsRoot():
		l.queue.SetClosed(closed)
	case closed != g.closed.Load():
		g.permits.shut()
		g.sched.SetClosed(closed)
		g.closed.Store(closed)
	}
}

// shed refuses the callers of l whose time is up. It runs on the goroutine of l's timer.
func (l *Line[T]) shed() {
	g := l.gate
	g.lock()
	for node := l.queue.Shed(); node != nil; node = l.queue.Shed() {
		w := node.Value
		w.left()
		w.outcome = refusedShed
		g.served.push(w)
	}
	g.serve()
	g.unlock()
}

// A shedTimer is a waitq.Timer that costs no runtime timer until somebody waits.
// The gate's lock guards it.
type shedTimer struct {
	fire  func()
	timer *prim.Timer
}

func (t *shedTimer) Stop() { t.timer.Stop() }

func (t *shedTimer) Reset(after time.Duration) {
	if t.timer == nil {
		t.timer = prim.AfterFunc(after, t.fire)
	} else {
		t.timer.Reset(after)
	}
}

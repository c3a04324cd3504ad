package adaptive

import (
	"context"
	_ "sync/atomic" // see package prim

	"github.com/forage/forage/internal/prim"
)

// A Config connects a Limit to its pool.
type Config struct {
	Floor, Ceiling int // each is at least 1; if they cross, the ceiling wins
	Clock          *prim.Clock
	Above          *Limit // that of the nearest pool above that has one, or nil
	Apply          func() // enforces Value; it is called with no lock held
}

// A Limit is the limit of one pool or sub-pool that has WithAdaptiveLimit. Each task
// tells the limit of its pool, and of each pool above, when it starts and ends. A caller
// that finds no room tells the limit that was in its way. Whoever learns of a new limit
// applies it as Tune applies a size, so the pool knows nothing of where limits come from.
//
// The controller's lock is a leaf, and may follow the pool's.
type Limit struct {
	config     Config
	controller controller
}

// NewLimit returns the limit of a new pool.
func NewLimit(c Config) *Limit {
	l := &Limit{config: c}
	l.controller.init(c.Floor, c.Ceiling)
	return l
}

// Value returns the limit now. It takes no lock.
func (l *Limit) Value() int { return int(l.controller.value.Load()) }

// SetCeiling notes that the pool has a new size. The caller then enforces Value.
func (l *Limit) SetCeiling(n int) { l.controller.setCeiling(n, l.config.Clock.Now()) }

// Waited notes that a caller has found no room. The caller holds no lock.
func (l *Limit) Waited() { l.applyIf(l.controller.waited(l.config.Clock.Now())) }

func (l *Limit) applyIf(changed bool) {
	if changed {
		l.config.Apply()
	}
}

// MaySkip reports whether the next call may go untimed. A call of Do on a root may then
// call Skip in place of using a Task.
func (l *Limit) MaySkip() bool { return l.controller.untimed.Load() > 0 }

// Skip notes the start of a call for which MaySkip has reported true.
func (l *Limit) Skip() { prim.Publish(&l.controller.untimed, l.controller.untimed.Load()-1) }

// A Task is what the limits above a running task know of it. The zero value has not
// started. It may be used again after End, unless it has served as a hook.Outcome.
type Task struct {
	timed   *timedCall // written only by Start, so that any goroutine may read it afterward
	running bool       // it is timed, and has not ended; written by Start and End
}

// A timedCall is a task as one of the limits above it knows it.
type timedCall struct {
	call
	limit *Limit
	next  *timedCall
}

// Start notes that a task with n slots starts under l. Like End, it inlines to one
// comparison if l is nil.
func (t *Task) Start(l *Limit, n int) {
	if l != nil {
		t.start(l, n)
	}
}

func (t *Task) start(l *Limit, n int) {
	var timed *timedCall
	for ; l != nil; l = l.config.Above {
		if l.MaySkip() {
			l.Skip()
			continue
		}
		timed = &timedCall{limit: l, next: timed}
		l.controller.start(&timed.call, n, l.config.Clock.Now())
	}
	t.timed, t.running = timed, timed != nil
}

// Overloaded implements hook.Outcome.
func (t *Task) Overloaded() {
	for c := t.timed; c != nil; c = c.next {
		c.overloaded.Store(true)
	}
}

// Streaming implements hook.Outcome.
func (t *Task) Streaming() {
	for c := t.timed; c != nil; c = c.next {
		c.limit.applyIf(c.limit.controller.stream(&c.call, c.limit.config.Clock.Now()))
	}
}

// End notes that the task has ended, in whatever way. ctx is the context that it ran
// under, or nil. The caller holds no lock, and has yet to free the slots, so that they
// go to nobody if the limit falls.
func (t *Task) End(ctx context.Context) {
	if t.running {
		t.end(ctx)
	}
}

func (t *Task) end(ctx context.Context) {
	t.running = false
	expired := ctx != nil && ctx.Err() != nil
	for c := t.timed; c != nil; c = c.next {
		c.limit.applyIf(c.limit.controller.end(&c.call, c.limit.config.Clock.Now(), expired))
	}
}

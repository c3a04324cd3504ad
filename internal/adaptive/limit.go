package adaptive

import (
	"context"
	_ "sync/atomic" // see package prim

	"github.com/forage/forage/internal/prim"
)

// A Config connects a Limit to its pool.
type Config struct {
	Floor, Ceiling int
	Clock          *prim.Clock
	Above          *Limit       // that of the nearest pool above that has one, or nil
	Apply          func()       // enforces Value; it is called with no lock held
	InUse          func() int64 // counts the pool's slots that are in use, and takes no lock
}

// A Limit is the limit of one pool or sub-pool that has WithAdaptiveLimit. Each task
// tells the limit of its pool, and of each pool above, when it starts and ends. A caller
// that finds no room tells the limit that was in its way. Whoever learns of a new limit
// applies it as Tune applies a size, so the pool knows nothing of where limits come from.
//
// The controller's lock is a leaf, and may follow the pool's.
type Limit struct {
	config      Config
	controller  *Controller
	sharesCount prim.Bool // set by ShareCount
}

// NewLimit returns the limit of a new pool.
func NewLimit(c Config) *Limit { return &Limit{config: c, controller: New(c.Floor, c.Ceiling)} }

// Value returns the limit now. It takes no lock.
func (l *Limit) Value() int { return l.controller.Limit() }

// SetCeiling notes that the pool has a new size. The caller then enforces Value.
func (l *Limit) SetCeiling(n int) { l.controller.SetCeiling(n, l.config.Clock.Now()) }

// Waited notes that a caller has found no room. The caller holds no lock.
func (l *Limit) Waited() {
	if l.controller.Waited(l.config.Clock.Now()) {
		l.config.Apply()
	}
}

// ShareCount has the controller of a root use the pool's count of slots. Calls of Do
// that it does not time then need not tell it of theirs.
func (l *Limit) ShareCount() {
	if !l.sharesCount.Load() {
		l.controller.CountWith(l.config.InUse)
		l.sharesCount.Store(true)
	}
}

// MaySkip reports whether a call of Do on a root may call Skip in place of using a Task.
func (l *Limit) MaySkip() bool { return l.sharesCount.Load() && l.controller.MaySkip() }

// Skip notes the start of a call for which MaySkip has reported true.
func (l *Limit) Skip() { l.controller.Skip() }

// A Task is what the limits above a running task know of it. The zero value has not
// started, and may be used again after End.
type Task struct {
	limit      *Limit
	slots      int
	timed      *timedCall
	overloaded prim.Bool
}

// A timedCall is a running task that one limit is timing. Few tasks are timed, so a
// task keeps a list of these, which is usually nil.
type timedCall struct {
	Call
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
	*t = Task{limit: l, slots: n}
	for ; l != nil; l = l.config.Above {
		if l.controller.Start(n) {
			t.timed = &timedCall{l.controller.Time(n, l.config.Clock.Now()), l, t.timed}
		}
	}
}

// Overloaded implements hook.Outcome.
func (t *Task) Overloaded() { t.overloaded.Store(true) }

// Streaming implements hook.Outcome.
func (t *Task) Streaming() {}

// End notes that the task has ended, in whatever way. ctx is the context that it ran
// under, or nil. The caller holds no lock, and has yet to free the slots, so that they
// go to nobody if the limit falls.
func (t *Task) End(ctx context.Context) {
	if t.limit != nil {
		t.end(ctx)
	}
}

func (t *Task) end(ctx context.Context) {
	for l := t.limit; l != nil; l = l.config.Above {
		l.controller.Done(t.slots)
	}
	for timed := t.timed; timed != nil; timed = timed.next {
		l := timed.limit
		if l.controller.Record(timed.Call, l.config.Clock.Now(), t.overloaded.Load() || ctx != nil && ctx.Err() != nil) {
			l.config.Apply()
		}
	}
	t.limit, t.timed = nil, nil
}

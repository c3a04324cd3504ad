package keyed

import (
	"context"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
)

// A pool makes every call into a queue's forage.Pool.
type pool struct {
	public *forage.Pool
	slots  hook.Slots
	labels bool       // each task is to run under its submitter's
	name   *hook.Name // what Longest calls its runners; nil without timings
}

func newPool(p *forage.Pool) pool {
	slots := hook.SlotsOf(p)
	return pool{public: p, slots: slots, labels: prim.HaveLabels && slots != nil && slots.CallerLabels()}
}

// forLane returns the pool through which a new lane submits its runners. With
// timings, each lane has a name of its own.
func (p *pool) forLane() *pool {
	if !hook.Timed(p.public) {
		return p
	}
	name := new(hook.Name)
	named := newPool(hook.Rename(p.public, name).(*forage.Pool))
	named.name = name
	return &named
}

// announce says which task the lane is about to run.
func (p *pool) announce(task func()) {
	if p.name != nil {
		p.name.Set(task)
	}
}

// follower returns what to queue for a task that joins a lane. The pool sees only the
// runner, and would leave it the labels of whoever submitted that.
func (p *pool) follower(task func()) func() {
	if !p.labels {
		return task
	}
	labels := prim.MyLabels()
	return func() {
		p.announce(task)
		labels.Wear()
		task()
	}
}

func (p *pool) valid() bool  { return p.slots != nil }
func (p *pool) closed() bool { return p.public.IsClosed() }

// offer submits a runner without waiting. If the caller may wait, a failure is
// not final, and the pool does not count it.
func (p *pool) offer(runner func(), mayWait bool) error {
	if mayWait {
		return p.slots.Try(runner)
	}
	return p.public.TrySubmit(runner)
}

// submit submits a runner, waiting as the pool's options allow.
func (p *pool) submit(ctx context.Context, runner func()) error {
	return p.public.SubmitContext(ctx, runner)
}

// takesTurns reports whether a runner must end with its turn. It must if somebody
// wants a slot, and with timings, where a busy key would pass for a hung task.
func (p *pool) takesTurns() bool { return p.name != nil || p.slots.Contended() }

// requeue is the last act of a runner that leaves tasks behind. It cannot fail.
func (p *pool) requeue(runner func()) { p.slots.Requeue(runner) }

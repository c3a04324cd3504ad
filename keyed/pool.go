package keyed

import (
	"context"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

// A pool makes every call into a queue's forage.Pool.
type pool struct {
	public *forage.Pool
	slots  hook.Slots
}

func newPool(p *forage.Pool) pool { return pool{p, hook.SlotsOf(p)} }

func (p pool) valid() bool  { return p.slots != nil }
func (p pool) closed() bool { return p.public.IsClosed() }

// offer submits a runner without waiting. If the caller may wait, a failure is
// not final, and the pool does not count it.
func (p pool) offer(runner func(), mayWait bool) error {
	if mayWait {
		return p.slots.Try(runner)
	}
	return p.public.TrySubmit(runner)
}

// submit submits a runner, waiting as the pool's options allow.
func (p pool) submit(ctx context.Context, runner func()) error {
	return p.public.SubmitContext(ctx, runner)
}

// contended reports whether somebody wants a slot.
func (p pool) contended() bool { return p.slots.Contended() }

// requeue is the last act of a runner that leaves tasks behind. It cannot fail.
func (p pool) requeue(runner func()) { p.slots.Requeue(runner) }

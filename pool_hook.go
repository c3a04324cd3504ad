package forage

import (
	"context"

	"github.com/forage/forage/internal/hook"
)

// What this project's other packages may ask of a Pool; see package hook.

func init() {
	hook.Timed = func(pool any) bool {
		p := pool.(*Pool)
		return p.made() && p.office.watch != nil
	}
	hook.Rename = func(pool any, name *hook.Name) any {
		p := pool.(*Pool)
		o := *p.office
		o.name, o.samples = name, false
		return newPool(&o, p.life)
	}
	hook.SlotsOf = func(pool any) hook.Slots {
		if p := pool.(*Pool); p.made() {
			return slots{p.office}
		}
		return nil
	}
}

// slots implements hook.Slots, and is tested through the packages that use it.
type slots struct{ *office }

func (s slots) Invite(ctx context.Context, task func()) (withdraw func(), err error) {
	if s.core.backlog.places == 0 {
		if err = ctx.Err(); err == nil {
			err = s.submit(ctx, s.seal(task), true)
		}
		return nil, s.tally(err)
	}
	ticket, err := s.submitTicket(ctx, s.seal(task))
	if err != nil {
		return nil, err
	}
	return func() { s.revoke(ticket) }, nil
}

func (s slots) CallerLabels() bool { return s.line.opts.callerLabels }

func (s slots) Try(task func()) error { return s.submit(context.Background(), s.seal(task), false) }

func (s slots) Requeue(rest func()) { s.core.gate.owe(s.line, s.seal(rest)) }

func (s slots) Contended() bool {
	for t := &s.line.tenant; !t.isRoot(); t = t.parent {
		if state := t.state.Load(); state&waitersBit != 0 || state&heldSlots > t.limit.Load() {
			return true
		}
	}
	c, size := s.core, int64(s.core.size())
	return c.gate.wanted.Load() || c.gate.due.Load() != 0 ||
		size > 0 && c.gate.permits.lent.Load() > size && c.inFlight() > size
}

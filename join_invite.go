package forage

// Invitations
//
// This is all that Join and For know of a pool's insides. An invitation is an
// ordinary task, which does nothing if it comes too late. But it holds a slot, so
// those that were not taken up are taken back where they can be reached.

import (
	"context"
	"unsafe"

	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
)

// A host is a pool, as Join and For see it.
type host struct{ *office }

// hostOf reads the caller's handle, for the only time. Helpers are taken for calls
// of the function f.
func hostOf[F any](p *Pool, caller string, f F) host {
	if !p.made() {
		panic("forage: " + caller + " called with a nil Pool, or one that NewPool did not make")
	}
	if p.office.watch != nil {
		p = hook.As(p, f)
	}
	return host{p.office}
}

// offer submits Join's invitation, if a worker may start it now and the pool has
// little else to do. That bounds the invitations that retract cannot reach.
func (h host) offer(help func()) bool {
	c := h.core
	if c.backlog.places > 0 && c.inFlight() >= int64(c.size()) {
		return false
	}
	p := c.procs.pin()
	p.unpin()
	return p.load().len()+c.shared.len() < helpCap && h.submit(context.Background(), h.seal(help), false) == nil
}

// retract takes help back and frees its slot, if it is the newest task on this P.
func (h host) retract(help func()) {
	c := h.core
	p := c.procs.pin()
	task, ok := p.pop(false, true)
	ours := ok && carries(task, help)
	if ok && !ours {
		p.refill([]func(){task})
	}
	p.unpin()
	if ours {
		h.release(c.finish)
	} else if ok {
		c.waker.notify() // The last searcher may have looked while task was out.
	}
}

// invitations are those of one For. They go to the inject queue, or if the pool
// is full, one stands in line with the blocked submitters.
type invitations struct {
	host
	help     func()                       // must call accept first
	out      prim.Int64                   // issued and not accepted; raised only by whoever raised it from 0
	standing prim.Pointer[waiter[func()]] // the last that stood in line; written by issue
}

// none reports whether every invitation has been accepted.
func (v *invitations) none() bool { return v.out.Load() == 0 }

func (v *invitations) accept() { v.out.Add(-1) }

// issue invites at least one helper and at most want, unless somebody else just
// has, or the pool is closed, or its queue is longer than withdraw will search.
func (v *invitations) issue(want int64) {
	c := v.core
	if v.isClosed() || c.shared.len() >= runCap || !v.out.CompareAndSwap(0, 1) {
		return
	}
	if c.backlog.places > 0 { // One is enough to keep a place in the backlog.
		want = min(want, max(int64(c.size())-c.inFlight(), 1))
	}
	paid, w, _ := v.admit(int(min(want, runCap)), request[func()]{v.seal(v.help), invitation}, true)
	if w != nil {
		v.standing.Store(w)
	}
	if paid > 1 {
		v.out.Add(int64(paid - 1))
	}
	if paid > 0 {
		helps := make([]func(), paid)
		for i := range helps {
			helps[i] = v.seal(v.help)
		}
		c.enqueueShared(helps...)
	}
}

// withdraw takes back the invitations that stand in line or are in the inject
// queue. A worker has seen any others. No call of issue may overlap or follow it.
func (v *invitations) withdraw() {
	c, out := v.core, v.out.Load()
	if out == 0 {
		return
	}
	if w := v.standing.Load(); w != nil && c.gate.withdraw(w) {
		v.sub.settle()
		return
	}
	// At most runCap were issued behind as many tasks, so it need look no further.
	for range c.shared.sweep(int(out), 2*runCap, func(task func()) bool { return carries(task, v.help) }) {
		v.release(c.finish)
	}
}

// carries reports whether task is help, in an envelope or not. Go gives no way to
// ask whether two functions are one closure.
func carries(task, help func()) bool {
	if e := envelopeOf(task); e != nil {
		task = e.task
	}
	return *(*unsafe.Pointer)(unsafe.Pointer(&task)) == *(*unsafe.Pointer)(unsafe.Pointer(&help))
}

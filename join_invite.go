package forage

// Invitations
//
// This is all that Join and For know of a pool's insides. An invitation is an
// ordinary task, which does nothing if it comes too late. But it holds a slot, so
// those that were not taken up are taken back where they can be reached.

import (
	"slices"
	"unsafe"

	"github.com/forage/forage/internal/prim"
)

// A host is a pool, as Join and For see it.
type host struct{ c *core[func()] }

// hostOf reads the caller's handle, for the only time.
func hostOf(p *Pool, caller string) host {
	if p == nil || p.core == nil {
		panic("forage: " + caller + " called with a nil Pool, or one that NewPool did not make")
	}
	return host{p.core}
}

// offer submits Join's invitation, if a worker may start it now and the pool has
// little else to do. That bounds the invitations that retract cannot reach.
func (h host) offer(help func()) bool {
	c := h.c
	if c.opts.backlog > 0 && c.inFlight() >= c.size.Load() {
		return false
	}
	p := c.pin()
	p.unpin()
	return int64(p.load().len())+c.inject.len.Load() < helpCap && c.trySubmit(help) == nil
}

// retract takes help back and frees its slot, if it is the newest task on this P.
func (h host) retract(help func()) {
	c := h.c
	p := c.pin()
	task, ok := p.pop(false, true)
	ours := ok && sameClosure(task, help)
	if ours {
		p.finish()
	} else if ok {
		p.refill([]func(){task})
	}
	p.unpin()
	if ours {
		c.freed(p)
	} else if ok {
		c.notify() // The last searcher may have looked while task was out.
	}
}

// invitations are those of one For. They go to the inject queue, or if the pool
// is full, one stands in line with the blocked submitters.
type invitations struct {
	host
	help     func()          // must call accept first
	out      prim.Int64      // issued and not accepted; raised only by whoever raised it from 0
	standing *waiter[func()] // the last that stood in line; written under core.mu
}

// none reports whether every invitation has been accepted.
func (v *invitations) none() bool { return v.out.Load() == 0 }

func (v *invitations) accept() { v.out.Add(-1) }

// issue invites at least one helper and at most want, unless somebody else just
// has, or the pool is closed, or its queue is longer than withdraw will search.
func (v *invitations) issue(want int64) {
	c := v.c
	if c.closed.Load() || c.inject.len.Load() >= runCap || !v.out.CompareAndSwap(0, 1) {
		return
	}
	if c.opts.backlog > 0 { // One is enough to keep a place in the backlog.
		want = min(want, max(c.size.Load()-c.inFlight(), 1))
	}
	paid := v.admit(int(min(want, runCap)))
	if paid > 1 {
		v.out.Add(int64(paid - 1))
	}
	if paid > 0 {
		c.enqueueShared(slices.Repeat([]func(){v.help}, paid)...)
	}
}

// admit pays for up to n invitations, or else leaves one standing. That is a waiter
// with no goroutine: nobody parks on it, so it is never patient and gets no baton.
func (v *invitations) admit(n int) (paid int) {
	var served waitList[func()]
	c := v.c
	c.mu.Lock()
	if !c.closed.Load() {
		if paid = c.draw(n, &served); paid == 0 {
			v.standing = &waiter[func()]{Parker: prim.NewParker(), task: v.help, listed: true, standing: true}
			c.waiters.add(v.standing)
			c.serve(&served)
		}
	}
	c.mu.Unlock()
	c.dispatch(served)
	return paid
}

// withdraw takes back the invitations that stand in line or are in the inject
// queue. A worker has seen any others. No call of issue may overlap or follow it.
func (v *invitations) withdraw() {
	c, out := v.c, v.out.Load()
	if out == 0 || v.standing != nil && c.withdraw(v.standing) {
		return
	}
	for range v.sweep(int(out)) {
		p := c.pin()
		p.finish()
		p.unpin()
		c.freed(p)
	}
}

// sweep removes up to most invitations from the inject queue, and says how many.
// At most runCap were issued behind as many tasks, so it need look no further.
func (v *invitations) sweep(most int) (removed int) {
	q := &v.c.inject
	if q.len.Load() == 0 {
		return 0
	}
	var kept, emptied *batch[func()]
	q.mu.Lock()
	for link, seen := &q.head, 0; *link != nil && removed < most && seen < 2*runCap; {
		b := *link
		queued := b.tasks[b.taken:]
		others := slices.DeleteFunc(queued, func(task func()) bool { return sameClosure(task, v.help) })
		b.tasks = b.tasks[:b.taken+len(others)]
		seen, removed = seen+len(queued), removed+len(queued)-len(others)
		if len(others) > 0 {
			kept, link = b, &b.next
			continue
		}
		if *link, emptied = b.next, b; q.tail == b {
			q.tail = kept
		}
	}
	q.len.Add(int64(-removed))
	q.mu.Unlock()
	if emptied != nil {
		v.c.recycle(emptied) // Seldom is there more than one.
	}
	return removed
}

// sameClosure reports whether f and g are one closure, which Go gives no way to ask.
func sameClosure(f, g func()) bool {
	return *(*unsafe.Pointer)(unsafe.Pointer(&f)) == *(*unsafe.Pointer)(unsafe.Pointer(&g))
}

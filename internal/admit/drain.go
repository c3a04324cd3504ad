package admit

import (
	"context"
	"slices"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/ring"
)

// A DrainCondition is what Wait, ReleaseTimeout or Reboot waits for. Each requires that
// no task is in flight or in line, and the fields require more.
type DrainCondition struct {
	Released bool   // every worker has retired, or the line has been reopened since Epoch
	Epoch    uint64 // that of the closing
	Exited   bool   // no goroutine is still exiting, as in a panic handler
}

// A drainWatch holds the goroutines that wait for a pool to drain. A waiter sets
// watched and then tests its condition; a goroutine that runs out of work or ends makes
// that visible and then loads watched. So a worker that has a next task pays nothing
// for Wait.
type drainWatch struct {
	watched prim.Bool // groups is not empty; written under the gate's lock
	groups  []*drainWaiters
	holds   prim.Int64 // see Line.Hold
}

// A drainWaiters is the goroutines that wait for one condition, which is tested once for all.
type drainWaiters struct {
	DrainCondition
	waiters ring.List[prim.Parker]
}

// AwaitDrained waits until c holds or ctx is done. A backlog on the fast path is not empty,
// so it can stay there.
func (l *Line[T]) AwaitDrained(ctx context.Context, c DrainCondition) error {
	mu, d := &l.gate.mu, &l.drain
	mu.Lock()
	d.watched.Swap(true) // not Store, which qemu lets a later load pass
	if l.isDrained(c) {
		d.watched.Store(len(d.groups) > 0)
		mu.Unlock()
		return nil
	}
	i := slices.IndexFunc(d.groups, func(v *drainWaiters) bool { return v.DrainCondition == c })
	if i < 0 {
		i, d.groups = len(d.groups), append(d.groups, &drainWaiters{DrainCondition: c})
	}
	v, w := d.groups[i], &ring.Node[prim.Parker]{Value: prim.NewParker()}
	v.waiters.Push(w)
	mu.Unlock()
	if w.Value.ParkUntil(Done(ctx)) {
		return nil
	}
	mu.Lock()
	listed := w.Listed()
	if listed {
		v.waiters.Remove(w)
		d.prune()
	}
	mu.Unlock()
	if !listed {
		return nil // The condition was met first.
	}
	return ctx.Err()
}

// CheckDrained wakes those who wait for l or a line above it, if that has drained. A worker
// calls it as it parks or exits, and before a panic handler, which Reboot does not wait for.
func (l *Line[T]) CheckDrained() {
	for ; l != nil; l = l.above {
		l.checkDrained()
	}
}

// checkDrained is CheckDrained for l alone.
func (l *Line[T]) checkDrained() {
	if l.drain.watched.Load() {
		l.gate.mu.Lock()
		l.wakeDrained()
		l.gate.mu.Unlock()
	}
}

// The caller of the methods below holds the gate's lock.

// wakeDrainedSubs is CheckDrained below the root, which is checked as the lock is released.
func (l *Line[T]) wakeDrainedSubs() {
	for ; !l.IsRoot(); l = l.above {
		if l.drain.watched.Load() {
			l.wakeDrained()
		}
	}
}

func (l *Line[T]) wakeDrained() {
	for _, v := range l.drain.groups {
		if l.isDrained(v.DrainCondition) {
			for !v.waiters.Empty() {
				v.waiters.Pop().Value.Unpark()
			}
		}
	}
	l.drain.prune()
}

// isDrained reports whether c holds. A job takes a hold before it frees its slot, so the
// holds are read last.
func (l *Line[T]) isDrained(c DrainCondition) bool {
	g, reopened := l.gate, c.Released && l.epoch != c.Epoch
	var drained bool
	if l.IsRoot() {
		drained = reopened || l.queue.Empty() && !g.wanted.Load() && g.permits.unspent() && (!c.Released || g.sched.Retired())
		drained = drained && (!c.Exited || g.sched.Exited())
	} else {
		exited := l.exited.Load() // This is read first, so that it never passes submitted.
		drained = reopened || l.queue.Empty() && l.queue.Held() == 0 && (!c.Exited || exited == l.submitted.Load())
	}
	return drained && l.drain.holds.Load() == 0
}

// prune drops the groups that have no waiter left.
func (d *drainWatch) prune() {
	d.groups = slices.DeleteFunc(d.groups, func(v *drainWaiters) bool { return v.waiters.Empty() })
	if len(d.groups) == 0 {
		d.watched.Store(false)
	}
}

package forage

// The order of service
//
// This file and admit_shed.go alone decide who gets the next free slot. Nothing
// here touches a task that has been accepted.
//
// A pool has a line, and each sub-pool a line below its parent's. Within one line,
// the first to come is served first, unless it is shedding. Between a line's subs,
// and its own waiters as one more, the slot goes to
//
//	1. the highest priority, then
//	2. the one that holds the fewest slots, which is max-min fairness, then
//	3. the one that has gone longest without, but see favour in admit_shed.go.
//
// A parent knows only the subs that have waiters, so an idle one costs nothing and
// can be collected.

import (
	"cmp"
	"container/heap"
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/ring"
)

// A line is those who wait for one pool or sub-pool. gate.mu guards all but the
// tenant, and the caller of any method holds it.
type line[T any] struct {
	// These change for every waiter, and so lie next to the gate's lock.
	callers waiters[T]
	blocked int64      // the number of callers
	waiting prim.Int64 // the same, with those of its subs; read without the lock

	detached waiters[T] // those with no goroutine
	arrivals uint32     // how many of those have come
	turns    int64      // numbers the turns of its rivals
	ownTurn  turn       // when its own waiters were last served, or began to wait

	tenant
	above   *line[T] // nil at the root
	opts    *Options
	cleared *rests // a sub's, which close wakes; nil at the root
	shedder

	busy  ring.List[*line[T]] // the subs that have waiters
	ready rivals[T]           // those of them that have one who could be served

	// Its standing among the subs of the line above.
	entry ring.Node[*line[T]] // in busy
	index int                 // in ready, plus 1; 0 if it is not there
	claim claim
}

// A claim is what rivals for a slot are compared by.
type claim struct {
	priority int
	held     int64 // as of the last review
	turn     turn
}

// A turn is a rival's place among those that are otherwise equal.
type turn struct {
	number int64         // the lowest goes first
	served time.Duration // when it last had a slot, under shedding; 0 if never
}

func (a claim) beats(b claim) bool {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.held, b.held), cmp.Compare(a.turn.number, b.turn.number)) < 0
}

func (l *line[T]) ownEmpty() bool { return l.callers.empty() && l.detached.empty() }

// lets reports whether the options let r wait.
func (l *line[T]) lets(r request[T]) bool { return !r.kind.isCaller() || l.opts.letsWait(l.blocked) }

// empty reports whether nobody waits, here or below.
func (l *line[T]) empty() bool { return l.ownEmpty() && l.busy.Empty() }

// next returns who is to have the next slot, or nil if nobody could use one. The
// caller says how many slots are held, by l and its subs together.
func (l *line[T]) next(held int64) *waiter[T] {
	for len(l.ready) > 0 {
		sub := l.ready[0]
		if !l.ownEmpty() && (claim{0, held - l.below.Load(), l.ownTurn}).beats(sub.claim) {
			break
		}
		l, held = sub, sub.claim.held
	}
	first, detached := l.callers.oldest, l.detached.oldest
	switch {
	case first == nil || detached != nil && int32(first.number-detached.number) >= 0:
		return detached
	case l.on && l.newestFirst():
		return l.callers.newest
	}
	return first
}

// join puts w in line.
func (l *line[T]) join(w *waiter[T]) {
	if !l.busy.Empty() && l.ownEmpty() {
		l.queueUp(&l.ownTurn)
	}
	if w.kind.isCaller() {
		l.callers.push(w)
		if blocked := l.count(1); l.on {
			w.since = l.arrive(blocked == 1)
		}
	} else {
		l.detached.push(w)
		l.arrivals++
	}
	w.line, w.number = l, l.arrivals
	if l.above != nil {
		l.review()
	}
}

// leave takes w out.
func (l *line[T]) leave(w *waiter[T]) {
	w.line = nil
	if !w.kind.isCaller() {
		l.detached.remove(w)
	} else if l.callers.remove(w); l.count(-1) == 0 && l.on {
		l.emptied()
	}
	if l.above != nil {
		l.review()
	}
}

// grant takes out w, which next has chosen and which has been found a permit.
func (l *line[T]) grant(w *waiter[T]) {
	if l.above != nil {
		l.add(1, nil) // There is room: while it has waiters, nobody else reserves.
		l.occupy()
	}
	if !l.busy.Empty() {
		l.sendBack(&l.ownTurn)
	}
	for sub := l; sub.above != nil; sub = sub.above {
		sub.above.sendBack(&sub.claim.turn)
	}
	l.leave(w)
}

// refuse takes w out unserved, and moves it to out.
func (l *line[T]) refuse(w *waiter[T], why fate, out *waiters[T]) {
	l.leave(w)
	w.fate = why
	out.push(w)
}

// close refuses everyone here and below but the sequels.
func (l *line[T]) close(out *waiters[T]) {
	for !l.callers.empty() {
		l.refuse(l.callers.oldest, shutOut, out)
	}
	for w := l.detached.oldest; w != nil; {
		next := w.next
		if w.kind != sequel {
			l.leave(w)
		}
		w = next
	}
	for _, sub := range l.busy.Values() {
		sub.close(out)
	}
	if l.cleared != nil {
		l.cleared.wakeLocked() // No goroutine will do it for a dropped invitation.
	}
}

// queueUp gives its turn to a rival that begins to wait.
func (l *line[T]) queueUp(t *turn) {
	l.turns++
	t.number = l.turns
	l.favour(t)
}

// sendBack gives the last turn to a rival that has been served.
func (l *line[T]) sendBack(t *turn) {
	l.turns++
	if t.number = l.turns; l.on {
		t.served = l.watch.Now()
	}
}

func (l *line[T]) count(n int64) (blocked int64) {
	for up := l; up != nil; up = up.above {
		up.waiting.Add(n)
	}
	l.blocked += n
	return l.blocked
}

// review brings the standing of l and of each sub above it up to date. It follows
// every change to their waiters, slots or limits.
func (l *line[T]) review() {
	for ; l.above != nil; l = l.above {
		above, busy := l.above, !l.empty()
		l.claim.held = l.mark(waitersBit, busy)
		if busy && !l.entry.Listed() {
			if above.on && above.busy.Empty() {
				above.crowded = above.watch.Now()
			}
			l.entry.Value = l
			above.busy.Push(&l.entry)
			above.queueUp(&l.claim.turn)
		} else if !busy && l.entry.Listed() {
			above.busy.Remove(&l.entry)
		}
		switch ready := (!l.ownEmpty() || len(l.ready) > 0) && l.claim.held < l.limit.Load(); {
		case ready && l.index > 0:
			heap.Fix(&above.ready, l.index-1)
		case ready:
			heap.Push(&above.ready, l)
		case l.index > 0:
			heap.Remove(&above.ready, l.index-1)
		}
	}
}

// rivals are a heap of lines, with the best claim on top.
type rivals[T any] []*line[T]

func (h rivals[T]) Len() int           { return len(h) }
func (h rivals[T]) Less(i, j int) bool { return h[i].claim.beats(h[j].claim) }

func (h rivals[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i+1, j+1
}

func (h *rivals[T]) Push(x any) {
	l := x.(*line[T])
	*h = append(*h, l)
	l.index = len(*h)
}

func (h *rivals[T]) Pop() any {
	l := take(&(*h)[len(*h)-1])
	*h, l.index = (*h)[:len(*h)-1], 0
	return l
}

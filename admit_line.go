package forage

import (
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/ring"
)

// A waiter is a blocked submitter's place in line. It belongs to the holder of
// gate.mu while it is listed there, then to whoever took it out, until Unpark.
type waiter[T any] struct {
	node ring.Node[*waiter[T]]
	prim.Parker
	request[T]
	line  *line[T]      // nil once it has been taken out
	due   time.Duration // when its patience ends; 0 if it has none
	baton bool
	err   error // why its task will not run
}

func newWaiter[T any]() *waiter[T] {
	w := &waiter[T]{Parker: prim.NewParker()}
	w.node.Value = w
	return w
}

// waiters are a queue of waiters, in a line or on their way from it to being woken.
type waiters[T any] struct{ list ring.List[*waiter[T]] }

func (q *waiters[T]) empty() bool         { return q.list.Empty() }
func (q *waiters[T]) push(w *waiter[T])   { q.list.Push(&w.node) }
func (q *waiters[T]) remove(w *waiter[T]) { q.list.Remove(&w.node) }
func (q *waiters[T]) newest() *waiter[T]  { return q.list.Back().Value }

// oldest returns nil if q is empty.
func (q *waiters[T]) oldest() *waiter[T] {
	if q.empty() {
		return nil
	}
	return q.list.Front().Value
}

// A line holds blocked submitters, and alone decides in which order they are
// served: that of their arrival. The caller of any method holds gate.mu.
type line[T any] struct {
	callers waiters[T]
	waiting prim.Int64 // their number; may be read without the lock
}

func (l *line[T]) empty() bool { return l.callers.empty() }

// several reports whether there is someone behind the next.
func (l *line[T]) several() bool { return l.waiting.Load() > 1 }

// join puts w in line.
func (l *line[T]) join(w *waiter[T]) {
	w.line = l
	l.callers.push(w)
	l.waiting.Add(1)
}

// next returns who is to have the next permit, or nil.
func (l *line[T]) next() *waiter[T] { return l.callers.oldest() }

// leave takes w out.
func (l *line[T]) leave(w *waiter[T]) {
	w.line = nil
	l.callers.remove(w)
	l.waiting.Add(-1)
}

// refuse moves everyone to out, with an error.
func (l *line[T]) refuse(err error, out *waiters[T]) {
	for w := l.next(); w != nil; w = l.next() {
		l.leave(w)
		w.err = err
		out.push(w)
	}
}

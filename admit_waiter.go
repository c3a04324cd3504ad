package forage

import (
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/ring"
)

// A request is what someone asks of the gate.
type request[T any] struct {
	task T // to be queued on its behalf if it has to wait
	kind kind
}

// A kind says who stands behind a request. The last two have no goroutine waiting,
// so they are not counted by Waiting, bounded by the options, or shed.
type kind uint8

const (
	submitter  kind = iota // a caller with a task
	borrower               // a caller that wants only the slot
	invitation             // For's request for help, which Release drops
	sequel                 // the rest of work that was accepted, which nothing drops
)

func (k kind) isCaller() bool { return k <= borrower }

// A waiter is a request's place in line. It belongs to the holder of gate.mu
// while it is listed there, then to whoever took it out, until Unpark.
type waiter[T any] struct {
	node ring.Node[*waiter[T]]
	prim.Parker
	request[T]
	line   *line[T]      // nil once it has been taken out
	number uint64        // of its arrival there
	since  time.Duration // when that was, if the line sheds
	due    time.Duration // when its patience ends; 0 if it has none
	baton  bool
	err    error // why its task will not run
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

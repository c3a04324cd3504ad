package queues

import (
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// A listQueue is the lock-free queue of Michael and Scott, with a batch in each
// node. Nodes are not reused, so the collector rules out ABA.
type listQueue[T any] struct {
	head atomic.Pointer[listNode[T]] // the node popped last, or a dummy
	_    cpu.CacheLinePad
	tail atomic.Pointer[listNode[T]] // may lag, even behind head
}

type listNode[T any] struct {
	next  atomic.Pointer[listNode[T]]
	items batch[T] // belongs to the consumer that makes this node the head
}

func newListQueue[T any]() *listQueue[T] {
	q, dummy := new(listQueue[T]), new(listNode[T])
	q.head.Store(dummy)
	q.tail.Store(dummy)
	return q
}

func (q *listQueue[T]) push(from *batch[T]) {
	n := &listNode[T]{items: *from}
	for {
		last := q.tail.Load()
		if next := last.next.Load(); next != nil {
			q.tail.CompareAndSwap(last, next)
		} else if last.next.CompareAndSwap(nil, n) {
			q.tail.CompareAndSwap(last, n)
			return
		}
	}
}

func (q *listQueue[T]) pop(into *batch[T]) bool {
	for {
		head := q.head.Load()
		n := head.next.Load()
		if n == nil {
			return false
		}
		if q.head.CompareAndSwap(head, n) {
			*into = n.items
			clear(n.items[:])
			return true
		}
	}
}

package queues

import (
	"sync"
	"sync/atomic"
)

// A mutexQueue is a ring that doubles when it is full. It copies under the lock,
// and in return allocates nothing once it has grown.
type mutexQueue[T any] struct {
	mu    sync.Mutex
	ring  []batch[T] // its length is zero or a power of two
	front int
	n     atomic.Int64 // written under mu; lets pop see an empty queue without it
}

func (q *mutexQueue[T]) push(from *batch[T]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := int(q.n.Load())
	if n == len(q.ring) {
		ring := make([]batch[T], max(2*n, 4))
		copy(ring[copy(ring, q.ring[q.front:]):], q.ring[:q.front])
		q.ring, q.front = ring, 0
	}
	q.ring[(q.front+n)&(len(q.ring)-1)] = *from
	q.n.Add(1)
}

func (q *mutexQueue[T]) pop(into *batch[T]) bool {
	if q.n.Load() == 0 {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.n.Load() == 0 {
		return false
	}
	*into = q.ring[q.front]
	clear(q.ring[q.front][:])
	q.front = (q.front + 1) & (len(q.ring) - 1)
	q.n.Add(-1)
	return true
}

// Package faa is an unbounded lock-free FIFO queue for many producers and many
// consumers: the fetch-and-add array queue of Ramalhete and Correia.
//
// The queue is a list of arrays. A producer draws an index by fetch-and-add and
// CASes its item into that cell. A consumer draws an index the same way and
// swaps a mark into the cell; if it came first, both draw again. So contenders
// never retry on a shared index, and nobody waits for a preempted goroutine.
// Segments are not reused, which lets the collector stand in for hazard pointers.
package faa

import (
	_ "sync/atomic" // see package prim

	"github.com/forage/forage/internal/prim"
)

// A Queue holds non-nil pointers to T. The zero value is an empty queue that has
// allocated nothing.
type Queue[T any] struct {
	head prim.Pointer[segment[T]] // consumers advance it; the first producer sets it
	tail prim.Pointer[segment[T]] // producers advance it; it may lag, even behind head
}

type segment[T any] struct {
	taken *T // the consumers' mark: one for the whole queue, and never an item
	cells []prim.Pointer[T]
	next  prim.Pointer[segment[T]]
	_     [88]byte
	enq   prim.Int64 // cells drawn by producers; runs past the end
	_     [120]byte
	deq   prim.Int64 // cells drawn by consumers; runs past the end
	_     [120]byte
}

func newSegment[T any](taken *T) *segment[T] {
	n := 256
	if prim.Exploring {
		n = 2
	}
	return &segment[T]{taken: taken, cells: make([]prim.Pointer[T], n)}
}

// Push adds item at the back.
func (q *Queue[T]) Push(item *T) {
	for {
		s := q.tail.Load()
		if s == nil {
			// No consumer moves head before tail is set and a segment is filled.
			q.head.CompareAndSwap(nil, newSegment(new(T)))
			q.tail.CompareAndSwap(nil, q.head.Load())
			continue
		}
		if i := s.enq.Add(1) - 1; i < int64(len(s.cells)) {
			if s.cells[i].CompareAndSwap(nil, item) {
				return
			}
			continue // A consumer gave up on this cell.
		}
		if s.next.Load() == nil {
			// The new segment is born with the item in it, so some producer
			// succeeds however eagerly consumers spoil cells.
			fresh := newSegment(s.taken)
			fresh.cells[0].Store(item)
			fresh.enq.Store(1)
			if s.next.CompareAndSwap(nil, fresh) {
				q.tail.CompareAndSwap(s, fresh)
				return
			}
		}
		q.tail.CompareAndSwap(s, s.next.Load())
	}
}

// Pop removes the item at the front. It returns nil if there is none.
func (q *Queue[T]) Pop() *T {
	for {
		s := q.head.Load()
		if s == nil || s.exhausted() {
			return nil
		}
		if i := s.deq.Add(1) - 1; i < int64(len(s.cells)) {
			if item := s.cells[i].Swap(s.taken); item != nil {
				return item
			}
			continue // Its producer is late, and will draw again.
		}
		next := s.next.Load()
		if next == nil {
			return nil
		}
		q.head.CompareAndSwap(s, next)
	}
}

// Empty reports whether every item whose Push has returned is spoken for by a
// Pop. It writes nothing. After a false result, a Pop makes progress even if it
// returns nil, so polling the two never waits for another goroutine.
func (q *Queue[T]) Empty() bool {
	s := q.head.Load()
	return s == nil || s.exhausted()
}

func (s *segment[T]) exhausted() bool {
	return s.deq.Load() >= min(s.enq.Load(), int64(len(s.cells))) && s.next.Load() == nil
}

package queues

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

const segmentSlots = 31

// A segmentQueue is a list of small arrays whose slots are claimed by CAS, after
// crossbeam's SegQueue. No slot is wasted, but it is not lock-free: a consumer
// waits for the producer that has claimed its slot.
type segmentQueue[T any] struct {
	head atomic.Pointer[segment[T]]
	tail atomic.Pointer[segment[T]] // may lag
}

type segment[T any] struct {
	enq   atomic.Int32 // slots claimed by producers
	_     cpu.CacheLinePad
	deq   atomic.Int32 // slots claimed by consumers; never above enq
	_     cpu.CacheLinePad
	next  atomic.Pointer[segment[T]]
	slots [segmentSlots]atomic.Pointer[batch[T]]
}

func newSegmentQueue[T any]() *segmentQueue[T] {
	q, s := new(segmentQueue[T]), new(segment[T])
	q.head.Store(s)
	q.tail.Store(s)
	return q
}

func (q *segmentQueue[T]) push(from *batch[T]) {
	b := *from
	for {
		s := q.tail.Load()
		if i := s.enq.Load(); i == segmentSlots {
			if s.next.Load() == nil {
				s.next.CompareAndSwap(nil, new(segment[T]))
			}
			q.tail.CompareAndSwap(s, s.next.Load())
		} else if s.enq.CompareAndSwap(i, i+1) {
			s.slots[i].Store(&b)
			return
		}
	}
}

func (q *segmentQueue[T]) pop(into *batch[T]) bool {
	for {
		s := q.head.Load()
		switch i := s.deq.Load(); {
		case i == segmentSlots:
			next := s.next.Load()
			if next == nil {
				return false
			}
			q.head.CompareAndSwap(s, next)
		case i == s.enq.Load():
			return false
		case s.deq.CompareAndSwap(i, i+1):
			for s.slots[i].Load() == nil {
				runtime.Gosched()
			}
			*into = *s.slots[i].Swap(nil)
			return true
		}
	}
}

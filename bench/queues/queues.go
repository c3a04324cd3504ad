// Package queues compares designs for the pool's overflow queue: the
// fetch-and-add array queue that it ships, a queue of small segments claimed by
// CAS, a Michael-Scott list of batches, and a ring under a mutex.
//
//	go test ./queues -run '^$' -bench . -benchtime 9x
//
// An iteration is a round in which every contender has a turn, and each figure
// is the median over the rounds.
package queues

import "github.com/forage/forage/internal/faa"

const batchSize = 64

type batch[T any] = [batchSize]T

// A queue is an unbounded FIFO of batches for many producers and consumers.
// Batches are copied in and out, as they are from one deque to another, so each
// design pays for the memory that it needs in between.
type queue[T any] interface {
	push(from *batch[T])
	pop(into *batch[T]) bool // false if the queue is empty
}

type design[T any] struct {
	name  string
	fresh func() queue[T]
}

func designs[T any]() []design[T] {
	return []design[T]{
		{"faa", func() queue[T] { return new(faaQueue[T]) }},
		{"segments", func() queue[T] { return newSegmentQueue[T]() }},
		{"michaelscott", func() queue[T] { return newListQueue[T]() }},
		{"mutex", func() queue[T] { return new(mutexQueue[T]) }},
	}
}

// A faaQueue keeps one batch in each cell of the shipped queue.
type faaQueue[T any] struct{ cells faa.Queue[batch[T]] }

func (q *faaQueue[T]) push(from *batch[T]) {
	b := *from
	q.cells.Push(&b)
}

func (q *faaQueue[T]) pop(into *batch[T]) bool {
	b := q.cells.Pop()
	if b != nil {
		*into = *b
	}
	return b != nil
}

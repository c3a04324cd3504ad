package keyed

import (
	"container/list"
	"sync/atomic"
)

// A backlog is the tasks that wait under one key, and the submitters that wait to
// add theirs. Submitters append to in. The runner swaps it for out, and takes from
// that without the lock; yet each task makes room as it starts. Waiting for room
// and making it mirror each other:
//
//	submitter                     runner
//	1. join the line, set wanted  1. decrement left
//	2. load left                  2. load wanted
//	3. park if there is no room   3. serve the line if it was set
//
// Each writes before it reads, so one of them sees the other.
type backlog struct {
	// Written under shard.mu.
	in      []func()
	leftMax int       // at least left, so that submitters seldom need the runner's cache line
	line    list.List // of *waiter
	_       gap

	out    []func()     // the runner's
	left   atomic.Int64 // tasks at the end of out that have not started; written by the runner
	wanted atomic.Bool  // line is not empty; written under shard.mu
	_      gap
}

// A waiter is a submitter in a key's line.
type waiter struct {
	task    func()
	verdict chan error // gets one value, under shard.mu, as the waiter is taken out of line
}

// take removes the next task of out, which has one. Only the runner calls it.
func (b *backlog) take() (task func()) {
	next := &b.out[len(b.out)-1-int(b.left.Add(-1))]
	task, *next = *next, nil
	return task
}

// The methods below need shard.mu.

// hasRoom reports whether fewer than limit tasks wait.
func (b *backlog) hasRoom(limit int) bool {
	if len(b.in)+b.leftMax >= limit {
		b.leftMax = int(b.left.Load())
	}
	return len(b.in)+b.leftMax < limit
}

// refill reports whether any task waits, and if so leaves some in out. Only the
// runner calls it.
func (b *backlog) refill() bool {
	if b.left.Load() > 0 {
		return true
	}
	spent := b.out[:0]
	if cap(spent) > keptTasks && len(b.in) < cap(spent)/4 {
		spent = nil // The burst is over.
	}
	if len(b.in) == 0 {
		b.out = spent
		return false
	}
	b.in, b.out, b.leftMax = spent, b.in, len(b.in)
	b.left.Store(int64(b.leftMax))
	return true
}

// enlist puts a waiter for task at the end of the line.
func (b *backlog) enlist(task func()) *list.Element {
	b.wanted.Swap(true) // not Store, which qemu lets a later load pass
	return b.line.PushBack(&waiter{task, make(chan error, 1)})
}

// delist takes a waiter out of the line.
func (b *backlog) delist(place *list.Element) *waiter {
	if b.line.Len() == 1 {
		b.wanted.Store(false)
	}
	return b.line.Remove(place).(*waiter)
}

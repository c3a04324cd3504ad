// Package batchlock runs critical sections in batches.
//
// A contended mutex passes from one sleeping goroutine to the next, and the data
// that it guards is idle while each waits to be scheduled. A [Lock] queues the
// sections instead. One goroutine, the runner, executes them back to back in
// arrival order, and only afterwards wakes their callers.
//
// That buys strict order, and [Lock.Go], which does not wait at all. It does not
// buy throughput on short sections, where a [sync.Mutex] gains by letting the
// running goroutine overtake the sleeping ones. BenchmarkCriticalSection in
// bench/locks compares the two.
//
// # Sections
//
// A section may run on a goroutine other than its caller's, so it must not rely
// on a locked thread or on other state of that goroutine. It should be short: it
// delays the sections behind it and the callers of the few before it. For that
// reason it must not wait for an earlier Do to return. It may call Go on its own
// lock, but calling Do there deadlocks.
//
// A Lock allocates nothing in a steady state. A section does escape to the heap,
// so on a hot path make the closure once and use it again.
//
// A Lock holds no goroutine, channel or timer while it is free, and may be used
// in one [testing/synctest] bubble after another. A waiting Do is durably blocked.
package batchlock

import "github.com/forage/forage/internal/prim"

// Whoever holds a Lock has the duty to pass it on. There are two kinds of holder.
//
// A caller of Do that finds the lock free runs its own section, and never
// another's: that one might call runtime.Goexit, which nothing can stop, and end
// the wrong goroutine. If others have arrived meanwhile, the caller starts a
// runner and sleeps until the batch is over. The scheduler runs a new goroutine
// next on the P that made it, so the batch begins at once.
//
// A runner is a goroutine of the lock's own. It runs sections until none is
// left, then ends.

// A Lock runs functions one at a time, in the order in which they arrive. Each
// happens before the next. The zero value is a free lock. A Lock must not be
// copied after first use.
type Lock struct {
	// top is nil if the lock is free. Otherwise it is a stack of arrivals, the
	// newest first, that ends in held. Anyone pushes; the holder takes all.
	top prim.Pointer[node]

	// line is the arrivals taken from top and not yet run, the oldest first.
	// It belongs to the holder.
	line *node
}

// held is the bottom of every held lock's stack. Only its address is used.
var held node

// Do runs f exclusively and returns when f has ended.
//
// If f panics, Do panics with the same value; the traceback includes f only if f
// ran on the caller's goroutine. If f calls [runtime.Goexit], so does Do. Either
// way the lock stays usable and no other caller is affected. Do panics if f is nil.
func (l *Lock) Do(f func()) {
	if f == nil {
		panic("batchlock: Do of a nil function")
	}
	if !l.top.CompareAndSwap(nil, &held) {
		n := newNode(f)
		if !l.enter(n) {
			n.await().repeat()
			return
		}
		n.free()
	}
	defer l.leave()
	f()
}

// Go queues f to run exclusively, on another goroutine, and returns at once. A
// section that arrives after Go has returned runs after f, so an empty Do waits
// for every earlier Go. Only memory limits the queue.
//
// As with a go statement, a panic in f crashes the process, with f's traceback,
// and [runtime.Goexit] ends f alone. Go panics if f is nil.
func (l *Lock) Go(f func()) {
	if f == nil {
		panic("batchlock: Go of a nil function")
	}
	n := newNode(f)
	n.detached = true
	if l.enter(n) {
		runner{lock: l, front: n}.start()
	}
}

// enter takes the lock if it is free and reports true. Otherwise it queues n.
func (l *Lock) enter(n *node) bool {
	for {
		// A top that was recycled and pushed again since the load is still the top.
		n.next = l.top.Load()
		if n.next == nil {
			if l.top.CompareAndSwap(nil, &held) {
				return true
			}
		} else if l.top.CompareAndSwap(n.next, n) {
			return false
		}
	}
}

// next removes the oldest arrival and returns it. If there is none it frees the
// lock and returns nil. Only the holder may call it.
func (l *Lock) next() *node {
	if l.line == nil {
		if l.top.CompareAndSwap(&held, nil) {
			return nil
		}
		for n := l.top.Swap(&held); n != &held; {
			older := n.next
			n.next, l.line = l.line, n
			n = older
		}
	}
	n := l.line
	l.line = n.next
	return n
}

// leave passes the lock on from a caller of Do that has run its own section.
func (l *Lock) leave() {
	n := l.next()
	if n == nil {
		return
	}
	self := newNode(nil)
	runner{lock: l, front: n, first: self, last: self}.start()
	self.await()
}

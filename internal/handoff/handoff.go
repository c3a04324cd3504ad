// Package handoff lets a worker give its P to the blocked callers that it has admitted.
// Pools and groups do so in the same way.
//
// The runtime puts a goroutine that is woken in its waker's runnext slot, and the one
// before at the back of that P's run queue. Another P may take a goroutine from runnext
// only after sleeping some 55 µs. A worker that went on to its next task would thus hold
// up the caller, whose next task the other workers will soon need. So the worker sleeps
// until the callers have run. The last of them wakes it, and by the time that it has the
// P again they have put their next tasks in line.
//
// The callers are runnable, so the worker depends on nothing but its P's run queue, and
// may count as a searcher meanwhile. A caller must therefore neither run the user's code
// nor wait for a task before it calls Done. It usually runs on the worker's P, but any
// other may steal it.
package handoff

import (
	_ "sync/atomic" // see package prim

	"github.com/forage/forage/internal/prim"
)

// A Woken counts the callers that one worker has woken, and that have yet to run. Only
// that worker may call any method but Done. The zero value is ready for use.
type Woken struct {
	count  prim.Int64  // the callers, less one while the worker waits
	Parker prim.Parker // what the worker sleeps on; a zero one may pass between synctest bubbles
}

// Add counts a caller that the worker is about to wake.
func (w *Woken) Add() { w.count.Add(1) }

// Done is called once by each caller, as soon as it runs.
func (w *Woken) Done() {
	if w.count.Add(-1) < 0 {
		w.Parker.Unpark()
	}
}

// Len returns the number of callers that have yet to run. A nil Woken has none.
func (w *Woken) Len() int64 {
	if w == nil {
		return 0
	}
	return w.count.Load()
}

// Wait returns once every caller has run.
func (w *Woken) Wait() {
	if w.count.Add(-1) >= 0 {
		w.Parker.Park()
	}
	prim.Publish(&w.count, 0)
}

package errgroup

import (
	"github.com/forage/forage/internal/handoff"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/ring"
)

// A waitList holds parked goroutines in order of arrival. The Group's lock
// guards it.
type waitList = ring.List[waitState]

// A waiter is one goroutine's node in a waitList, like the runtime's sudog.
type waiter = ring.Node[waitState]

// A waitState is what passes between a waiter and its waker.
type waitState struct {
	prim.Parker
	reply error // what Wait is to return

	// A blocked Go sets these.
	task     task
	done     <-chan struct{} // closed if it no longer wants a slot; may be nil
	slotOnly bool            // it will start its task itself, or submit it to a pool

	// Whoever gives it a slot sets these.
	admitted bool
	woken    *handoff.Woken // of the worker that has admitted it, if that may wait for it to run
}

var spareWaiters prim.Cache[waiter]

// newWaiter returns a waiter that can give up once done is closed.
func newWaiter(done <-chan struct{}) *waiter {
	if done != nil {
		return &waiter{Value: waitState{Parker: prim.NewParker()}}
	}
	s := spareWaiters.Get()
	if s != nil {
		return s
	}
	return new(waiter)
}

// await sleeps until s is woken, gives it back, and returns the waker's reply.
func await(s *waiter) (reply error) {
	s.Value.Park()
	reply = s.Value.reply
	recycle(s)
	return reply
}

// recycle gives back a waiter that cannot give up, and has no wake-up pending.
func recycle(s *waiter) {
	s.Value.reply, s.Value.task, s.Value.admitted, s.Value.woken = nil, task{}, false, nil
	spareWaiters.Put(s)
}

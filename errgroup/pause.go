package errgroup

import "github.com/forage/forage/internal/prim"

// A caller can make tasks faster than they start, and would fill the memory with them.
// Once it is far ahead, it therefore waits for earlier tasks to start, and never for one to end.
//
// Tasks that share workers wait in the group's queue. A caller whose task begins a new
// segment of a long queue sleeps until workers have taken every earlier task, as they must
// by the Searcher invariant. So the queue holds at most longQueue segments and one more for
// each caller. Pausing every call would cost tasks that call Go a goroutine each.
//
// Tasks that have their own goroutines wait in the runtime's queues, as they do in x/sync.
// A caller that yielded to them would save memory, but beside busy goroutines it would lose
// a time slice at each yield (TestACallerDoesNotYieldToItsGoroutines).

// longQueue is in segments. It is above the limit of tiny-100k in the groups suite.
const longQueue = 32

// farBehind reports whether the queue is long, and another task would begin a new segment.
func (r *taskQueue) farBehind() bool {
	return r.tail == segmentLen() && r.queued() && (prim.Exploring || r.last.number-r.last.next.number >= longQueue-1)
}

// pauseAndUnlock queues f, and returns once it is the next task to start. The queue must
// be farBehind. The group may have been overwritten by then.
func (g *Group) pauseAndUnlock(f func() error) {
	g.push(task{f, prim.CurrentLabels()})
	s := newWaiter(nil)
	g.last.paused = s
	g.mu.Unlock()
	_ = await(s)
}

// wakeCaller ends the pause of the caller that began s, if there is one.
func (s *segment) wakeCaller() {
	if s.paused != nil {
		s.paused.Value.Unpark()
		s.paused = nil
	}
}

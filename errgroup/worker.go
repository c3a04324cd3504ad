package errgroup

import (
	"runtime"

	"github.com/forage/forage/internal/prim"
)

// How a group runs its tasks.
//
// A worker is a goroutine that holds exactly one task. It is starting from when
// it is created, or gives up the CPU, until it enters that task. When the task
// returns it takes the oldest one in the queue, or ends if there is none.
// Workers never park, so there is nothing to wake, expire or close.
//
// Any task may block for ever, and nothing tells us when one does. Hence the
//
// Searcher rule: while a task is queued, some worker is starting.
//
// Two steps could break the rule, and each mends it before unlocking:
//
//   - A task is queued. If no worker is starting, one is created.
//   - A worker stops starting. If it was the last and a task is queued, it
//     creates its successor.
//
// If tasks block, each successor gets the CPU at once and creates the next: a
// goroutine for every task. If they are short, the successor is still in the
// runtime's run queue while its creator drains ours, and a task costs two turns
// of an uncontended lock instead of a goroutine.
//
// A successor is given its task when it is created, not left to look for one.
// An empty-handed successor would outlive a small group, and a loop over such
// groups would pile them up behind itself in the run queue.

// enoughStarting is the number of starting workers beside which another ends
// instead of yielding. It sheds the workers that blocking tasks left behind.
// With 1, warm stacks would be traded for cold ones at every turn: see
// deep-stack in bench/groups.
const enoughStarting = 2

// dispatchAndUnlock gives an admitted task to the group's workers.
func (g *Group) dispatchAndUnlock(f func() error) {
	if g.starting == 0 {
		g.spawnAndUnlock(f) // by the searcher rule, nothing older is queued
		return
	}
	g.push(f)
	g.mu.Unlock()
}

// recruitAndUnlock restores the searcher rule.
func (g *Group) recruitAndUnlock() {
	if g.starting == 0 && g.queued() {
		g.spawnAndUnlock(g.pop())
		return
	}
	g.mu.Unlock()
}

// spawnAndUnlock creates a worker that holds f.
func (g *Group) spawnAndUnlock(f func() error) {
	g.starting++
	g.mu.Unlock()
	prim.Go(func() {
		returned := false
		defer func() {
			// A task that panics keeps its slot. Otherwise Wait could return
			// nil, and main exit with status 0, ahead of the crash.
			if !returned && !panicking() {
				g.finish()
			}
		}()
		g.work(f)
		returned = true
	})
}

// work is the life of a worker, from its first task f.
func (g *Group) work(f func() error) {
	var turn turn
	g.started()
	for {
		if err := f(); err != nil {
			g.fail(err)
		}
		over := turn.spend()

		lockOrStandBack(&g.mu)
		handedOver := g.release()
		if !g.queued() || (over || handedOver) && g.starting >= enoughStarting {
			g.mu.Unlock()
			return
		}
		f = g.pop()
		// A caller just woken sits behind us on this CPU. If we hold the
		// last task, the other workers will find none until it has run.
		if over || handedOver && !g.queued() {
			g.starting++
			g.mu.Unlock()
			prim.Yield()
			g.started()
			turn.begin()
			continue
		}
		g.mu.Unlock() // f was queued before release, so a worker is starting
		if !turn.begun() {
			turn.begin() // only now, so that a lone task reads no clock
		}
	}
}

// started marks the calling worker as about to enter its task.
func (g *Group) started() {
	g.mu.Lock()
	g.starting--
	g.recruitAndUnlock()
}

// finish frees a task's slot on a goroutine that will take no other task.
func (g *Group) finish() {
	g.mu.Lock()
	g.release()
	g.recruitAndUnlock()
}

// panicking reports whether the deferred call in progress was caused by a panic
// and not by runtime.Goexit. Unlike recover, it leaves the panic as it is, and
// is not fooled by panic(nil) under GODEBUG=panicnil=1.
func panicking() bool {
	var callers [8]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for {
		frame, more := frames.Next()
		if frame.Function == "runtime.gopanic" {
			return true
		}
		if frame.Function == "runtime.Goexit" || !more {
			return false
		}
	}
}

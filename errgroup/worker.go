package errgroup

import (
	"runtime"
	"runtime/debug"
	"time"

	"github.com/forage/forage/internal/handoff"
	"github.com/forage/forage/internal/osthread"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
)

// How a group runs its tasks.
//
// A worker is a goroutine that holds one task at a time. When the task returns it takes
// the oldest one in the queue. It ends if there is none, or if the task has left its thread
// locked. Workers sleep only for a moment (handoff.go), so there is nothing to expire or close.
//
// Each task gets a new worker, unless its function is known to be short (sharing.go) or
// a worker is about to look for a task. Then it is queued. But any task may block for
// ever, and nothing tells us when one does. A worker is starting from when it is created,
// or yields, until it enters its task, and the queue keeps this invariant:
//
//	Searcher  While a task is queued, some worker is counted as starting, or is
//	          searching: it sleeps only until the callers that it has woken have run.
//
// Two steps could break it, and each restores it before unlocking:
//
//   - A task is queued. If no worker is starting or searching, one is created.
//   - A worker stops starting or searching. If it was the last and a task is still
//     queued, it creates its successor.
//
// If tasks block, each successor gets the CPU at once and creates the next. If they are
// short, the successor is still in the runtime's run queue while its creator drains
// ours, and a task costs two uncontended locks instead of a goroutine. If they are long
// after all, the successor finds that none has ended, and creates a worker for each, a
// batch at a time.
//
// A successor is given its task when it is created, not left to look for one. One
// without a task would outlive a small group, and a loop over such groups would pile
// them up behind itself in the run queue.

// enoughStarting is the number of starting workers beside which another exits instead
// of yielding. That removes the workers that blocking tasks left behind. With 1, a
// worker whose stack has grown would be replaced by a new one after every turn
// (deep-stack in the groups suite).
const enoughStarting = 2

// dispatchAndUnlock gives a task that the caller has admitted to a worker. A new
// goroutine has its creator's labels. A caller that may not pause starts one instead.
func (g *Group) dispatchAndUnlock(f func() error, mayPause bool) {
	switch {
	case ownGoroutines() || !mayPause && g.farBehind():
		g.mu.Unlock()
		g.startOwn(f)
	case g.farBehind():
		g.pauseAndUnlock(f)
	case g.searching() && !g.queued():
		g.push(task{f, prim.CurrentLabels()})
		g.mu.Unlock()
	// The first two tasks get a goroutine each, because the second pushes the first from
	// runnext to the back of the run queue. With only one, a loop over groups would keep
	// its P through runnext for a whole time slice.
	case g.starting < enoughStarting && !g.queued():
		if g.starting == 0 {
			g.sharing = notSharing
		}
		g.starting++
		g.mu.Unlock()
		prim.Go(func() { g.started(0); g.work(f) })
	case g.shares(f):
		g.push(task{f, prim.CurrentLabels()})
		g.mu.Unlock()
	case g.active&(g.active-1) == 0: // Timing only at powers of two samples a group of any size cheaply.
		g.mu.Unlock()
		prim.Go(func() { g.work(sampled(f)) })
	default:
		g.mu.Unlock()
		g.startOwn(f)
	}
}

// startWorkersAndUnlock restores the Searcher invariant. If the queued tasks are not
// known to be short, it first gives a batch of them a worker each.
func (g *Group) startWorkersAndUnlock() {
	switch {
	case !g.queued() || g.searching() || g.starting > 0 && g.sharing != notSharing:
		g.unlock()
	case g.sharing == notSharing:
		var batch taskQueue
		for n := 0; n < reuse.MaxWakeBatch && g.queued(); n++ {
			batch.push(g.pop())
		}
		if g.queued() {
			g.sharing = successorPending
		}
		g.startWorkersAndUnlock()
		for batch.queued() {
			t := batch.pop()
			goUnder(t.labels, func() { g.work(t.f) })
		}
	default:
		t := g.pop()
		f, alone := t.f, !g.queued()
		g.starting, g.sharing = 1, successorPending
		g.mu.Unlock()
		if alone {
			goUnder(t.labels, func() { g.started(0); g.work(f) })
			return
		}
		created := clock.Now()
		goUnder(t.labels, func() { g.started(created); g.work(f) })
	}
}

// goUnder runs f on a new goroutine that has the given labels.
func goUnder(labels prim.Labels, f func()) {
	mine := prim.CurrentLabels()
	labels.Set()
	prim.Go(f)
	mine.Set()
}

// started stops counting the calling worker as starting. A successor that had tasks
// queued behind it passes the time at which it was created, and any other worker 0.
func (g *Group) started(created time.Duration) {
	g.mu.Lock()
	g.starting--
	if created != 0 && g.sharing == successorPending && g.queued() && reuse.IsLong(0, clock.Now()-created) {
		g.stopSharing(g.peek().f)
	}
	g.startWorkersAndUnlock()
}

// work is the body of a worker's goroutine, whose first task is f.
func (g *Group) work(f func() error) {
	returned := false
	defer func() {
		// A task that panics keeps its slot. Otherwise Wait could return
		// nil, and main exit with status 0, ahead of the crash.
		if !returned && !panicking() {
			g.finish()
		}
	}()
	var w worker
	for more := true; more; f, more = g.next(&w, f) {
		err := f()
		if err != nil {
			g.fail(err)
		}
		if osthread.MayBeLocked() { // The runtime destroys the thread when this goroutine ends.
			g.finish()
			break
		}
		debug.SetPanicOnFault(false)
	}
	returned = true
	w.exit()
}

// A worker is the private state of a goroutine that runs tasks.
type worker struct {
	turn  turn
	woken *handoff.Woken // borrowed when it first admits a caller
}

// next frees the slot of the task that has just returned, and takes another.
func (g *Group) next(w *worker, last func() error) (f func() error, ok bool) {
	over, slow := w.turn.spend(last)
	if w.woken != nil {
		g.mu.Lock() // The group is full, so callers block and backing off would not help them.
	} else {
		lockWithBackoff(&g.mu)
	}
	if slow {
		g.stopSharing(last)
	} else if g.sharing == successorPending {
		g.sharing = sharing
	}
	admitted := g.release(w)
	slept := g.callersGoFirst(w)
	if slept {
		g.awaitCallers(w)
		w.turn.end()
		over = false
	}
	if !g.queued() || over && g.starting >= enoughStarting {
		g.startWorkersAndUnlock()
		return nil, false
	}
	t := g.pop()
	lone := !g.queued()
	if over && (lone || g.sharing != notSharing) {
		g.starting++
		g.mu.Unlock()
		yield()
		g.started(0)
	} else {
		g.startWorkersAndUnlock()
	}
	// A turn begins only now, so that a worker that is about to run dry or to sleep
	// again reads no clock (fresh-1 and narrow in the groups suite).
	if over || !w.turn.begun() && !slept && !(admitted && lone) {
		w.turn.begin()
	}
	t.labels.Set()
	return t.f, true
}

// yield puts the caller at the back of its P's run queue.
func yield() {
	s := newWaiter(nil)
	prim.YieldLocal(&s.Value.Parker)
	recycle(s)
}

// backoffLoops is a microsecond or two, in iterations of an empty loop. It is set by
// tiny-100k in the groups suite.
const backoffLoops = 5000

// lockWithBackoff locks mu for a worker between tasks. If mu is taken, it first
// lets the other side run several operations with the cache line to itself.
// Left alone, Lock would sleep, for it does not spin while a goroutine (our
// successor) is runnable, and every Unlock would then have to wake someone.
func lockWithBackoff(mu *prim.SpinMutex) {
	if mu.TryLock() {
		return
	}
	for i := range backoffLoops {
		runtime.KeepAlive(i)
	}
	mu.Mutex.Lock()
}

// finish frees a task's slot on a goroutine that will take no other task.
func (g *Group) finish() {
	g.mu.Lock()
	g.release(nil)
	g.startWorkersAndUnlock()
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

package forage

// When to wake a worker
//
// The searcher rule: while a task is queued, one worker is awake and outside any
// task. A searcher that finds a task, which may block, first sees to it that there
// is a successor if more are queued. So blocking tasks raise one worker after
// another, while short ones flow through a worker or two and the successor just
// waits in the run queue of the Go scheduler, at no cost.
//
// Queueing and ceasing to search mirror each other:
//
//	whoever queues or moves tasks   a worker that stops searching, parks or exits
//	1. publish them                 1. change the count of searchers or sleepers
//	2. load the count of searchers  2. if no searcher is left, load every queue
//	3. if it is 0, wake             3. if one holds a task, wake
//
// Each writes before it reads, so one of them sees the other. A worker that goes
// from one task to the next only makes the queues shorter, and need do nothing. If
// the crew declines to wake, each queued task has a worker that is between tasks,
// and will either take a task or come to the right-hand list.
//
// That rule gives progress, not speed, for it starts workers in a chain. So a pool
// relies on it alone only while it trusts its tasks to be short, and otherwise
// wakes a worker for each. Package reuse has the reasons.
//
//	ticks        renew the trust, or revoke it (pace.judge)
//	a submitter  doubts it on waking a first searcher, and reads the clock if a
//	             second task comes before that one has found the first
//	a successor  revokes it if its waker has ended hardly a task meanwhile

import (
	"math"
	"runtime"
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
)

// A waker looks at the queues and tells the crew when to wake someone.
type waker[T any] struct {
	link link[T]

	refusals prim.Uint64 // of Submit while workers were waiting for a CPU; anyone adds
	refused  prim.Int64  // when the last spinRun of them began
	_        gap

	crew   *crew
	trust  *reuse.Trust
	procs  *procs[T]
	shared *shared[T]
	clock  *prim.Clock
}

// announce follows the queueing of n new tasks.
func (k *waker[T]) announce(n int) {
	if k.crew.searchers() == 0 && k.crew.wake(1) {
		k.trust.Doubt()
		n--
	}
	if n > 0 && !k.trust.Sure() && !k.trust.Holds(k.clock) {
		k.wakeFor(n)
	}
}

// notify follows a step that has moved tasks from one queue to another.
func (k *waker[T]) notify() {
	if k.crew.searchers() == 0 {
		k.crew.wake(1)
	}
}

// recheck follows every step that may leave the pool without a searcher.
func (k *waker[T]) recheck() {
	if k.crew.mayWake(1) && k.anyQueued() {
		k.crew.wake(1)
	}
}

// enter precedes a task that a worker had to look for. If more is set, the worker
// has seen other tasks or moved them.
func (k *waker[T]) enter(searcher, more bool) {
	var forged int64
	if searcher {
		forged = k.link.drop()
		k.crew.stopSearching()
	}
	if (more || searcher) && k.crew.mayWake(1) && (more || k.anyQueued()) {
		k.relay(forged)
	}
}

// relay wakes a successor, or a worker for every queued task. A caller that was
// itself a successor passes the time at which its link was forged.
func (k *waker[T]) relay(forged int64) {
	if k.shared.len()+k.procs.queued(2) < 2 {
		k.crew.wake(1) // Either way; so spare the clock (narrow).
		return
	}
	if !k.trust.Ended() {
		now := k.clock.Now()
		if !k.link.stalled(forged, now) {
			p := k.procs.pin()
			p.unpin()
			k.link.forge(p, now)
			k.crew.wake(1)
			return
		}
		k.trust.Revoke()
	}
	k.wakeFor(min(k.shared.len()+k.procs.queued(wave)+1, wave))
}

// wakeFor adds a searcher for each of n tasks that has no worker.
func (k *waker[T]) wakeFor(n int) {
	most := uint32(math.MaxUint32)
	if k.procs.settings.LockedThreads {
		most = uint32(runtime.GOMAXPROCS(0))
	}
	for ; n > 0 && k.crew.wake(most); n-- {
	}
}

// spinning is told that a Submit was refused. It reports whether the caller seems
// to retry in a loop, on a CPU that the workers need in order to make room.
func (k *waker[T]) spinning() bool {
	if k.crew.searchers() == 0 || k.refusals.Add(1)%spinRun != 0 {
		return false
	}
	now := int64(k.clock.Now())
	return now-k.refused.Swap(now) < int64(spinRun*spinGap)
}

func (k *waker[T]) anyQueued() bool { return k.shared.any() || k.procs.queued(1) > 0 }

// A link is the latest step of the chain: a worker woke its successor, and then
// entered a task. Any worker writes it. A mix of two is only a wrong guess.
type link[T any] struct {
	forged prim.Int64 // when, plus 1; 0 once it says nothing more
	on     prim.Pointer[proc[T]]
	done   prim.Uint64 // on.completed at that time
}

func (l *link[T]) forge(p *proc[T], now time.Duration) {
	if l.on.Load() != p {
		l.on.Store(p)
	}
	l.done.Store(p.completed.Load())
	l.forged.Store(int64(now) + 1)
}

// drop forgets the link and returns forged. A worker that runs dry or yields does
// so: it is not what holds the queue up.
func (l *link[T]) drop() (forged int64) {
	if forged = l.forged.Load(); forged != 0 {
		l.forged.Store(0)
	}
	return forged
}

// stalled reports whether the waker's P has been slow since forged.
func (l *link[T]) stalled(forged int64, now time.Duration) bool {
	return forged != 0 && reuse.Stalled(int64(l.on.Load().completed.Load()-l.done.Load()), now-time.Duration(forged))
}

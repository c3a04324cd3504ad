package keyed

import (
	"container/list"
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/forage/forage/internal/prim"
)

// SetMaxPending bounds the tasks that are pending, over all keys, as [Stats] counts
// them. Zero or less means any number, which is the default.
//
// The bound takes the place of the pool's options. Within it a task is accepted at once,
// even on a full pool, and its key then waits for a slot. At the bound Submit waits, and
// TrySubmit returns [forage.ErrPoolOverload].
//
// It may be called at any time, and drops nothing. A retry is never refused, so
// retries can exceed the bound by as many tasks as were running.
func (q *Queue[K]) SetMaxPending(n int) {
	q.lockAll()
	defer q.unlockAll()
	l, wasBounded := &q.limit, q.limit.bounded
	if len(q.shards) == 0 || n <= 0 && !wasBounded {
		return
	}
	if !l.enabled() {
		l.flags = flagCounted
		for _, e := range q.entries() {
			l.add(e.startCounting())
		}
	}
	l.bounded = n > 0
	if !l.bounded {
		n = math.MaxInt
	}
	l.resize(n)
	if l.bounded == wasBounded {
		return
	}
	// The callers on an idle key are now to leave the pool's line, or to join it.
	for _, e := range q.entries() {
		if e.queue != nil {
			e.queue.interruptAll(anything)
			q.shardAt(e.hash).serve(e)
		}
	}
}

// startCounting makes e's tasks release the limit as they start, and returns their number.
func (e *entry[K]) startCounting() int {
	n := e.hasFirst.set(flagCounted)
	if e.queue != nil {
		n += e.queue.left.set(flagCounted) + len(e.queue.in)
	}
	return n
}

// A pendingLimit is a semaphore with a permit for each pending task. Every core writes
// its count, so it counts nothing until SetMaxPending enables it.
//
// Unlike x/sync's semaphore it can be resized, and can give more permits than it has, as
// retries and a new bound need. A runner releases one without taking a lock.
//
// A caller sets hasWaiters and then loads used; release lowers used and then loads
// hasWaiters. Each writes before it reads, so one of them sees the other.
type pendingLimit struct {
	// Written with every shard locked.
	flags   int64 // flagCounted once enabled
	bounded bool  // it is enabled, and the bound has not been lifted
	_       cacheLinePad

	used       atomic.Int64 // written by callers, runners and Drop
	size       atomic.Int64 // written under mu
	hasWaiters atomic.Bool  // written under mu
	mu         sync.Mutex   // guards waiters, and is taken after a shard's
	waiters    list.List    // of chan struct{}, closed when it has been given a permit
}

// The next three methods need the lock of some shard.

func (l *pendingLimit) enabled() bool { return l.flags != 0 }

// tryAcquire takes a permit, if there is no bound or one is free and nobody waits.
func (l *pendingLimit) tryAcquire() bool {
	if l.bounded {
		return !l.hasWaiters.Load() && l.take()
	}
	l.add(1)
	return true
}

// add takes n permits whether they are free or not, or releases some if n is negative.
func (l *pendingLimit) add(n int) {
	switch {
	case !l.enabled():
	case n < 0:
		l.release(-n)
	default:
		l.used.Add(int64(n))
	}
}

func (l *pendingLimit) take() bool {
	for used := l.used.Load(); used < l.size.Load(); used = l.used.Load() {
		if l.used.CompareAndSwap(used, used+1) {
			return true
		}
	}
	return false
}

// acquire waits in order for a permit of an enabled limit. It reports false if ctx
// is done first.
func (l *pendingLimit) acquire(ctx context.Context) bool {
	granted := make(chan struct{})
	l.mu.Lock()
	place := l.waiters.PushBack(granted)
	l.hasWaiters.Swap(true) // not Store, which qemu lets a later load pass
	l.serveAndUnlock()
	select {
	case <-granted:
		return true
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.serveAndUnlock()
	l.waiters.Remove(place) // This does nothing if it has been served.
	return prim.IsDone(granted)
}

// release returns n permits to an enabled limit.
func (l *pendingLimit) release(n int) {
	l.used.Add(int64(-n))
	if l.hasWaiters.Load() {
		l.mu.Lock()
		l.serveAndUnlock()
	}
}

func (l *pendingLimit) resize(n int) {
	l.mu.Lock()
	l.size.Swap(int64(n))
	l.serveAndUnlock()
}

func (l *pendingLimit) serveAndUnlock() {
	for l.waiters.Len() > 0 && l.take() {
		close(l.waiters.Remove(l.waiters.Front()).(chan struct{}))
	}
	if l.waiters.Len() == 0 {
		l.hasWaiters.Store(false)
	}
	l.mu.Unlock()
}

package forage

import (
	"context"
	"errors"
	"fmt"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/timing"
)

// maxDepth bounds how deeply sub-pools nest, since each task visits every level.
const maxDepth = 64

var errTooDeep = fmt.Errorf("forage: sub-pools nest at most %d deep", maxDepth)

// Sub returns a pool inside p's limit, whose tasks run on p's workers. At most size
// of them run at once; zero or less adds no limit of its own. Every call that takes
// a *Pool works on it, Sub included, to a depth of 64.
//
// While p is full, its waiting subs get equal slot time, however long their tasks
// are, with p's own callers as one more; but see [WithShare] and [WithPriority]. So a
// quiet tenant is served beside a loud one, and no slot idles while someone may use it.
//
// A sub starts with p's options, except its priority, share and backlog. It has its own
// line: Nonblocking, MaxBlockingTasks and shedding judge that line alone. [WithBacklog]
// gives it a queue of accepted tasks too. Options about workers are an error, for it
// has none. If the root has a backlog, shares and priorities begin behind that, and a
// task that waits there holds its slot of the sub.
//
// If p sheds, subs that have only just begun to wait are judged as callers are, and
// under overload go newest first; so a sub for each request keeps p serving too. Other
// subs of their priority, and work that cannot be shed, then keep one slot in four.
//
// Releasing a sub leaves p open. A sub is closed while p is, and p's Wait and
// ReleaseTimeout wait for its tasks. An idle sub needs no Release to be collected.
// Running, Waiting and Stats count its tasks and those of its subs, but no workers.
func (ps *poolState) Sub(size int, options ...Option) (*Pool, error) {
	parent := ps
	switch {
	case parent == nil:
		return nil, errors.New("forage: Sub called on a Pool that NewPool did not make")
	case parent.isClosed():
		return nil, ErrPoolClosed
	case parent.sub != nil && parent.sub.depth == maxDepth:
		return nil, errTooDeep
	}
	opts, err := resolveSub(parent.line.opts, size, options)
	if err != nil {
		return nil, err
	}
	s := newSubPool(parent.sched, parent.sub, size, opts)
	return newPool(parent.newSubState(s), s), nil
}

// A subPool is a sub-pool. Its lifecycle is documented in pool_methods.go.
type subPool struct {
	waitLine[func()]
	sched  *scheduler[func()]
	up     *subPool // nil if its parent is the root
	depth  int
	cap    prim.Int64 // -1 if it has no limit; written under gate.mu
	epoch  uint64     // guarded by gate.mu
	drain  drainWatch
	counts sharedCounts

	timings   *timing.Pool // nil unless it has timings
	executing prim.Int64   // see addExecuting; written by whoever runs a task
}

func newSubPool(sched *scheduler[func()], up *subPool, size int, opts *Options) *subPool {
	s := &subPool{sched: sched, up: up, depth: 1}
	above := &sched.gate.line
	if up != nil {
		above, s.depth = &up.waitLine, up.depth+1
	}
	s.drain = drainWatch{mu: &sched.gate.mu, isDrained: s.isDrained}
	s.watch = &s.drain
	sched.gate.open(&s.waitLine, above, opts)
	s.initAdaptive(size, &sched.clock, s.applyLimit, s.Held)
	s.resize(size)
	return s
}

func (s *subPool) resize(size int) {
	if size <= 0 {
		s.cap.Store(-1)
		s.SetLimit(maxLimit)
	} else {
		s.cap.Store(int64(size))
		s.SetLimit(min(int64(s.setCeiling(size)), maxLimit))
	}
}

// free frees the slots of a task that has ended. The caller must then free its
// permit, and then call complete.
func (s *subPool) free() {
	s.countCompleted()
	s.vacate()
}

// vacate frees one slot of s and of each sub above it.
func (s *subPool) vacate() {
	if s.Vacate() {
		s.sched.gate.subSlotFreed(&s.waitLine)
	}
}

func (s *subPool) complete() {
	for ; s != nil; s = s.up {
		s.exited.Add(1)
		s.drain.check()
	}
}

func (s *subPool) countPanic() {
	for ; s != nil; s = s.up {
		s.counts.panicked.Add(1)
	}
}

// checkDrained wakes those who wait for s, or a sub above it, if it has now drained.
func (s *subPool) checkDrained() {
	for ; s != nil; s = s.up {
		s.drain.check()
	}
}

func (s *subPool) size() int      { return int(s.cap.Load()) }
func (s *subPool) running() int   { return int(s.Held()) }
func (s *subPool) waiting() int   { return int(s.Waiting()) }
func (s *subPool) isClosed() bool { return s.Closed() || s.sched.isClosed() }

func (s *subPool) tune(size int) {
	s.sched.gate.mu.Lock()
	s.resize(size)
	s.sched.gate.serveAndUnlock(waiterList[func()]{})
}

func (s *subPool) close() (epoch uint64, ok bool) {
	var refused waiterList[func()]
	s.sched.gate.mu.Lock()
	epoch, ok = s.epoch, !s.isClosed()
	s.SetClosed(true)
	s.waitLine.close(&refused)
	s.sched.gate.serveAndUnlock(refused)
	s.checkDrained()
	s.sched.checkDrained() // Those refused may have been all that the pool had.
	return epoch, ok
}

func (s *subPool) closedEpoch() (epoch uint64, ok bool) {
	s.sched.gate.mu.Lock()
	defer s.sched.gate.mu.Unlock()
	return s.epoch, s.SelfClosed()
}

func (s *subPool) reopen(epoch uint64) {
	s.sched.gate.mu.Lock()
	if s.epoch == epoch {
		s.epoch++
		s.SetClosed(false)
	}
	s.sched.gate.mu.Unlock()
	s.checkDrained()
}

func (s *subPool) awaitDrained(ctx context.Context, r drainCondition) error {
	return s.drain.await(ctx, r)
}

// isDrained reports whether s meets the condition r. The caller holds gate.mu.
func (s *subPool) isDrained(r drainCondition) bool {
	if r.released && s.epoch != r.epoch {
		return true
	}
	gone := s.exited.Load() // This is read first, so that it never passes submitted.
	return s.Empty() && s.Held() == 0 && (!r.exited || gone == s.submitted.Load())
}

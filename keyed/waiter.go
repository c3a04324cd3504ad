package keyed

import (
	"container/list"
	"context"

	"github.com/forage/forage"
)

// A waitReason is something that a caller waits for.
type waitReason uint8

const (
	needSlot   waitReason = 1 << iota // a slot for its idle key, in the pool's line; never under a bound
	needPermit                        // a permit of the pendingLimit; only a key's first waiter asks
	needKey                           // room under its key, or the callers ahead of it to leave
	anything   = needSlot | needPermit | needKey
)

// A waiter is a caller blocked in Submit. shard.mu guards it.
type waiter struct {
	ctx   context.Context
	run   func()
	place *list.Element // among its key's waiters; nil once err is its result
	err   error

	need      waitReason  // what it is blocked on, or 0
	wait      wakeContext // ends when the caller is to look again
	hasPermit bool
}

// A wakeContext is a context that other goroutines cancel to wake a waiter.
type wakeContext struct {
	ctx    context.Context
	cancel context.CancelFunc
}

// interrupt wakes w if it waits for one of the given things. Any other wait goes on,
// since w would lose its place in that line.
func (w *waiter) interrupt(needs waitReason) {
	if w.need&needs != 0 {
		w.wait.cancel()
	}
}

// The methods below need mu. Those that block release it meanwhile.

// await blocks until run has been accepted under e, or says why it will not be. Once
// the waiter has its result, e may belong to another key.
func (s *shard[K]) await(ctx context.Context, e *entry[K], run func()) error {
	w, tq := &waiter{ctx: ctx, run: run}, s.queueOf(e)
	tq.addWaiter(w)
	for s.serve(e); w.place != nil; {
		s.renewWait(w)
		var err error
		switch w.need = s.needOf(e, w); w.need {
		case needSlot:
			err = s.awaitSlot(e, w)
		case needPermit:
			s.awaitPermit(w)
		case needKey:
			s.mu.Unlock()
			<-w.wait.ctx.Done()
			s.mu.Lock()
		}
		w.need = 0
		if w.place == nil {
			break
		}
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			tq.decide(w, err)
		}
		s.serve(e)
	}
	s.endWait(w)
	return w.err
}

func (s *shard[K]) needOf(e *entry[K], w *waiter) waitReason {
	switch bounded := s.q.limit.bounded; {
	case !bounded && !e.active:
		return needSlot
	case bounded && w == e.queue.head() && !w.hasPermit && (!e.active || e.queue.hasRoom(s.q.perKey)):
		return needPermit
	}
	return needKey
}

// renewWait gives w a wait that nobody has cancelled.
func (s *shard[K]) renewWait(w *waiter) {
	switch {
	case w.wait.ctx != nil && w.wait.ctx.Err() == nil:
	case w.ctx.Done() != nil:
		w.wait.ctx, w.wait.cancel = context.WithCancel(w.ctx)
	case s.spareWait.ctx != nil:
		w.wait, s.spareWait = s.spareWait, wakeContext{}
	default:
		w.wait.ctx, w.wait.cancel = context.WithCancel(context.Background())
	}
}

// endWait gives up what w still holds. A wait that can be used again saves three
// allocations for each task on a full pool.
func (s *shard[K]) endWait(w *waiter) {
	if w.hasPermit {
		s.q.limit.release(1)
	}
	switch {
	case w.wait.ctx == nil:
	case w.ctx.Done() == nil && w.wait.ctx.Err() == nil:
		s.spareWait = w.wait
	default:
		w.wait.cancel()
	}
}

func (s *shard[K]) awaitPermit(w *waiter) {
	s.mu.Unlock()
	acquired := s.q.limit.acquire(w.wait.ctx)
	s.mu.Lock()
	w.hasPermit = acquired
}

// awaitSlot waits in the pool's line, and returns the pool's refusal if there is one.
// Each caller on an idle key does so, in order that the pool's options see them all.
func (s *shard[K]) awaitSlot(e *entry[K], w *waiter) error {
	// The pool's task may start before Submit returns, or long after. Whichever is
	// first decides whether that task is the key's runner.
	var slot struct{ decided, used bool }
	decide := func() {
		if !slot.decided {
			slot.decided, w.need = true, 0
			slot.used = w.place != nil && !e.active
			if slot.used {
				s.activate(e)
			}
		}
	}
	job, ctx := e.job, w.wait.ctx
	s.mu.Unlock()
	err := job.Submit(ctx, func() {
		s.mu.Lock()
		decide()
		s.mu.Unlock()
		if slot.used {
			s.run(e)
		}
	})
	s.mu.Lock()
	switch {
	case err == nil:
		decide()
	case w.place == nil || e.active:
		// Another caller got the key a slot.
	case w.ctx.Err() != nil:
		return job.Refuse(w.ctx.Err())
	case err == ctx.Err():
		// It was interrupted by SetMaxPending, or the key is idle again already.
	case err == forage.ErrPoolOverload && s.takeOffer(e):
		s.activate(e)
		job.Resume()
	default:
		return job.Refuse(err)
	}
	return nil
}

// activate accepts the tasks of an idle key's waiters, now that a runner is due.
func (s *shard[K]) activate(e *entry[K]) {
	e.active = true
	s.accept(e, true)
	e.queue.interruptAll(needSlot)
	s.serve(e)
}

// activateUnderBound accepts the task of an idle key's first waiter, if there is a permit for
// it, and leaves the key to wait for a slot.
func (s *shard[K]) activateUnderBound(e *entry[K]) {
	for !e.job.Hold() {
		e.queue.decide(e.queue.head(), forage.ErrPoolClosed)
		if e.queue.head() == nil {
			return
		}
	}
	if e.active = s.accept(e, true); e.active {
		e.job.Resume()
	} else {
		e.job.Unhold()
	}
}

// serve brings e's waiters up to date after any change, and removes e if it is unused. It
// wakes only those that it decides, and the first of the rest.
func (s *shard[K]) serve(e *entry[K]) {
	if !e.active && s.q.limit.bounded && e.queue.head() != nil {
		s.activateUnderBound(e)
	}
	for e.active && s.accept(e, false) {
	}
	head := e.queue.head()
	switch {
	case head == nil && !e.active:
		s.remove(e)
	case head != nil && s.needOf(e, head) != needKey:
		head.interrupt(needKey)
	}
}

// accept accepts the task of the first waiter that still wants that, as the key's
// first task or behind the others. It reports false if there is none, or no room.
func (s *shard[K]) accept(e *entry[K], first bool) bool {
	tq := e.queue
	for w := tq.head(); w != nil; w = tq.head() {
		if s.q.pool.closed() {
			tq.decide(w, forage.ErrPoolClosed)
			continue
		}
		if !first && !tq.hasRoom(s.q.perKey) || !w.hasPermit && !s.q.limit.tryAcquire() {
			return false
		}
		// Only with the room in hand is this sure to see a context that was done before it came.
		if w.ctx.Err() != nil {
			if !w.hasPermit {
				s.q.limit.add(-1)
			}
			tq.decide(w, w.ctx.Err())
			continue
		}
		if t := (task{w.run, s.now()}); first {
			s.setFirst(e, t)
		} else {
			tq.in = append(tq.in, t)
		}
		w.hasPermit = false
		tq.decide(w, nil)
		return true
	}
	return false
}

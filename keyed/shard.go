package keyed

import (
	"context"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/prim"
)

// A shard admits the tasks of some of a queue's keys.
type shard[K comparable] struct {
	// A task on an idle key writes only the fields down to spares, which fit in a cache line.
	mu      prim.SpinMutex // guards all but q
	entries table[K]
	spare   *entry[K]
	spares  int

	q         *Queue[K] // written by New
	emptied   event     // the last entry has been removed
	spareWait wakeContext
	reads     int           // of the clock, since sampled
	sampled   time.Duration // when reads was last 0
	_         cacheLinePad
	_         [16]byte // Every shard then has the same offset in its cache line.
}

// The methods below need mu.

// submitIdle submits the first task of a new entry. It also returns the pause of Job.Offer.
func (s *shard[K]) submitIdle(ctx context.Context, e *entry[K], run func(), mayWait bool) (*prim.Parker, error) {
	if !s.q.limit.tryAcquire() {
		err := s.refusal()
		if mayWait && err != forage.ErrPoolClosed {
			return nil, s.await(ctx, e, run)
		}
		s.remove(e)
		return nil, err
	}
	s.setFirst(e, task{run, s.now()})
	pause, err := e.job.Offer(e.runner)
	if err == forage.ErrPoolOverload && s.holdOnFullPool(e, mayWait) {
		e.job.Resume()
		err = nil
	}
	if err == nil {
		e.active = true
		return pause, nil
	}
	s.q.limit.add(-e.dropFirst())
	if mayWait {
		return nil, s.await(ctx, e, run)
	}
	err = e.job.Refuse(err)
	s.remove(e)
	return nil, err
}

// holdOnFullPool reports whether the idle key e is to be accepted without a slot. If so,
// the caller must call the job's Resume.
func (s *shard[K]) holdOnFullPool(e *entry[K], mayWait bool) bool {
	if s.q.limit.bounded {
		return e.job.Hold()
	}
	return !mayWait && s.takeOffer(e)
}

// submitBehind submits a task for a key that has tasks or waiters.
func (s *shard[K]) submitBehind(ctx context.Context, e *entry[K], run func(), mayWait bool) error {
	tq := s.queueOf(e)
	switch {
	case s.q.pool.closed():
		return forage.ErrPoolClosed
	case tq.waiters.Len() == 0 && tq.hasRoom(s.q.perKey) && s.q.limit.tryAcquire():
		tq.in = append(tq.in, task{run, s.now()})
		return nil
	case mayWait:
		return s.await(ctx, e, run)
	}
	return forage.ErrPoolOverload
}

// refusal returns the error for a caller that finds no room.
func (s *shard[K]) refusal() error {
	if s.q.pool.closed() {
		return forage.ErrPoolClosed
	}
	return forage.ErrPoolOverload
}

// setFirst makes t the task that e's next runner starts with.
func (s *shard[K]) setFirst(e *entry[K], t task) {
	e.first, e.dropped = t, false
	e.hasFirst.reset(1, s.q.limit.flags)
}

// queueOf returns e's queue, which it makes on first use.
func (s *shard[K]) queueOf(e *entry[K]) *taskQueue {
	if e.queue == nil {
		e.queue = s.q.spareQueues.Get().(*taskQueue)
	}
	return e.queue
}

// deactivate makes a key idle that has no task left and no runner.
func (s *shard[K]) deactivate(e *entry[K]) {
	e.active = false
	if e.queue == nil {
		s.remove(e)
		return
	}
	s.q.offer.move(offerMade, offerNone) // It may be this key's, and must not outlast it.
	s.serve(e)
}

// add makes an entry for a key that has none.
func (s *shard[K]) add(hash uint64, key K) *entry[K] {
	e := s.spare
	if e != nil {
		s.spare = e.next
		s.spares--
	} else {
		fresh := new(entry[K])
		fresh.runner = func() { s.run(fresh) }
		fresh.job, fresh.name = s.q.pool.newJob(fresh.runner)
		e = fresh
	}
	e.hash, e.key = hash, key
	s.entries.add(e)
	return e
}

// remove forgets an idle key that has no waiters.
func (s *shard[K]) remove(e *entry[K]) {
	s.entries.remove(e)
	if tq := e.queue; tq != nil && max(cap(tq.in), cap(tq.out)) <= keptTasks {
		s.q.spareQueues.Put(tq)
	}
	var none K
	e.key, e.queue, e.next = none, nil, nil
	if s.spares*len(s.q.shards) < keptEntries {
		e.next, s.spare = s.spare, e
		s.spares++
	}
	if s.entries.len == 0 {
		s.emptied.signal()
	}
}

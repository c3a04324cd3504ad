package forage

import (
	"slices"

	"github.com/forage/forage/internal/faa"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/workers"
)

// sharedQueues holds the two queues that belong to no P, like the runtime's global queue.
//
// The overflow queue is a lock-free queue of batches in front of the inject
// queue. A submitter whose deque is full puts half of it there, and a worker that
// has run dry takes such a half whole, so a burst passes through no lock. A batch
// moves on to the inject queue when it cannot be taken whole, as on a tick.
//
// The inject queue is a locked list of batches, in order of arrival. It also takes what
// SubmitBatch admits, the requests of jobs, and the odd task that has no other place.
//
// Tasks on the move are in no queue for a moment, so whoever has added or moved
// any must then call tasksQueued or tasksMoved.
type sharedQueues[T any] struct {
	procs      *procs[T]
	workers    *workers.Set
	members    int // of the multi-pool, among which its callers' tasks are spread; else 1
	spares     prim.Cache[batch[T]]
	overflow   faa.Queue[batch[T]]
	overflowed prim.Int64 // tasks in overflow; lags behind the queue
	_          prim.CacheLinePad

	mu         prim.Mutex // guards the inject queue
	head, tail *batch[T]  // no batch in the list is empty
	injected   prim.Int64 // tasks in the list; written after it
	_          prim.CacheLinePad
}

// A batch is up to half a deque of tasks on their way through the shared queues.
type batch[T any] struct {
	tasks  []T // tasks[:gone] have been taken and cleared
	gone   int
	next   *batch[T]    // in the inject queue
	paused *prim.Parker // of a submitter that sleeps until all are gone, or nil
}

// A batchSizer says how much of the inject queue a worker may have.
type batchSizer interface {
	// injectShare is asked for a worker that wants most tasks.
	injectShare(most int) (sharers, limit int)
}

// any reports whether a task is queued.
func (s *sharedQueues[T]) any() bool { return s.injected.Load() > 0 || !s.overflow.Empty() }

// len counts the queued tasks. On a busy pool it is a guess.
func (s *sharedQueues[T]) len() int { return int(s.injected.Load() + max(s.overflowed.Load(), 0)) }

func (s *sharedQueues[T]) newBatch() *batch[T] {
	b := s.spares.Get()
	if b != nil {
		return b
	}
	return &batch[T]{tasks: make([]T, 0, ringSize[T]()/2)}
}

// isLong reports whether a submitter that adds so many tasks must pause. See sched_pause.go.
func (s *sharedQueues[T]) isLong(more int) bool {
	return s.len()+more > maxQueued(s.procs.Len(), int(s.workers.Live()))/s.members
}

// addPause returns what a submitter is to sleep on until b has been taken.
func (b *batch[T]) addPause() *prim.Parker {
	parker := prim.NewParker()
	b.paused = &parker
	return b.paused
}

// recycle keeps for reuse a batch whose tasks have all been taken and cleared.
func (s *sharedQueues[T]) recycle(b *batch[T]) {
	if b.paused != nil {
		b.paused.Unpark()
	}
	*b = batch[T]{tasks: b.tasks[:0]}
	s.spares.Put(b)
}

// add puts copies of tasks in the inject queue. If mayPause is set and they begin a batch
// of a long queue, it returns the submitter's pause.
func (s *sharedQueues[T]) add(mayPause bool, tasks []T) (taken *prim.Parker) {
	s.mu.Lock()
	last := s.tail
	for rest := tasks; len(rest) > 0; {
		if s.head == nil || len(s.tail.tasks) == cap(s.tail.tasks) {
			s.append(s.newBatch())
		}
		n := min(len(rest), cap(s.tail.tasks)-len(s.tail.tasks))
		s.tail.tasks = append(s.tail.tasks, rest[:n]...)
		rest = rest[n:]
	}
	if mayPause && s.tail != last && s.isLong(len(tasks)) {
		taken = s.tail.addPause()
	}
	s.injected.Add(int64(len(tasks)))
	s.mu.Unlock()
	return taken
}

// spill takes up to half of this P's deque if it is full, and reports whether it did. If
// mayPause is set and the queues are long, it then also returns the submitter's pause.
func (s *sharedQueues[T]) spill(mayPause bool) (ok bool, taken *prim.Parker) {
	b := s.newBatch()
	most := cap(b.tasks)
	pauses := mayPause && s.isLong(most)
	if pauses {
		most = max(most/pauseSpillDivisor, 1)
	}
	p := s.procs.pin()
	if p.room(p.load()) == 0 {
		b.tasks = p.takeNewest(most, b.tasks)
		p.overflowed.Add(uint64(len(b.tasks)))
	}
	p.unpin()
	n := len(b.tasks)
	if n == 0 {
		s.recycle(b)
		return false, nil
	}
	if pauses {
		taken = b.addPause()
	}
	s.overflow.Push(b)
	s.overflowed.Add(int64(n))
	return true, taken
}

// take is takeInjected for a worker that has run dry, which tries for a batch of
// overflow first.
func (s *sharedQueues[T]) take(t batchSizer, most int) (task T, n int) {
	b := s.nextOverflow()
	if b == nil {
		return s.takeInjected(t, most)
	}
	n = len(b.tasks)
	task = take(&b.tasks[0])
	p := s.procs.pin()
	b.gone = min(n, p.olderHalfRoom()+1)
	p.refill(b.tasks[1:b.gone])
	p.injected.Add(uint64(b.gone))
	p.unpin()
	if b.gone < n {
		s.link(b) // Others have pushed on this P meanwhile.
	} else {
		s.recycle(b)
	}
	return task, n
}

// takeInjected takes one worker's share of the inject queue, at most most tasks, and says
// how many. It returns the first and queues the rest on the caller's P.
func (s *sharedQueues[T]) takeInjected(t batchSizer, most int) (task T, n int) {
	if s.injected.Load() == 0 {
		return task, 0
	}
	sharers, limit := t.injectShare(most)
	s.mu.Lock()
	p := s.procs.pin()
	n = batchSize(int(s.injected.Load()), sharers, p.olderHalfRoom(), limit)
	emptied := s.head
	if n > 0 {
		task = take(&s.next(1)[0])
		for left := n - 1; left > 0; {
			run := s.next(left)
			p.refill(run)
			left -= len(run)
		}
		p.injected.Add(uint64(n))
		s.injected.Add(int64(-n))
	}
	p.unpin()
	head := s.head
	s.mu.Unlock()
	for emptied != head {
		b := emptied
		emptied = b.next
		s.recycle(b)
	}
	return task, n
}

// promote moves one batch of overflow to the inject queue, and reports whether it
// did. It leaves an inject queue that has tasks alone, unless insist is set.
func (s *sharedQueues[T]) promote(insist bool) bool {
	if !insist && s.injected.Load() > 0 {
		return false
	}
	b := s.nextOverflow()
	if b != nil {
		s.link(b)
	}
	return b != nil
}

func (s *sharedQueues[T]) nextOverflow() *batch[T] {
	b := s.overflow.Pop()
	if b != nil {
		s.overflowed.Add(int64(-len(b.tasks)))
	}
	return b
}

// link adds to the inject queue a batch that is not empty.
func (s *sharedQueues[T]) link(b *batch[T]) {
	s.mu.Lock()
	s.append(b)
	s.injected.Add(int64(len(b.tasks) - b.gone))
	s.mu.Unlock()
}

// sweep removes up to most tasks that match from the first so many of the inject
// queue, and says how many. match must not block.
func (s *sharedQueues[T]) sweep(most, first int, match func(T) bool) (removed int) {
	if s.injected.Load() == 0 {
		return 0
	}
	var prev, emptied *batch[T]
	s.mu.Lock()
	for link := &s.head; *link != nil && removed < most && first > 0; {
		b := *link
		queued := b.tasks[b.gone:]
		others := slices.DeleteFunc(queued, match)
		b.tasks = b.tasks[:b.gone+len(others)]
		first, removed = first-len(queued), removed+len(queued)-len(others)
		if len(others) > 0 {
			prev, link = b, &b.next
			continue
		}
		if *link = b.next; b == s.tail {
			s.tail = prev
		}
		b.next, emptied = emptied, b
	}
	s.injected.Add(int64(-removed))
	s.mu.Unlock()
	for emptied != nil {
		b := emptied
		emptied = b.next
		s.recycle(b)
	}
	return removed
}

// The caller of the methods below holds mu, and adjusts injected.

func (s *sharedQueues[T]) append(b *batch[T]) {
	if s.head == nil {
		s.head = b
	} else {
		s.tail.next = b
	}
	s.tail = b
}

// next removes up to n tasks from the first batch. If that is then empty it leaves the
// list, but still points to its successor. The caller clears the tasks.
func (s *sharedQueues[T]) next(n int) []T {
	b := s.head
	run := b.tasks[b.gone:min(b.gone+n, len(b.tasks))]
	b.gone += len(run)
	if b.gone == len(b.tasks) {
		if s.head = b.next; s.head == nil {
			s.tail = nil
		}
	}
	return run
}

package keyed

import (
	"context"
	"time"
)

// SubmitRetry is like [Queue.Submit], for a task that may have to run again. If the
// task returns a positive duration, it runs again after that long and before the key's
// later tasks. Meanwhile it counts as pending, and its key holds no slot and no
// goroutine. A task that panics is not run again. ctx bounds only this call.
//
// Releasing the pool does not end the retries, as it drops no accepted task: they go on
// within the pool's limit, and its Wait and ReleaseTimeout wait for them. They end when
// the task returns zero or less, or with [Queue.Drop] or [Queue.DropAll].
func (q *Queue[K]) SubmitRetry(ctx context.Context, key K, task func() (retryAfter time.Duration)) error {
	return q.submit(ctx, key, nil, task, true)
}

// scheduleRetry makes t, which has asked for a retry, e's first task again. It reports
// false if Drop was called while t ran. Otherwise the runner must return.
func (s *shard[K]) scheduleRetry(e *entry[K], t task) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	after := e.retryAfter
	e.retryAfter = 0
	if e.dropped {
		return false
	}
	s.q.limit.add(1)
	s.q.offer.move(offerMade, offerNone) // It may be this key's, whose slot is about to be free.
	s.setFirst(e, t)
	e.job.Suspend()
	e.retry = time.AfterFunc(after, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		e.retry = nil
		e.job.Resume()
	})
	return true
}

// Drop discards the key's pending tasks, including one that waits for a retry, and
// returns how many there were. A task that is running is left to finish and is not
// counted, but it will not be retried. So a task that has failed for good may call
// Drop to stop its own key.
//
// The key stays usable, and a Submit that is waiting for room gets it. To prevent
// that, cancel its context first.
func (q *Queue[K]) Drop(key K) int {
	s, hash, err := q.shardOf(key)
	if err != nil {
		return 0 // No task can have been accepted.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries.find(hash, key)
	if e == nil {
		return 0
	}
	return s.drop(e)
}

// DropAll is [Queue.Drop] for every key at once, as for a shutdown that is out of time.
func (q *Queue[K]) DropAll() int {
	// With every shard locked, no task can add work to a key that has been passed, and
	// no waiter can use the room from one key before its own is emptied.
	q.lockAll()
	defer q.unlockAll()
	dropped := 0
	for _, e := range q.entries() {
		dropped += q.shardAt(e.hash).drop(e)
	}
	return dropped
}

// drop is Drop for a caller that holds mu.
func (s *shard[K]) drop(e *entry[K]) int {
	if !e.active {
		return 0
	}
	e.dropped = true
	n := e.dropFirst()
	if e.queue != nil {
		n += e.queue.drop()
	}
	s.q.limit.add(-n)
	if e.queue != nil {
		s.serve(e)
	}
	if e.retry != nil && e.retry.Stop() {
		e.retry = nil
		if pending, _ := e.pending(); pending > 0 { // Waiters have taken the room.
			e.job.Resume()
		} else {
			s.deactivate(e)
			e.job.Unhold()
		}
	}
	return n
}

// dropFirst discards e's first task unless the runner has it, and returns 1 if it did.
func (e *entry[K]) dropFirst() int {
	n := e.hasFirst.claimAll()
	if n > 0 {
		e.first.run = nil
	}
	return n
}

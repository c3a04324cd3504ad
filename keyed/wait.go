package keyed

import "context"

// Wait returns once no task of the queue is waiting or running and no Submit is
// blocked, or returns ctx.Err() if ctx is done first. A nil ctx is never done. The
// queue stays usable. While others keep submitting there may be no such moment;
// from the queue's own tasks there is none.
//
// A task leaves the queue a moment before it leaves the pool, and before the panic
// handler runs. [forage.Pool.Wait] waits for those too. A key whose tasks were dropped
// while it waited for a slot leaves the queue when it gets that slot.
func (q *Queue[K]) Wait(ctx context.Context) error {
	if ctx == nil {
		ctx = context.Background()
	}
	_, idle := q.watch()
	if idle == nil {
		return nil
	}
	// Shards empty far more often than the queue does, so only one caller watches them.
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case q.watcher <- struct{}{}:
		defer func() { <-q.watcher }()
	}
	for {
		emptied, _ := q.watch()
		select {
		case <-idle:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-emptied:
		}
	}
}

// watch returns a channel that is closed when some busy shard empties, and one that is
// closed when a later call finds none busy. If none is, both are nil. It keeps the empty
// shards locked, or a task could submit to a shard that has been passed and end before its
// own is reached.
func (q *Queue[K]) watch() (emptied, idle <-chan struct{}) {
	for i := range q.shards {
		s := &q.shards[i]
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.entries.len > 0 {
			return s.emptied.wait(), q.idle.wait()
		}
	}
	q.idle.signal()
	return nil, nil
}

// An event is a channel that is made only when somebody waits for it. Its owner's lock
// guards it.
type event struct{ c chan struct{} }

// wait returns a channel that the next signal closes.
func (e *event) wait() <-chan struct{} {
	if e.c == nil {
		e.c = make(chan struct{})
	}
	return e.c
}

func (e *event) signal() {
	if e.c != nil {
		close(e.c)
		e.c = nil
	}
}

package keyed

import "time"

// run is a lane's runner. It runs the lane's tasks until there are none, or its
// turn is over, or one ends the goroutine; in the last two cases the pool gets a
// new runner. A panic is not recovered, so it reaches the pool as it was raised.
func (s *shard[K]) run(l *lane[K]) {
	var (
		b *backlog
		t turn
	)
	pool, task := l.pool, l.first
	if l.first = nil; task == nil {
		b, t = l.backlog, newTurn(s.q.epoch)
		task = s.take(b)
	}
	inTask := false
	defer func() {
		if inTask && s.refillOrRetire(l) != nil {
			pool.requeue(l.runner)
		}
	}()
	for {
		pool.announce(task)
		inTask = true
		call(task)
		inTask = false
		t.tasks--
		if b == nil || b.left.Load() == 0 {
			if b = s.refillOrRetire(l); b == nil {
				return
			}
		}
		if pool.takesTurns() && t.over(s.q.epoch) {
			pool.requeue(l.runner)
			return
		}
		task = s.take(b)
	}
}

// call is the one place where a user's task is called.
func call(task func()) { task() }

// take removes the next task from b, and gives its room to a blocked submitter.
func (s *shard[K]) take(b *backlog) func() {
	task := b.take()
	if b.wanted.Load() {
		s.mu.Lock()
		s.serve(b)
		s.mu.Unlock()
	}
	return task
}

// refillOrRetire returns l's backlog with a task to take, or retires l and
// returns nil. By the Line invariant, a lane without tasks has no line.
func (s *shard[K]) refillOrRetire(l *lane[K]) *backlog {
	s.mu.Lock()
	b := l.backlog
	if b == nil || !b.refill() {
		s.retire(l)
		b = nil
	}
	s.mu.Unlock()
	return b
}

// A turn is how long a runner may keep a slot that others want. A lane's first
// runner has the zero turn, which is over, so that most keys never read the clock.
type turn struct {
	tasks int64 // that it may yet run
	ends  time.Duration
}

func newTurn(epoch time.Time) turn { return turn{turnTasks, time.Since(epoch) + turnTime} }

func (t turn) over(epoch time.Time) bool { return t.tasks <= 0 || time.Since(epoch) >= t.ends }

package stream

import "time"

// A crew counts a flow's workers. The flow's mu guards it.
//
// While items wait and the flow is below its width, a worker is invited; each that
// arrives lets two more be. An invited worker starts only when a P is free, so
// short items keep few workers, while items that block draw in the whole pool.
type crew struct {
	width    int64 // the most calls at once, as of the last review
	workers  int64 // in the pool and calling f
	invited  int64 // asked for, and not yet arrived
	asking   bool  // the steward is submitting one of those
	admitted bool  // the pool has accepted a worker, or let one wait for room

	stalled bool // a turn has ended with items and no worker, and none has come since
	starved bool // the stand-in may run, until a worker comes
	standIn bool // it is running

	timer   *time.Timer // ends the turn
	ticking bool        // timer is set, and counts as a helper
}

// idle reports whether no call of f is running.
func (c *crew) idle() bool { return c.workers == 0 && !c.standIn }

// review wakes whoever the flow's state calls for. Every change to the crew ends
// with it. The caller holds mu.
func (s *flow[T, R]) review() {
	if s.ctx.Err() != nil {
		return
	}
	if width := widthOf(s.pool); width != s.width {
		s.width = width
		s.room.send()
	}
	taken := s.workers + s.invited
	if s.standIn && !s.starved { // While starved, it must not keep its relief away.
		taken++
	}
	mayAsk := !s.asking && taken < s.width && s.invited <= s.workers
	if hungry := mayAsk || s.idle() && (s.starved || !s.ticking); hungry != s.hungry.Load() {
		s.hungry.Swap(hungry)
	}
	cut := s.cut.Load()
	waiting := s.waiting(cut)
	if mayAsk && waiting > s.invited {
		s.asking = true
		s.invited++
		s.ask.send()
	}
	if s.idle() && waiting > 0 {
		s.setTimer()
		if s.starved {
			s.standIn = true
			s.helpers.Add(1)
			go s.substitute()
		}
	}
	if !s.ordered {
		s.release(s.passed())
		if s.idle() && s.frontier() >= cut {
			s.ready.send()
		}
	}
}

// setTimer sees to it that the turn ends. The caller holds mu.
func (s *flow[T, R]) setTimer() {
	if s.ticking {
		return
	}
	s.ticking = true
	s.helpers.Add(1)
	if s.timer == nil {
		s.timer = time.AfterFunc(turnLength, s.endTurn)
	} else {
		s.timer.Reset(turnLength)
	}
}

// endTurn sends the workers back to the pool, each after its present item. It also
// notices if none came, as when they are in a backlog behind the flow's own caller.
func (s *flow[T, R]) endTurn() {
	defer s.helpers.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ticking = false
	s.turn.Add(1)
	s.marks = [2]int64{s.marks[1], s.passed()}
	if s.admitted && s.idle() && s.waiting(s.cut.Load()) > 0 {
		s.starved = s.starved || s.stalled
		s.stalled = true
	}
	s.review()
}

// arrive is the task that the pool runs. It may do so after the flow's end.
func (s *flow[T, R]) arrive() {
	s.mu.Lock()
	s.invited--
	s.admitted, s.stalled, s.starved = true, false, false
	calls := s.workers
	if s.standIn {
		calls++
		s.turn.Add(1) // It is relieved.
	}
	if s.ctx.Err() != nil || calls >= widthOf(s.pool) {
		s.review()
		s.mu.Unlock()
		return
	}
	s.workers++
	s.helpers.Add(1)
	s.work(func() { s.workers-- })
}

// substitute is the stand-in.
func (s *flow[T, R]) substitute() {
	s.mu.Lock()
	s.work(func() { s.standIn = false })
}

// work runs items until none is left or the turn ends. It is called with mu held,
// and unlocks it. However it ends, it calls leave under mu.
func (s *flow[T, R]) work(leave func()) {
	var r *run[T, R]
	var i int64
	calling := false
	defer func() {
		value := recover()
		if calling {
			s.mu.Lock()
			r.workers--
			s.crash(r, i, value)
		}
		leave()
		s.review()
		s.mu.Unlock()
		s.left.send()
		s.helpers.Done()
	}()
	// A worker begins with the oldest item. If it is back within the turn, items are
	// short, and it does better to keep apart from the others.
	turn := s.turn.Load()
	for apart := false; turn == s.turn.Load() && s.ctx.Err() == nil; apart = true {
		if r, i = s.pick(s.cut.Load(), apart); r == nil {
			return
		}
		r.workers++
		s.setTimer()
		s.review()
		s.mu.Unlock()
		calling = true
		err := s.drain(r, &i, turn)
		calling = false
		s.mu.Lock()
		r.workers--
		if err != nil {
			s.fail(r, i, err)
		}
	}
}

// drain runs item *i of r, which the caller has claimed, and then as many more of
// r as it can claim within the turn. It keeps *i at the item that is running.
func (s *flow[T, R]) drain(r *run[T, R], i *int64, turn int64) (err error) {
	var filled int64
	for ok := true; ok && r.base+*i < s.cut.Load() && s.ctx.Err() == nil; *i, ok = r.claim(&filled) {
		it, ctx := &r.items[*i], s.ctx
		if s.ordered {
			it.ctx.Context = ctx
			ctx = &it.ctx
		}
		if it.out, err = s.f(ctx, take(&it.in)); err != nil {
			return err
		}
		if s.ordered && it.state.Swap(done) == awaited {
			s.ready.send()
		}
		if s.turn.Load() != turn {
			break
		}
	}
	return nil
}

package stream

import (
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

// A workerSet counts a flow's workers. The flow's mu guards it.
//
// While items wait and the flow is below its width, a worker is requested; each that
// arrives lets two more be. A requested worker starts only when a P is free, so
// short items keep few workers, while items that block draw in the whole pool.
type workerSet struct {
	width     int64 // the most calls at once, as of the last review
	workers   int64 // in the pool and calling f
	requested int64 // asked for, and not yet arrived
	admitted  bool  // the pool has accepted a worker, or would let one wait for room
	retrying  bool  // a strict pool has refused the first worker, and is asked again after this turn

	stalled  bool // a turn has ended with items and no worker, and none has come since
	starved  bool // the fallback worker may run, until a worker of the pool comes
	fallback bool // it is running
	dropped  bool // Release has dropped a request, so no worker may come

	timer   *time.Timer // ends the turn
	ticking bool        // timer is set, and counts as a helper
}

// idle reports whether no call of f is running.
func (w *workerSet) idle() bool { return w.workers == 0 && !w.fallback }

// widthOf returns the most calls that a flow may make at once on p.
func widthOf(p *forage.Pool) int64 {
	if limit := hook.Limit(p); limit > 0 {
		return int64(min(limit, maxWidth))
	}
	return unlimitedWidth
}

// review wakes whoever the flow's state calls for. Every change to the workerSet ends
// with it. The caller holds mu.
func (s *flow[T, R]) review() {
	if s.ctx.Err() != nil {
		return
	}
	width := widthOf(s.pool)
	if width != s.width {
		s.width = width
		s.room.send()
	}
	// The feeder must see needsReview before the items are counted. If the requests
	// then fill the flow, its next item clears the flag.
	wanted := s.wanted()
	needed := wanted > 0 || s.idle() && (s.strict || s.starved || s.dropped || !s.ticking)
	if needed != s.needsReview.Load() {
		s.needsReview.Swap(needed)
	}
	waiting := s.waiting(s.cut.Load())
	if n := min(wanted, waiting-s.requested); n > 0 {
		s.request(n)
	}
	if s.idle() && waiting > 0 {
		s.awaitWorker()
	}
	if !s.ordered {
		s.release(s.passed())
		if s.idle() && s.frontier() >= s.cut.Load() {
			s.ready.send()
		}
	}
}

// awaitWorker sees to it that a flow with items and no worker does not wait for ever.
// The caller holds mu.
func (s *flow[T, R]) awaitWorker() {
	switch {
	case s.dropped:
		s.failNext(forage.ErrPoolClosed)
	case s.strict:
		s.block()
	default:
		s.setTimer()
		if s.starved {
			s.startFallback()
		}
	}
}

// noteDrop is called when Release has dropped a request. Those behind it are lost
// too, and Reboot does not bring them back.
func (s *flow[T, R]) noteDrop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropped = true
	s.review()
}

// wanted returns how many more workers may be requested. The caller holds mu.
func (s *flow[T, R]) wanted() int64 {
	if s.retrying {
		return 0
	}
	taken := s.workers + s.requested
	if s.fallback && !s.starved { // While starved, it must not keep its replacement away.
		taken++
	}
	return min(s.width-taken, s.workers+1-s.requested)
}

// request asks the pool for n workers. The caller holds mu.
func (s *flow[T, R]) request(n int64) {
	status := s.job.Request(int(n))
	if status == hook.Closed {
		s.failNext(forage.ErrPoolClosed)
		return
	}
	s.requested += n
	if !s.strict && !s.admitted && status != hook.Full {
		// A flow that has to wait for its first worker may well have been called from
		// a task, so the fallback worker starts without delay.
		s.admitted, s.starved = true, status == hook.InLine
	}
}

// failNext fails the first item that has not started. The caller holds mu.
func (s *flow[T, R]) failNext(err error) {
	r, i := s.pick(s.cut.Load(), false)
	if r != nil {
		s.fail(r, i, err)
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
	switch {
	case s.strict:
		s.retrying = false
	case s.ctx.Err() != nil || !s.idle() || s.waiting(s.cut.Load()) == 0:
	case s.admitted:
		s.starved = s.starved || s.stalled
		s.stalled = true
	default:
		// The pool lets nobody wait. The flow has had one turn all the same, because a
		// worker of the last flow frees its slot a moment after that flow has ended.
		err := s.job.GiveUp()
		if err != nil {
			s.failNext(err)
		} else {
			s.admitted = true
		}
	}
	s.review()
}

// arrive is what the job's workers do. One may come after the flow's end.
func (s *flow[T, R]) arrive() {
	s.mu.Lock()
	s.requested--
	s.admitted, s.stalled, s.starved = true, false, false
	calls := s.workers
	if s.fallback {
		calls++
		s.turn.Add(1) // It is no longer needed.
	}
	if s.ctx.Err() != nil || calls >= widthOf(s.pool) {
		s.review()
		s.mu.Unlock()
		return
	}
	s.workers++
	s.helpers.Add(1)
	s.work(s.leave)
}

// leave takes a worker of the pool out of the flow, and requeues it if an item needs
// it. A strict flow leaves that to review, whose request is in line before the slot is
// free. Otherwise a later caller could take the slot, and have the flow refused. The
// caller holds mu.
func (s *flow[T, R]) leave() {
	s.workers--
	if s.mayGoOn() && !s.strict && s.wanted() > 0 && s.waiting(s.cut.Load()) > s.requested {
		s.requested++
		s.job.Requeue()
	}
}

// mayGoOn reports whether another worker may follow one that is leaving. If the pool
// is closed it fails the next item, since a request that Release has dropped would not
// come back with Reboot. The caller holds mu.
func (s *flow[T, R]) mayGoOn() bool {
	if s.ctx.Err() != nil {
		return false
	}
	if s.pool.IsClosed() {
		s.failNext(forage.ErrPoolClosed)
		return false
	}
	return true
}

// startFallback starts a worker that has no slot. The caller holds mu.
func (s *flow[T, R]) startFallback() {
	if !s.job.Hold() {
		s.failNext(forage.ErrPoolClosed)
		return
	}
	s.fallback = true
	s.helpers.Add(1)
	go func() {
		s.mu.Lock()
		s.work(func() {
			s.fallback = false
			s.mayGoOn()
			s.job.Unhold()
		})
	}()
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
		s.helpers.Done()
	}()
	// A worker begins with the oldest item. If it is back within the turn, items are
	// short, and it does better to keep apart from the others.
	turn := s.turn.Load()
	for apart := false; turn == s.turn.Load() && s.ctx.Err() == nil; apart = true {
		r, i = s.pick(s.cut.Load(), apart)
		if r == nil {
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
		it.out, err = s.f(ctx, take(&it.in))
		if err != nil {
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

package stream

import (
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

// A workerSet counts a stream's workers. The stream's mu guards it.
//
// While items wait and the stream is below its width, a worker is requested; each that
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

	timer   *time.Timer // ends the turn
	ticking bool        // timer is set, and counts as a helper
}

// idle reports whether no call of f is running.
func (w *workerSet) idle() bool { return w.workers == 0 && !w.fallback }

// widthOf returns the most calls that a stream may make at once on p.
func widthOf(p *forage.Pool) int64 {
	if limit := hook.PoolOf(p).Limit(); limit > 0 {
		return int64(min(limit, maxWidth))
	}
	return unlimitedWidth
}

// review wakes whoever the stream's state calls for. Every change to the workerSet ends
// with it. The caller holds mu.
func (s *stream[T, R]) review() {
	if s.ctx.Err() != nil {
		return
	}
	width := widthOf(s.pool)
	if width != s.width {
		s.width = width
		s.room.send()
	}
	// The feeder must see needsReview before the items are counted. If the requests
	// then fill the stream, its next item clears the flag.
	wanted := s.wanted()
	needed := wanted > 0 || s.idle() && (s.strict || s.starved || !s.ticking)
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

// awaitWorker sees to it that a stream with items and no worker does not wait for ever.
// The caller holds mu.
func (s *stream[T, R]) awaitWorker() {
	if s.strict {
		s.block()
		return
	}
	s.setTimer()
	if s.starved {
		s.startFallback()
	}
}

// wanted returns how many more workers may be requested. The caller holds mu.
func (s *stream[T, R]) wanted() int64 {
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
func (s *stream[T, R]) request(n int64) {
	status := s.job.Request(int(n))
	if status == hook.Closed {
		s.failNext(forage.ErrPoolClosed)
		return
	}
	s.requested += n
	if !s.strict && !s.admitted && status != hook.Full {
		// A stream that has to wait for its first worker may well have been called from
		// a task, so the fallback worker starts without delay.
		s.admitted, s.starved = true, status == hook.InLine
	}
}

// failNext fails the first item that has not started. The caller holds mu.
func (s *stream[T, R]) failNext(err error) {
	seg, i := s.pick(s.cut.Load(), false)
	if seg != nil {
		s.fail(seg, i, err)
	}
}

// setTimer sees to it that the turn ends. The caller holds mu.
func (s *stream[T, R]) setTimer() {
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
// notices if none came, as when they are in a backlog behind the stream's own caller.
func (s *stream[T, R]) endTurn() {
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
		// The pool lets nobody wait. The stream has had one turn all the same, because a
		// worker of the last stream frees its slot a moment after that stream has ended.
		err := s.job.GiveUp()
		if err != nil {
			s.failNext(err)
		} else {
			s.admitted = true
		}
	}
	s.review()
}

// arrive is what the job's workers do. One may come after the stream's end.
func (s *stream[T, R]) arrive() {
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

// leave takes a worker of the pool out of the stream, and requeues it if an item needs
// it. A strict stream leaves that to review, whose request is in line before the slot is
// free. Otherwise a later caller could take the slot, and have the stream refused. The
// caller holds mu.
func (s *stream[T, R]) leave() {
	s.workers--
	if s.mayGoOn() && !s.strict && s.wanted() > 0 && s.waiting(s.cut.Load()) > s.requested {
		s.requested++
		s.job.Requeue()
	}
}

// mayGoOn reports whether another worker may follow one that is leaving. If the pool
// is closed it fails the next item. The caller holds mu.
func (s *stream[T, R]) mayGoOn() bool {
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
func (s *stream[T, R]) startFallback() {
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

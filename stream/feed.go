package stream

import (
	"iter"
	"time"
)

// feed is the feeder. It fills seg, the first segment, and those after it.
func (s *stream[T, R]) feed(in iter.Seq[T], seg *segment[T, R]) {
	var n int64 // items published
	rate := rateMeter{since: time.Now()}
	returned := false
	defer func() {
		value := recover()
		s.mu.Lock()
		defer s.mu.Unlock()
		close(s.fed)
		switch {
		case s.abandoned && value != nil:
			panic(value) // There is no caller left to tell.
		case !returned:
			s.crash(seg, n-seg.base, value)
		case n < s.cut.Load():
			s.cut.Store(n)
			if s.ordered {
				s.ready.send()
			}
		}
		s.review()
	}()
	limit := s.awaitRoom(0, &rate)
	if limit > 0 {
		for v := range in {
			seg = s.publish(seg, n-seg.base, v)
			n++
			if n == limit {
				limit = s.awaitRoom(n, &rate)
			}
			if n >= s.cut.Load() || s.ctx.Err() != nil {
				break
			}
		}
	}
	returned = true
}

// publish makes v item i of seg, and returns the segment that takes the next item.
func (s *stream[T, R]) publish(seg *segment[T, R], i int64, v T) *segment[T, R] {
	seg.items[i].in = v
	if i < segmentLen-1 {
		seg.filled.Add(1)
		if s.needsReview.Load() {
			s.mu.Lock()
			s.review()
			s.mu.Unlock()
		}
		return seg
	}
	next := &segment[T, R]{base: seg.base + segmentLen}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ordered {
		seg.next = next
	}
	s.open = append(s.open, next)
	seg.filled.Add(1)
	s.review()
	return next
}

// awaitRoom waits until n items leave a quarter of the window free, and returns the
// number that will fill it. It returns 0 if the stream is cancelled.
func (s *stream[T, R]) awaitRoom(n int64, rate *rateMeter) (limit int64) {
	for s.ctx.Err() == nil {
		s.mu.Lock()
		window := windowPerCall*widthOf(s.pool) + min(rate.recent(s.passed()), windowBonus)
		enough := n - window + window/4
		s.resumeAt.Swap(enough)
		passed := s.passed()
		s.mu.Unlock()
		if passed >= enough {
			s.resumeAt.Store(never)
			return passed + window
		}
		select {
		case <-s.room:
		case <-s.ctx.Done():
		}
	}
	return 0
}

// A rateMeter tells the feeder how fast items pass. It reads the clock itself, because
// turns do not end while a stream waits for its consumer.
type rateMeter struct {
	since   time.Time // when the present period began
	passed  int64     // items that had passed by then
	perTurn int64     // items that passed in each turnLength of the period before
}

// recent returns about how many items have passed in the last two turns, given how
// many have in all.
func (m *rateMeter) recent(passed int64) int64 {
	if elapsed := time.Since(m.since); elapsed >= turnLength {
		m.perTurn = (passed - m.passed) * int64(turnLength) / int64(elapsed)
		m.since, m.passed = m.since.Add(elapsed), passed
	}
	return m.perTurn + passed - m.passed
}

// passed returns the number of items that have left the window: by being yielded
// or, if there is no order to keep, by starting. The caller holds mu.
func (s *stream[T, R]) passed() int64 {
	if s.ordered {
		return s.yielded.Load()
	}
	return s.frontier()
}

// release wakes the feeder if it was waiting for so many items to pass.
func (s *stream[T, R]) release(passed int64) {
	if passed >= s.resumeAt.Load() {
		s.resumeAt.Store(never)
		s.room.send()
	}
}

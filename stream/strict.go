package stream

import "github.com/forage/forage"

// block makes a strict stream that has items and no worker wait as a Submit does. It does
// nothing if the stream waits so already or a worker is on its way. Nor does it while the
// last worker still holds its slot, since noteIdle follows. The caller holds mu.
func (s *stream[T, R]) block() {
	wait, err := s.job.Block(s.ctx)
	if err != nil {
		s.refuse(err)
	}
	if wait == nil {
		return
	}
	s.helpers.Go(func() {
		if err := wait(); err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.refuse(err)
			s.review()
		}
	})
}

// noteIdle is called when the last worker of a strict stream has freed its slot.
func (s *stream[T, R]) noteIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.review()
}

// refuse handles an error that has ended all of a strict stream's requests. The caller
// holds mu.
func (s *stream[T, R]) refuse(err error) {
	s.requested = 0
	if !s.admitted && err == forage.ErrPoolOverload {
		// A worker of the last stream frees its slot a moment after that stream has ended, so
		// this one tries again. It spends the turn out of line, where it cannot take the
		// slot of one that is under way.
		s.admitted, s.retrying = true, true
		s.setTimer()
		return
	}
	err = s.job.Refuse(err)
	if s.ctx.Err() == nil {
		s.failNext(err)
	}
}

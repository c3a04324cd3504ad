package stream

import "github.com/forage/forage"

// block makes a strict flow that has items and no worker wait as a Submit does. It does
// nothing if the flow waits so already or a worker is on its way. Nor does it while the
// last worker still holds its slot, since noteIdle follows. The caller holds mu.
func (s *flow[T, R]) block() {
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

// noteIdle is called when the last worker of a strict flow has freed its slot.
func (s *flow[T, R]) noteIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.review()
}

// refuse handles an error that has ended all of a strict flow's requests. The caller
// holds mu.
func (s *flow[T, R]) refuse(err error) {
	s.requested = 0
	if !s.admitted && err == forage.ErrPoolOverload {
		// A worker of the last flow frees its slot a moment after that flow has ended, so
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

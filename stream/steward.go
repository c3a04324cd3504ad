package stream

import (
	"context"
	"errors"
	"time"

	"github.com/forage/forage"
)

// A pool that lets nobody wait is asked again after pauses that grow from
// firstPause to lastPause. Even the first refusal stands only after refusalPause,
// for a worker frees its slot a moment after its flow has seen it leave.
const (
	firstPause   = time.Microsecond
	refusalPause = time.Millisecond
	lastPause    = 100 * time.Millisecond
	pauseGrowth  = 8
)

// submit is the only place where the package gives the pool a task.
func (s *flow[T, R]) submit(ctx context.Context, task func()) error {
	return s.pool.SubmitContext(ctx, task)
}

// widthOf returns the most calls that a flow may make at once on p.
func widthOf(p *forage.Pool) int64 {
	if size := p.Cap(); size > 0 {
		return int64(min(size, maxWidth))
	}
	return unlimitedWidth
}

// steward submits a worker each time that it is asked to.
func (s *flow[T, R]) steward() {
	task := s.arrive
	for first := true; ; first = false {
		select {
		case <-s.ask:
		case <-s.ctx.Done():
			return
		}
		err := s.invite(task, first)
		if s.ctx.Err() != nil || s.parent.Err() != nil {
			return
		}
		s.mu.Lock()
		s.asking = false
		if err == nil {
			s.admitted = true
		} else {
			s.invited--
			if r, i := s.pick(s.cut.Load(), false); r != nil {
				s.fail(r, i, err)
			}
		}
		s.review()
		s.mu.Unlock()
	}
}

// invite submits task. Only a flow that is not under way can be refused for lack of room.
func (s *flow[T, R]) invite(task func(), first bool) error {
	ctx := s.ctx
	if first {
		ctx = waitContext{ctx, s.linedUp}
	}
	for pause := firstPause; ; {
		err := s.submit(ctx, task)
		if !errors.Is(err, forage.ErrPoolOverload) || pause > refusalPause && !s.underWay() {
			return err
		}
		select {
		case <-time.After(pause):
			pause = min(pause*pauseGrowth, lastPause)
		case <-s.left:
			pause = firstPause
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
}

// underWay reports whether the pool has admitted the flow. It may have shed the
// first worker since.
func (s *flow[T, R]) underWay() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.admitted
}

// linedUp notes that the first worker has to wait for room. The flow may well have
// been called from a task, so the stand-in starts without delay.
func (s *flow[T, R]) linedUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.admitted {
		s.admitted, s.starved = true, true
		s.review()
	}
}

// A waitContext reports that somebody is about to wait on it. That tells a full
// pool that makes its callers wait from one that refuses them.
type waitContext struct {
	context.Context
	waiting func()
}

func (c waitContext) Done() <-chan struct{} {
	c.waiting()
	return c.Context.Done()
}

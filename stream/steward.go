package stream

import (
	"context"
	"errors"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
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

// widthOf returns the most calls that a flow may make at once on p.
func widthOf(p *forage.Pool) int64 {
	if size := p.Cap(); size > 0 {
		return int64(min(size, maxWidth))
	}
	return unlimitedWidth
}

// steward submits a worker each time that it is asked to. In the end it takes back
// those that are still in a backlog, where they would keep others out.
func (s *flow[T, R]) steward() {
	var withdrawals []func()
	defer func() {
		for _, withdraw := range withdrawals {
			withdraw()
		}
	}()
	task := s.arrive
	for first := true; ; first = false {
		select {
		case <-s.ask:
		case <-s.ctx.Done():
			return
		}
		withdraw, err := s.invite(task, first)
		if withdraw != nil {
			withdrawals = append(withdrawals, withdraw)
		}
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
		withdrawals = withdrawals[max(len(withdrawals)-int(s.invited), 0):] // The rest have arrived.
		s.review()
		s.mu.Unlock()
	}
}

// invite is the only place where the package gives the pool a task. Only a flow that
// is not under way can be refused for lack of room.
func (s *flow[T, R]) invite(task func(), first bool) (withdraw func(), err error) {
	ctx := s.ctx
	if first {
		ctx = waitContext{ctx, s.linedUp}
	}
	for pause := firstPause; ; {
		withdraw, err = hook.SlotsOf(s.pool).Invite(ctx, task)
		if !errors.Is(err, forage.ErrPoolOverload) || pause > refusalPause && !s.underWay() {
			return withdraw, err
		}
		select {
		case <-time.After(pause):
			pause = min(pause*pauseGrowth, lastPause)
		case <-s.left:
			pause = firstPause
		case <-s.ctx.Done():
			return nil, s.ctx.Err()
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

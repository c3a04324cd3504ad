package compat

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/forage/forage"
)

// A group is the errgroup of either library.
type group interface {
	SetLimit(int)
	Go(func() error)
	TryGo(func() error) bool
}

// A spawner starts each task by a go statement or through an errgroup.
// Neither can be closed, so it counts its tasks, as a WaitGroup would.
type spawner struct {
	group       group // nil for plain goroutines
	nonblocking bool
	onPanic     func(any)

	// holds counts tasks and submitters, and one more while the pool is open.
	// Whoever brings it to zero closes drained, and it never rises from there.
	holds   atomic.Int64
	closed  atomic.Bool
	drained chan struct{}
}

func newGoroutines(c Config) *spawner {
	s := &spawner{onPanic: c.PanicHandler, drained: make(chan struct{})}
	s.holds.Store(1)
	return s
}

func newErrgroup(g group, c Config) (Pool, error) {
	if c.MaxBlockingTasks != 0 {
		return nil, errors.New("compat: errgroup cannot bound its waiting submitters: leave MaxBlockingTasks zero")
	}
	s := newGoroutines(c)
	s.group, s.nonblocking = g, c.Nonblocking
	if c.Size > 0 {
		s.group.SetLimit(c.Size)
	}
	return s, nil
}

func (s *spawner) Submit(task func()) error {
	if !s.hold() {
		return forage.ErrPoolClosed
	}
	if s.group == nil {
		go s.run(task)
		return nil
	}
	run := func() error { s.run(task); return nil }
	if !s.nonblocking {
		s.group.Go(run)
	} else if !s.group.TryGo(run) {
		s.drop()
		return forage.ErrPoolOverload
	}
	return nil
}

func (s *spawner) SubmitContext(ctx context.Context, task func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.Submit(task)
}

func (s *spawner) ReleaseContext(ctx context.Context) error {
	if s.closed.Swap(true) {
		return forage.ErrPoolClosed
	}
	s.drop()
	select {
	case <-s.drained:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *spawner) run(task func()) {
	defer s.drop()
	if s.onPanic != nil {
		defer func() {
			if v := recover(); v != nil {
				s.onPanic(v)
			}
		}()
	}
	if task != nil {
		task()
	}
}

// hold keeps ReleaseContext waiting until drop. It fails on a closed pool.
func (s *spawner) hold() bool {
	for !s.closed.Load() {
		if n := s.holds.Load(); n > 0 && s.holds.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (s *spawner) drop() {
	if s.holds.Add(-1) == 0 {
		close(s.drained)
	}
}

package main

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/forage/forage"
	"github.com/forage/forage/compat"
)

// A service is the state that all requests share.
type service struct {
	config

	// A program that does not compare pools would hold a *forage.Pool.
	pool compat.Tunable

	// hash is the work of one task.
	hash func(line []byte, rounds int) digest

	accepted, finished, panicked atomic.Uint64 // tasks
	refused                      atomic.Uint64 // requests
}

func newService(c config, log *slog.Logger) (*service, error) {
	s := &service{config: c, hash: hashRounds}
	pool, err := compat.New(compat.Kind(c.kind), compat.Config{
		Size: c.size,
		PanicHandler: func(value any) {
			s.panicked.Add(1)
			log.Error("task panicked", "value", value, "stack", string(debug.Stack()))
		},
	})
	if err != nil {
		return nil, err
	}
	s.pool = pool.(compat.Tunable)
	return s, nil
}

var errPanicked = errors.New("a task panicked; see the server's log")

// fanOut runs task(0) to task(n-1) on the pool. Whatever the result, it returns
// only when those it submitted have ended, so they may use the caller's memory.
func (s *service) fanOut(ctx context.Context, n int, task func(i int)) error {
	var pending sync.WaitGroup
	var returned atomic.Int64
	var err error
	for i := 0; i < n && err == nil; i++ {
		submit := s.pool.SubmitContext
		if i == 0 {
			submit = s.admit
		}
		pending.Add(1)
		err = submit(ctx, func() {
			defer pending.Done()
			defer s.finished.Add(1)
			task(i)
			returned.Add(1)
		})
		if err != nil {
			pending.Done() // an error means that the task never runs
		} else {
			s.accepted.Add(1)
		}
	}
	pending.Wait()
	if err == nil && returned.Load() < int64(n) {
		return errPanicked
	}
	return err
}

// admit submits the first task of a request, and is the only place that refuses
// one for want of room. The other tasks wait as long as the client does.
//
// WithMaxBlockingTasks would judge each task alone: under overload it would cut
// off most requests half way, and the pool would be busy with answers that
// nobody gets. The price is that requests which arrive together may all pass
// the test, so the bound on waiters is not exact.
func (s *service) admit(ctx context.Context, task func()) error {
	if s.pool.Waiting() >= s.queue {
		return forage.ErrPoolOverload
	}
	ctx, cancel := context.WithTimeout(ctx, s.wait)
	defer cancel()
	err := s.pool.SubmitContext(ctx, task)
	if errors.Is(err, context.DeadlineExceeded) {
		return forage.ErrPoolOverload
	}
	return err
}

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

// maxTransfers is how many requests may be open beyond those that work or wait to.
// It bounds the memory that slow clients' bodies take.
const maxTransfers = 4096

// A service is the state that all requests share. A request passes three limits.
// They are separate pools, because one that waited for a second slot of the same
// pool could deadlock.
type service struct {
	config

	// open is held, through foragehttp, from a request's first byte of body to its
	// last byte of answer. It is wide, since the client sets the pace.
	open *forage.Pool

	// turns is held, through Acquire, while a request has tasks. It lets in enough
	// requests to keep the pool busy, and sheds whole requests.
	// It is nil with ants, which has nothing like it.
	turns *forage.Pool

	// pool runs the tasks. A program that does not compare pools would hold a
	// *forage.Pool.
	pool compat.Tunable

	// hash is the work of one task.
	hash func(line []byte, rounds int) digest

	accepted, finished, panicked atomic.Uint64 // tasks
	refused                      atomic.Uint64 // requests, other than by open
}

func newService(c config, log *slog.Logger) (*service, error) {
	s := &service{config: c, hash: hashRounds}
	onPanic := func(value any) {
		s.panicked.Add(1)
		log.Error("task panicked", "value", value, "stack", string(debug.Stack()))
	}
	// At most two requests a worker: one can take over while the other collects its results.
	working := 2 * c.size

	var err error
	s.open, err = forage.NewPool(working+c.queue+maxTransfers, forage.WithNonblocking(true), forage.WithTimings(true))
	if err != nil {
		return nil, err
	}
	if compat.Kind(c.kind) == compat.Ants {
		pool, err := compat.New(compat.Ants, compat.Config{Size: c.size, PanicHandler: onPanic})
		if err != nil {
			return nil, err
		}
		s.pool = pool.(compat.Tunable)
		return s, nil
	}
	s.turns, err = forage.NewPool(working, forage.WithShedding(c.wait/10, c.wait))
	if err != nil {
		return nil, err
	}
	s.pool, err = forage.NewPool(c.size, forage.WithPanicHandler(onPanic), forage.WithTimings(true))
	if err != nil {
		return nil, err
	}
	return s, nil
}

// waiting returns how many requests are waiting for a turn or for room for a task.
func (s *service) waiting() int {
	if s.turns == nil {
		return s.pool.Waiting()
	}
	return s.pool.Waiting() + s.turns.Waiting()
}

// run runs the n tasks of a request, or returns ErrPoolOverload and runs none.
//
// Shedding on s.pool would judge each task alone: under overload it would cut off
// most requests half way, and the pool would be busy with answers that nobody gets.
// Requests that arrive together may all pass the test of -queue, so it is not exact.
func (s *service) run(ctx context.Context, n int, task func(i int)) error {
	if s.waiting() >= s.queue {
		return forage.ErrPoolOverload
	}
	waitCtx, cancel := context.WithTimeout(ctx, s.wait)
	defer cancel()
	release, err := s.takeTurn(waitCtx)
	if err == nil {
		defer release()
		err = s.fanOut(ctx, waitCtx, n, task)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return forage.ErrPoolOverload
	}
	return err
}

// takeTurn waits for a slot of s.turns, if there is such a pool.
func (s *service) takeTurn(ctx context.Context) (release func(), err error) {
	if s.turns == nil {
		return func() {}, nil
	}
	return s.turns.Acquire(ctx, 1)
}

var errPanicked = errors.New("a task panicked; see the server's log")

// fanOut runs task(0) to task(n-1) on the pool. Whatever the result, it returns
// only when those it submitted have ended, so they may use the caller's memory.
// The first waits for room until waitCtx is done, and the others until ctx is.
func (s *service) fanOut(ctx, waitCtx context.Context, n int, task func(i int)) error {
	var pending sync.WaitGroup
	var returned atomic.Int64
	var err error
	for i := 0; i < n && err == nil; i++ {
		pending.Add(1)
		err = s.pool.SubmitContext(waitCtx, func() {
			defer pending.Done()
			defer s.finished.Add(1)
			task(i)
			returned.Add(1)
		})
		if err != nil {
			pending.Done() // an error means that the task never runs
		} else {
			s.accepted.Add(1)
			waitCtx = ctx
		}
	}
	pending.Wait()
	if err == nil && returned.Load() < int64(n) {
		return errPanicked
	}
	return err
}

//go:build explore

package scenes

import (
	"context"
	"testing"
	"time"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

func TestExploreShedding(t *testing.T) {
	const target, interval = time.Millisecond, 10 * time.Millisecond
	with := func(name string, play func(*scene, *explore.Latch)) {
		t.Run(name, func(t *testing.T) {
			checkBoth(t, 1, func(s *scene) { play(s, s.hold(1)) }, WithShedding(target, interval), WithDisablePurge(true))
		})
	}
	with("timer against a completion", func(s *scene, held *explore.Latch) {
		s.block(func() { s.offer(s.Submit, nil).want(nil, ErrPoolOverload) })
		s.block(func() { s.do(context.Background(), nil).want(nil, ErrPoolOverload) })
		explore.Fire()
		held.Arrive()
		s.wait(s.jobs[0])
		s.assertRoom(1)
		explore.Assert(!explore.Fire(), "an empty line keeps a timer")
	})
	with("timer against a cancellation", func(s *scene, held *explore.Latch) {
		ctx, cancel := explore.WithCancel()
		s.block(func() { s.offer(s.under(ctx), nil).want(context.Canceled, ErrPoolOverload) })
		explore.Fire()
		cancel()
		letGo(held)
		s.assertRoom(1)
	})
	with("timer against Release", func(s *scene, held *explore.Latch) {
		s.block(func() { s.offer(s.Submit, nil).want(ErrPoolClosed, ErrPoolOverload) })
		explore.Fire()
		s.Release()
		letGo(held)
	})
	// The line empties, so a timer that was too late to stop must spare the next.
	with("a late timer", func(s *scene, held *explore.Latch) {
		ctx, cancel := explore.WithCancel()
		left := explore.NewLatch(1)
		s.block(func() { s.offer(s.under(ctx), nil); left.Arrive() })
		explore.Fire()
		cancel()
		left.Wait()
		explore.Advance(interval / 2)
		explore.Go(func() { s.submit(nil) })
		letGo(held)
	})
	with("each in its time", func(s *scene, held *explore.Latch) {
		refused := func() { s.offer(s.Submit, nil).want(ErrPoolOverload) }
		s.block(refused)
		explore.Advance(interval)
		s.block(refused)
		for waiting := 1; waiting >= 0; waiting-- {
			explore.Fire()
			explore.Settle()
			explore.Assert(s.Waiting() == waiting, "%d wait, want %d", s.Waiting(), waiting)
		}
		letGo(held)
	})
	with("newest first", func(s *scene, held *explore.Latch) {
		var newest explore.Bool
		s.block(func() { s.submit(func() { explore.Assert(newest.Load(), "a standing line was served in order") }) })
		explore.Advance(interval)
		s.block(func() { s.submit(func() { newest.Store(true) }) })
		held.Arrive()
		explore.Settle()
		explore.Assert(!explore.Fire(), "an empty line keeps a timer")
	})
	with("in a sub", func(s *scene, held *explore.Latch) {
		a := s.sub(nil, 1)
		s.block(func() { a.offer(a.Submit, nil).want(nil, ErrPoolOverload) })
		explore.Fire()
		held.Arrive()
		a.wait()
	})
}

//go:build explore

package scenes

import (
	"testing"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

// approachStandby leaves a worker in a task, after which it will park as the standby.
func (s *scene) approachStandby() *explore.Latch {
	for range 2 { // The worker is started and then woken, both times on the submitter's P.
		explore.Calmly(func() { s.submit(func() { explore.MoveTo(0) }); explore.Settle() })
	}
	return s.hold(1)
}

func TestExploreStandby(t *testing.T) {
	with := func(name string, size int, play func(*scene), options ...Option) {
		t.Run(name, func(t *testing.T) { check(t, size, play, options...) })
	}
	parked := func(s *scene) {
		letGo(s.approachStandby())
		explore.Calmly(func() { explore.Assert(s.in.Here().Standby() != nil, "the worker is not on standby") })
	}
	with("parking against Submit", 2, func(s *scene) {
		s.approachStandby().Arrive()
		s.submit(nil)
	})
	with("parking against a blocked submitter", 1, func(s *scene) {
		s.approachStandby().Arrive()
		s.submit(nil)
	})
	with("parking against Release", 1, func(s *scene) {
		s.approachStandby().Arrive()
		s.drain()
	})
	with("parking against a late expiry", 1, func(s *scene) {
		held := s.approachStandby()
		explore.Fire()
		s.Release()
		held.Arrive()
	})
	with("parking against Wait", 1, func(s *scene) {
		s.approachStandby().Arrive()
		s.wait()
	})
	with("two submitters", 2, func(s *scene) {
		parked(s)
		meet := barrier(2)
		explore.Go(func() { s.submit(meet) })
		s.submit(meet)
	})
	with("against expiry", 1, func(s *scene) {
		parked(s)
		explore.Fire()
		explore.Assert(s.batch(t.Context(), nil) == nil, "SubmitBatch failed")
		s.assertAllExpire()
	})
	with("against a pause", 1, func(s *scene) {
		parked(s)
		held := explore.NewLatch(1)
		s.submit(held.Wait)
		s.offer(s.Submit, nil).want(ErrPoolOverload)
		letGo(held)
	}, WithNonblocking(true))
}

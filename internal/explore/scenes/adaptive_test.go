//go:build explore

package scenes

import (
	"context"
	"testing"
	"time"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
)

// expireCall makes a call of Do that times out. After an answer, the sixth in a row takes
// an adaptive limit to its floor.
func expireCall(p *Pool) {
	ctx, cancel := explore.WithCancel()
	explore.Assert(p.Do(ctx, func() { explore.Advance(20 * time.Millisecond); cancel() }) == nil, "Do failed")
}

// expireCalls has one call answered, and then makes n that time out.
func expireCalls(p *Pool, n int) {
	explore.Calmly(func() {
		explore.Assert(p.Do(context.Background(), func() {}) == nil, "Do failed")
		for range n {
			expireCall(p)
		}
	})
}

func TestExploreAdaptive(t *testing.T) {
	// with plays on a pool, and on a sub, whose limit moves between 1 and 2.
	with := func(name string, play func(*scene, *Pool)) {
		t.Run(name+" on a root", func(t *testing.T) {
			check(t, 2, func(s *scene) { play(s, s.Pool) }, WithAdaptiveLimit(1))
		})
		t.Run(name+" on a sub", func(t *testing.T) {
			check(t, 3, func(s *scene) { play(s, s.sub(nil, 2, WithAdaptiveLimit(1)).Pool) })
		})
	}
	assertRoom := func(s *scene, p *Pool, n int) {
		s.assertTakes(n, func(body func()) *job { return s.offer(p.TrySubmit, body) })
	}
	with("a fall against a caller", func(s *scene, p *Pool) {
		expireCalls(p, 5)
		explore.Go(func() { s.offer(p.Submit, nil).want(nil) })
		expireCall(p)
		explore.Settle()
		assertRoom(s, p, p.Stats().Limit)
	})
	with("a fall against Tune", func(s *scene, p *Pool) {
		expireCalls(p, 5)
		explore.Go(func() { p.Tune(2) })
		expireCall(p)
		assertRoom(s, p, 1)
	})
	// The only slot is held for good, so the caller runs only if the limit rises.
	stall := func(s *scene, p *Pool) *explore.Latch {
		expireCalls(p, 6)
		held := explore.NewLatch(1)
		aside(func() { s.offer(p.Submit, held.Wait).want(nil) })
		explore.Advance(time.Minute)
		return held
	}
	with("a rise serves its caller", func(s *scene, p *Pool) {
		held := stall(s, p)
		s.offer(p.Submit, held.Arrive).want(nil)
		assertRoom(s, p, 2)
	})
	with("a rise against Tune", func(s *scene, p *Pool) {
		held := stall(s, p)
		explore.Go(func() { p.Tune(1) })
		s.offer(p.TrySubmit, nil)
		letGo(held)
		assertRoom(s, p, 1)
	})
}

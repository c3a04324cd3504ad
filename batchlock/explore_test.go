//go:build explore

package batchlock

import (
	"runtime"
	"testing"

	"github.com/forage/forage/internal/explore"
	"github.com/forage/forage/internal/explore/exploretest"
	"github.com/forage/forage/internal/prim"
)

// A scene is a lock and what its sections have done. Sections are numbered from
// 0, and each has a bit in the sets.
type scene struct {
	lock    Lock
	inside  prim.Bool
	ran     prim.Int64 // sections that have run
	arrived prim.Int64 // sections whose Do or Go has returned
}

// check runs the callers together under every schedule. In the end, the sections
// below n have run, the callers have ended, and the lock is free.
func check(t *testing.T, n int, callers ...func(*scene)) {
	exploretest.Check(t, explore.Config{}, func() {
		s := new(scene)
		ended := make([]prim.Bool, len(callers))
		for i, caller := range callers {
			prim.Go(func() {
				defer ended[i].Store(true)
				caller(s)
			})
		}
		explore.Settle()
		for i := range ended {
			explore.Assert(ended[i].Load(), "caller %d lost its wake-up", i)
		}
		ran := s.ran.Load()
		explore.Assert(ran == 1<<n-1, "only sections %b ran", ran)
		explore.Assert(s.lock.top.Load() == nil && s.lock.line == nil, "the lock is still held")
	})
}

// section returns a section that checks exclusion and order, and then calls last.
func (s *scene) section(id int, last func()) func() {
	earlier := s.arrived.Load()
	return func() {
		explore.Assert(!s.inside.Swap(true), "section %d ran beside another", id)
		defer s.inside.Store(false)
		before := s.ran.Add(1<<id) - 1<<id
		explore.Assert(before&(1<<id) == 0, "section %d ran twice", id)
		explore.Assert(earlier&^before == 0, "section %d overtook %b", id, earlier&^before)
		last()
	}
}

func (s *scene) wait(id int, last func()) {
	s.lock.Do(s.section(id, last))
	explore.Assert(s.ran.Load()&(1<<id) != 0, "Do returned before section %d ran", id)
	s.arrived.Add(1 << id)
}

func (s *scene) detach(id int, last func()) {
	s.lock.Go(s.section(id, last))
	s.arrived.Add(1 << id)
}

func nothing() {}

func TestExploreThreeCallers(t *testing.T) {
	check(t, 3,
		func(s *scene) { s.wait(0, nothing) },
		func(s *scene) { s.wait(1, nothing) },
		func(s *scene) { s.wait(2, nothing) },
	)
}

// Nodes come back to the stack while others hold stale pointers to them.
func TestExploreReusedNodes(t *testing.T) {
	check(t, 5,
		func(s *scene) { s.wait(0, nothing); s.wait(1, nothing); s.wait(2, nothing) },
		func(s *scene) { s.wait(3, nothing); s.wait(4, nothing) },
	)
}

// There are enough sections for a turn to end in mid-queue.
func TestExploreGoKeepsOrder(t *testing.T) {
	check(t, 5,
		func(s *scene) { s.detach(0, nothing); s.detach(1, nothing); s.wait(2, nothing) },
		func(s *scene) { s.wait(3, func() { s.detach(4, nothing) }) },
	)
}

func TestExplorePanic(t *testing.T) {
	check(t, 3,
		func(s *scene) {
			defer func() { explore.Assert(recover() == "mine", "the panic missed its caller") }()
			s.wait(0, func() { panic("mine") })
		},
		func(s *scene) { s.wait(1, nothing); s.wait(2, nothing) },
	)
}

func TestExploreGoexit(t *testing.T) {
	check(t, 4,
		func(s *scene) {
			s.wait(0, runtime.Goexit)
			explore.Assert(false, "Do returned after Goexit")
		},
		// Section 3 runs only if this caller outlives the others' Goexits.
		func(s *scene) { s.detach(1, runtime.Goexit); s.wait(2, nothing); s.wait(3, nothing) },
	)
}

//go:build !explore

package waitq

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// about returns lengths that are uniform within half of mean.
func about(mean time.Duration) func() time.Duration {
	rnd := rand.New(rand.NewPCG(1, uint64(mean)))
	return func() time.Duration { return mean/2 + time.Duration(rnd.Int64N(int64(mean))) }
}

func TestOrderByPriorityShareLimitAndArrival(t *testing.T) {
	s := newSim(0, false)
	var order []string
	ask := func(q *Queue[*call], names ...string) {
		for i, name := range names {
			s.ask(q, time.Second, i == 1, func(bool) { order = append(order, name) })
		}
	}
	ask(s.child(s.root, 0, 0, 1), "a1", "a2", "a3")
	ask(s.child(s.root, 1, 0, 1), "b1", "b2")
	ask(s.root, "own1", "own2")
	ask(s.child(s.root, 0, -1, 1), "low")
	ask(s.child(s.child(s.root, 0, 1, 1), 0, -5, 1), "high")
	assert.Len(t, s.root.All(nil), 9)
	assert.EqualValues(t, 6, s.root.Waiting(), "three are detached")
	s.size = 99
	s.serve()
	s.run(time.Minute)
	assert.Equal(t, []string{"high", "a1", "b1", "own1", "a2", "own2", "a3", "low", "b2"}, order)
	assert.True(t, s.root.Empty())
	assert.Zero(t, s.root.fair.children, "idle children are forgotten")
	assert.Len(t, s.root.fair.classes, 1, "and so are their priorities")
}

func TestARootAloneReadsNoClock(t *testing.T) {
	s := newSim(1, false)
	s.ask(s.child(s.root, 0, 0, 1), ms, false, func(bool) {})
	own := s.loop(2, always(s.root), false, always(ms))
	s.run(10 * ms)
	s.reads = 0
	s.run(time.Second)
	assert.Greater(t, own.served, 1000)
	assert.Zero(t, s.reads)
}

// A child that can hold only one slot cannot catch up in a rush, so it must keep what it
// is owed for the time that others' long calls held them all.
func TestAChildOfOneSlotGetsItsShareBesideLongCalls(t *testing.T) {
	for _, c := range []struct {
		clients int
		limit   int64
	}{{9, 1}, {2, 0}} {
		s := newSim(2, false)
		for range 2 {
			s.loop(c.clients, always(s.child(s.root, 0, 0, 1)), false, about(time.Second))
		}
		short := s.loop(c.clients, always(s.child(s.root, c.limit, 0, 1)), false, about(10*ms))
		s.run(100 * time.Second)
		assert.InEpsilon(t, 2./3, short.busy.Seconds()/100, 0.15, "%+v", c)
	}
}

func TestNoCreditIsSavedUp(t *testing.T) {
	for _, idle := range []bool{true, false} { // or else at its limit
		s := newSim(8, false)
		steady := s.loop(20, always(s.child(s.root, 0, 0, 1)), false, about(50*ms))
		q := s.child(s.root, 1, 0, 1)
		if idle {
			s.ask(q, ms, false, func(bool) {})
		} else {
			s.loop(2, always(q), false, about(50*ms))
		}
		s.run(time.Minute)
		q.SetLimit(8)
		s.loop(20, always(q), false, about(50*ms))
		*steady = tally{}
		s.run(2 * time.Second)
		assert.InEpsilon(t, 4, steady.busy.Seconds()/2, 0.15, "idle: %v", idle)
	}
}

func TestAQueueThatMovesRefusesNobody(t *testing.T) {
	for _, c := range []struct {
		clients int
		size    int64
		length  time.Duration
	}{{10, 8, ms}, {80, 64, 10 * ms}} {
		for _, childEach := range []bool{false, true} {
			t.Run(fmt.Sprint(c, childEach), func(t *testing.T) {
				s := newSim(c.size, true)
				queue := always(s.root)
				if childEach {
					queue = func() *Queue[*call] { return s.child(s.root, 1, 0, 1) }
				}
				got := s.loop(c.clients, queue, false, about(c.length))
				s.run(time.Second)
				assert.Zero(t, got.refused)

				s.size = 1
				s.run(300 * ms)
				assert.Positive(t, got.refused, "while it is overloaded")

				s.size = c.size
				s.run(500 * ms)
				got.refused = 0
				s.run(time.Second)
				assert.Zero(t, got.refused, "once the overload is over")
			})
		}
	}
}

func TestOldFlowsProgressAmongNewOnes(t *testing.T) {
	for depth := range 4 {
		for _, floodBeside := range []bool{false, true} {
			for _, detached := range []bool{false, true} {
				t.Run(fmt.Sprint(depth, floodBeside, detached), func(t *testing.T) {
					s := newSim(8, true)
					parent, q := s.root, s.root
					for range depth {
						q = s.child(q, 0, 0, 1)
					}
					if floodBeside {
						parent = q
					}
					var prompt int
					var flood func()
					flood = func() {
						asked := s.now
						s.ask(s.child(parent, 1, 0, 1), 5*ms, false, func(served bool) {
							if served && s.now-asked < 10*ms {
								prompt++
							}
						})
						s.after(300*time.Microsecond, flood)
					}
					flood()
					s.run(500 * ms)
					prompt = 0
					old := s.loop(1, always(q), detached, always(5*ms))
					s.run(time.Second)
					assert.Greater(t, old.served, 100, "of at most 200")
					assert.Greater(t, prompt, 1200, "of at most 1,600")
				})
			}
		}
	}
}

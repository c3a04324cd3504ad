//go:build explore

package faa

import (
	"slices"
	"testing"

	"github.com/forage/forage/internal/explore"
	"github.com/forage/forage/internal/explore/exploretest"
)

// A parcel is the seq-th item that its producer pushed.
type parcel struct{ producer, seq int }

// drain pops until q calls itself empty.
func drain(q *Queue[parcel]) (got []parcel) {
	for !q.Empty() {
		if p := q.Pop(); p != nil {
			got = append(got, *p)
		}
	}
	return got
}

// traffic lets producers push and consumers pop the given numbers of times, all
// at once. Segments have two cells in this build.
func traffic(pushes, pops []int) {
	var q Queue[parcel]
	pushed := 0
	for producer, n := range pushes {
		pushed += n
		explore.Go(func() {
			for seq := range n {
				q.Push(&parcel{producer, seq})
			}
		})
	}
	taken := make([][]parcel, len(pops))
	for consumer, n := range pops {
		explore.Go(func() {
			for range n {
				if p := q.Pop(); p != nil {
					taken[consumer] = append(taken[consumer], *p)
				}
			}
		})
	}
	explore.Settle()

	rest := drain(&q)
	for _, got := range taken {
		last := make([]int, len(pushes))
		for _, p := range slices.Concat(got, rest) {
			explore.Assert(p.seq >= last[p.producer], "%v came out after a later one", p)
			last[p.producer] = p.seq
		}
	}
	all := slices.Concat(slices.Concat(taken...), rest)
	for i, p := range all {
		explore.Assert(!slices.Contains(all[:i], p), "%v came out twice", p)
	}
	explore.Assert(len(all) == pushed, "%d of %d items came out", len(all), pushed)
}

func TestExploreTwoProducers(t *testing.T) {
	exploretest.Check(t, explore.Config{}, func() { traffic([]int{3, 2}, []int{4}) })
}

func TestExploreTwoConsumers(t *testing.T) {
	exploretest.Check(t, explore.Config{}, func() { traffic([]int{5}, []int{3, 2}) })
}

func TestExploreTwoOfEach(t *testing.T) {
	exploretest.Check(t, explore.Config{}, func() { traffic([]int{2, 2}, []int{2, 2}) })
}

// A worker parks on the word of Empty or Pop, so neither may miss an item whose
// Push has returned, however long another producer stalls in front of it.
func TestExploreNoItemIsHidden(t *testing.T) {
	exploretest.Check(t, explore.Config{}, func() {
		var q Queue[parcel]
		for producer := range 2 {
			explore.Go(func() {
				for seq := range 2 {
					q.Push(&parcel{producer, seq})
					explore.Assert(!q.Empty(), "Empty missed an item")
					explore.Assert(q.Pop() != nil, "Pop missed an item")
				}
			})
		}
		explore.Go(func() { q.Push(&parcel{2, 0}) })
		explore.Settle()
		explore.Assert(len(drain(&q)) == 1, "one item should be left")
	})
}

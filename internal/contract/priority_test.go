package contract

import (
	"math"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestPriorityServesTheHighestFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, 1)
		g := occupy(t, p.s, 1)
		var order journal[int]
		beginSubmit(p.s, func() { order.add(0) })
		for _, n := range []int{-1, math.MinInt, 1, math.MaxInt, 1} {
			beginSubmit(p.sub(t, 0, forage.WithPriority(n)).s, func() { order.add(n) })
		}
		g.let(1)
		require.Equal(t, []int{math.MaxInt, 1, 1, 0, -1, math.MinInt}, order.list())
	})
}

func TestPriorityIsStrictAndEqualsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, 8)
		low := clamour(t, p.sub(t, 0), 7*milli)
		a := clamour(t, p.sub(t, 5, forage.WithPriority(1)), 10*milli)
		requireShares(t, []float64{3, 5}, low, a)
		b := clamour(t, p.sub(t, 0, forage.WithPriority(1)), 13*milli)
		requireShares(t, []float64{0, 4, 4}, low, a, b)
	})
}

func TestPriorityCountsOnlyAmongSiblings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, 8)
		team := p.sub(t, 0, forage.WithPriority(1))
		requireShares(t, []float64{0, 4, 4}, clamour(t, p.sub(t, 0).sub(t, 0, forage.WithPriority(9)), 7*milli),
			clamour(t, team, 10*milli), clamour(t, team.sub(t, 0), 13*milli))
	})
}

func TestPriorityIsAnErrorOnAnyOtherPool(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		_, err := k.build(alone(1), forage.WithPriority(1))
		require.ErrorContains(t, err, "WithPriority")
	})
}

package ring

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestListAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var list List[int]
	var want []*Node[int]
	for i := range 1000 {
		switch op := random.IntN(4); {
		case op < 2 || len(want) == 0:
			n := &Node[int]{Value: i}
			list.Push(n)
			require.True(t, n.Listed())
			want = append(want, n)
		case op == 2:
			require.Same(t, want[0], list.Pop())
			want = want[1:]
		default:
			at := random.IntN(len(want))
			list.Remove(want[at])
			require.False(t, want[at].Listed())
			want = slices.Delete(want, at, at+1)
		}
		if require.Equal(t, len(want) == 0, list.Empty()); len(want) > 0 {
			require.Same(t, want[0], list.Front())
			require.Equal(t, want, slices.Collect(list.Nodes()))
			require.Same(t, want[len(want)-1], list.Back())
		}
	}
}

//go:build !explore && !race && !census

package errgroup_test

import (
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	xsync "golang.org/x/sync/errgroup"

	"github.com/forage/forage/errgroup"
)

// bytesPerGroup is the least of several tries: the runtime's own allocations,
// and refilling the spares after a collection, only ever add.
func bytesPerGroup(fresh func() group, limit, tasks int) uint64 {
	const groups = 100
	least := uint64(math.MaxUint64)
	for range 10 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range groups {
			g := fresh()
			g.SetLimit(limit)
			for range tasks {
				g.Go(succeed)
			}
			_ = g.Wait()
		}
		runtime.ReadMemStats(&after)
		least = min(least, (after.TotalAlloc-before.TotalAlloc)/groups)
	}
	return least
}

func TestSmallGroupsAllocateNoMoreThanUpstream(t *testing.T) {
	setProcs(t, 1)
	for _, limit := range []int{-1, 1, 4} {
		for _, tasks := range []int{0, 1, 2, 8} {
			ours := bytesPerGroup(func() group { return new(errgroup.Group) }, limit, tasks)
			theirs := bytesPerGroup(func() group { return new(xsync.Group) }, limit, tasks)
			assert.LessOrEqual(t, ours, theirs, "limit %d, %d tasks", limit, tasks)
		}
	}
}

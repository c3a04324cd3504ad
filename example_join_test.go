package forage_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/forage/forage"
)

// mergeSort sorts s, with scratch space of the same length.
func mergeSort(pool *forage.Pool, s, scratch []int) {
	if len(s) <= 1024 { // too little work to share
		slices.Sort(s)
		return
	}
	mid := len(s) / 2
	forage.Join(pool,
		func() { mergeSort(pool, s[:mid], scratch[:mid]) },
		func() { mergeSort(pool, s[mid:], scratch[mid:]) })

	copy(scratch, s)
	left, right := scratch[:mid], scratch[mid:]
	for i := range s {
		if len(right) == 0 || len(left) > 0 && left[0] <= right[0] {
			s[i], left = left[0], left[1:]
		} else {
			s[i], right = right[0], right[1:]
		}
	}
}

// A parallel merge sort. The recursion is deeper than the pool is wide, which
// would deadlock with Submit and a WaitGroup.
func ExampleJoin() {
	pool, _ := forage.NewPool(runtime.GOMAXPROCS(0))
	defer pool.Release()

	s := rand.Perm(100_000)
	mergeSort(pool, s, make([]int, len(s)))
	fmt.Println(slices.IsSorted(s), s[:3], s[len(s)-1])
	// Output: true [0 1 2] 99999
}

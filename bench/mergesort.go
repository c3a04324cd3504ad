package main

import (
	"math/rand/v2"
	"slices"

	"github.com/forage/forage"
)

// A joiner runs a and b and returns when both have ended.
type joiner func(p *forage.Pool, a, b func())

func serialJoin(_ *forage.Pool, a, b func()) { a(); b() }

// sorting is the trial of a merge sort of a million integers whose halves are
// sorted through join.
func sorting(name string, join joiner) trial {
	return trial{name: name, tasks: 1 << 20, fixed: true, setUp: func(n int) (func() int, func()) {
		p, release := newForage(wide)
		values := rand.New(rand.NewPCG(1, 2)).Perm(n)
		spare := slices.Clone(values)
		run := func() int {
			mergeSort(p, join, values, spare)
			return n
		}
		return run, func() {
			release()
			for i, v := range values {
				expect(v, i)
			}
		}
	}}
}

// mergeSort sorts dst. It needs a copy of dst in src, and scrambles that.
func mergeSort(p *forage.Pool, join joiner, dst, src []int) {
	const leaf = 2048
	if len(dst) <= leaf {
		slices.Sort(dst)
		return
	}
	half := len(dst) / 2
	join(p,
		func() { mergeSort(p, join, src[:half], dst[:half]) },
		func() { mergeSort(p, join, src[half:], dst[half:]) })
	merge(dst, src[:half], src[half:])
}

func merge(dst, a, b []int) {
	for len(a) > 0 && len(b) > 0 {
		if b[0] < a[0] {
			dst[0], b = b[0], b[1:]
		} else {
			dst[0], a = a[0], a[1:]
		}
		dst = dst[1:]
	}
	copy(dst[copy(dst, a):], b)
}

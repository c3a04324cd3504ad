package waitq

// The rate of the virtual time
//
// The virtual time must run as fast as the charge of a flow that always wants more. That
// is not the slots held over the sum of the weights: a flow with a great weight and a small
// limit would all but stop it, and each newcomer would then start ahead of the flows that
// have waited. So flows that want less than their share are left out, with their slots, as
// in the usual calculation of max-min fairness.
//
// That calculation takes flows in order of demand over weight. To keep it short for any
// number of flows, those for which that ratio has the same binary exponent count as one.

import (
	"cmp"
	"math"
	"slices"
)

// A usage is what one or more flows hold and want.
type usage struct {
	weight int64
	held   int64 // slots
	wanted int64 // further slots that waiters could use
}

func (u *usage) add(v usage, sign int64) {
	u.weight += sign * v.weight
	u.held += sign * v.held
	u.wanted += sign * v.wanted
}

// demand returns the slots that would satisfy u, for each unit of its weight.
func (u usage) demand() float64 { return float64(u.held+u.wanted) / float64(u.weight) }

// A bucket sums the flows whose demand has one binary exponent.
type bucket struct {
	exponent int
	usage
}

// A usageTable sums the flows of a class.
type usageTable struct {
	total   usage
	buckets []bucket // the least demand first; none is empty
}

// add counts a flow if sign is 1, and takes it out again if sign is -1.
func (t *usageTable) add(u usage, sign int64) {
	if u.held+u.wanted == 0 {
		return
	}
	t.total.add(u, sign)
	_, exponent := math.Frexp(u.demand())
	i, found := slices.BinarySearchFunc(t.buckets, exponent, func(b bucket, e int) int { return cmp.Compare(b.exponent, e) })
	if !found {
		t.buckets = slices.Insert(t.buckets, i, bucket{exponent: exponent})
	}
	if t.buckets[i].add(u, sign); t.buckets[i].weight == 0 {
		t.buckets = slices.Delete(t.buckets, i, i+1)
	}
}

// rate returns the slots, for each unit of weight, that are due to a flow that wants more.
func (t *usageTable) rate() (rate float64) {
	rest := t.total
	for _, b := range t.buckets {
		rate = float64(rest.held) / float64(rest.weight)
		if b.demand() > rate {
			break
		}
		rest.add(b.usage, -1)
	}
	return rate
}

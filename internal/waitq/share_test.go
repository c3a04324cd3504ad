//go:build !explore

package waitq

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var (
	shareSeeds = flag.Int("share.seeds", 8, "how many random trees TestSharesAreMaxMinFair tries of each kind")
	shareFrom  = flag.Int("share.from", 0, "the first of their seeds")
)

// A party is a child in a random tree, or a load on one.
type party struct {
	name     string
	weight   float64
	priority int
	demand   float64  // the slots that it would use if it were alone, or its limit
	parts    []*party // what a child's slots are divided between
	used     float64  // slots, on average
}

// A tree is a random tree of queues under random loads.
type tree struct {
	*sim
	rnd      *rand.Rand
	pace     time.Duration // divides the length of all calls
	heavy    bool          // some callers want several slots
	from, to time.Duration // the time that is scored
}

func pick[T any](t *tree, values ...T) T { return values[t.rnd.IntN(len(values))] }

// grow gives q random children and loads, and returns them.
func (t *tree) grow(q *Queue[*call], depth int) (parts []*party) {
	children, spare := 0, t.size
	if depth == 0 || depth < 3 && t.rnd.IntN(3) == 0 {
		children = 2 + t.rnd.IntN(3)
	}
	for range children {
		weight, limit, priority := pick(t, 1, 1, 2, 3, 10), pick(t, 0, 0, 0, 1, 2, t.size/2), 0
		// Only the root has a steady number of slots, from which a child that goes first
		// can keep its whole limit. Some must be left for the others.
		if depth == 0 && limit > 0 && limit < spare && t.rnd.IntN(2) == 0 {
			spare -= limit
			if weight = 1000; !t.heavy {
				priority = pick(t, 0, 0, 1)
			}
		}
		p := &party{name: fmt.Sprint("limit ", limit), weight: float64(weight), priority: priority}
		p.parts = t.grow(t.child(q, limit, priority, weight), depth+1)
		for _, part := range p.parts {
			p.demand += part.demand
		}
		if limit > 0 {
			p.demand = min(p.demand, float64(limit))
		}
		parts = append(parts, p)
	}
	if children == 0 || t.rnd.IntN(3) == 0 {
		parts = append(parts, t.load(q, false))
	}
	if children > 0 && t.rnd.IntN(3) == 0 {
		parts = append(parts, t.load(q, true))
	}
	return parts
}

// load starts callers of q itself, or clients that make a child of q for each call.
func (t *tree) load(q *Queue[*call], childEach bool) *party {
	mean, slots := pick(t, 30*ms, 100*ms, 500*ms)/t.pace, int64(1)
	if t.heavy && !childEach && q.Limit() > t.size {
		slots = pick(t, 1, 2, t.size/2)
		for up := q; up.parent != nil; up = up.parent {
			slots = min(slots, up.Limit())
		}
	}
	p, clients := &party{weight: 1, demand: math.Inf(1)}, 2*int(t.size)
	var outstanding int
	ask := func(then func()) {
		c := &call{in: q, length: mean/2 + time.Duration(t.rnd.Int64N(int64(mean)))}
		if c.Extra = slots - 1; childEach {
			c.in = t.child(q, 1, 0, 1)
		}
		c.done = func(bool) {
			if t.now > t.from {
				p.used += float64(slots) * float64(c.length) / float64(t.to-t.from)
			}
			outstanding--
			then()
		}
		outstanding++
		t.push(c)
	}
	var again func()
	switch {
	case childEach:
		p.name, p.weight = fmt.Sprint("a child for each call of ", mean), float64(clients)
	case t.rnd.IntN(3) == 0:
		p.demand = float64(t.size) * pick(t, 0.03, 0.1, 0.25)
		p.name = fmt.Sprint("arrivals of ", slots, " for ", mean)
		again = func() {
			if outstanding < 4*clients {
				ask(func() {})
			}
			t.after(time.Duration(2*t.rnd.Float64()*float64(slots)*float64(mean)/p.demand), again)
		}
		t.after(0, again)
		return p
	default:
		p.name = fmt.Sprint("a flood of ", slots, " for ", mean)
	}
	again = func() { ask(again) }
	for range clients {
		t.after(0, again)
	}
	return p
}

// maxMin divides slots by priority, and then so that no party that wants more has less
// for its weight than another.
func maxMin(slots float64, parts []*party) map[*party]float64 {
	shares := map[*party]float64{}
	for _, priority := range []int{1, 0} {
		class := slices.DeleteFunc(slices.Clone(parts), func(p *party) bool { return p.priority != priority })
		slices.SortFunc(class, func(a, b *party) int { return cmp.Compare(a.demand/a.weight, b.demand/b.weight) })
		var weight float64
		for _, p := range class {
			weight += p.weight
		}
		for _, p := range class {
			shares[p] = min(p.demand, slots*p.weight/weight)
			slots, weight = slots-shares[p], weight-p.weight
		}
	}
	return shares
}

// total adds up what the parts of p have used.
func (p *party) total() float64 {
	for _, part := range p.parts {
		p.used += part.total()
	}
	return p.used
}

// judge compares the division of p's slots with the model's, at every level. It returns
// the worst error, as a part of the fair share, and describes the tree in text.
func (t *tree) judge(p *party, indent string, text *strings.Builder) (worst float64) {
	for _, part := range p.parts {
		// No call is interrupted, and a party that is at its limit cannot make up for the
		// time that it has waited. That may be long while slots are left free for a heavy caller.
		switch {
		case math.IsInf(part.demand, 1):
		case t.heavy:
			part.demand = part.used
		default:
			part.demand = min(part.demand, max(part.used, 0.7*part.demand))
		}
	}
	shares := maxMin(p.used, p.parts)
	for _, part := range p.parts {
		const least = 0.2 // A share of fewer slots is only a few calls.
		miss := math.Abs(part.used-shares[part]) / max(shares[part], least)
		fmt.Fprintf(text, "%s%s, weight %v, priority %d: %.2f slots for %.2f\n", indent, part.name, part.weight, part.priority, part.used, shares[part])
		worst = max(worst, miss, t.judge(part, indent+"  ", text))
	}
	return worst
}

func TestSharesAreMaxMinFair(t *testing.T) {
	for _, heavy := range []bool{false, true} {
		var misses []float64
		for seed := *shareFrom; seed < *shareFrom+*shareSeeds; seed++ {
			tr := &tree{rnd: rand.New(rand.NewPCG(uint64(seed), 1)), heavy: heavy}
			tr.pace = pick[time.Duration](tr, 1, 5)
			tr.from, tr.to = 50*time.Second/tr.pace, 150*time.Second/tr.pace
			tr.sim = newSim(pick[int64](tr, 4, 8, 16), false)
			root := &party{parts: tr.grow(tr.root, 0)}
			tr.run(tr.to)
			root.total()
			var text strings.Builder
			miss := tr.judge(root, "", &text)
			assert.Less(t, miss, 0.25, "seed %d, heavy %v, size %d:\n%s", seed, heavy, tr.size, &text)
			misses = append(misses, miss)
		}
		slices.Sort(misses)
		n := len(misses)
		t.Logf("heavy %v: the worst error in a tree has median %.3f, p90 %.3f and maximum %.3f", heavy, misses[n/2], misses[n*9/10], misses[n-1])
	}
}

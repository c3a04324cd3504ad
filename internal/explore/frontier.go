package explore

import "slices"

// A frontier holds the schedules that the exhaustive search has yet to run.
//
// Each is an earlier one plus a pick. Running it reveals the decisions after
// that pick, and every other value they could take is a new schedule. Cheap
// schedules run first, so a failure is found with the fewest preemptions, and a
// state is first reached with the most left to spend.
type frontier struct {
	nodes   []node
	pending [][]int32 // indices into nodes, by cost
	seen    map[uint64]struct{}

	running int32 // the node whose schedule is running
	cost    int   // and its cost
}

// A node is the schedule of its parent plus one pick. Node 0 is the empty one.
type node struct {
	parent int32
	pick
}

func newFrontier(bound int) *frontier {
	f := &frontier{nodes: make([]node, 1), pending: make([][]int32, bound+1), seen: map[uint64]struct{}{}}
	f.pending[0] = []int32{0}
	return f
}

// next appends the picks of the next schedule of the current cost to buf, or
// reports that none is left.
func (f *frontier) next(buf []pick) ([]pick, bool) {
	stack := f.pending[f.cost]
	if len(stack) == 0 {
		return buf, false
	}
	f.running, f.pending[f.cost] = stack[len(stack)-1], stack[:len(stack)-1]
	for n := f.running; n != 0; n = f.nodes[n].parent {
		buf = append(buf, f.nodes[n].pick)
	}
	slices.Reverse(buf)
	return buf, true
}

func (f *frontier) canPreempt() bool { return f.cost+1 < len(f.pending) }

// branch queues the values that d does not take by default. It reports false if
// an earlier run has been in this state, and so has branched from all that
// follow it.
func (f *frontier) branch(point int, d decision, state uint64) bool {
	others := d.free.rest()
	if f.canPreempt() {
		others |= d.all &^ d.free
	}
	if others == 0 {
		return true
	}
	if _, ok := f.seen[state]; ok {
		return false
	}
	f.seen[state] = struct{}{}
	for ; others != 0; others = others.rest() {
		v, cost := others.first(), f.cost
		if !d.free.has(v) {
			cost++
		}
		f.pending[cost] = append(f.pending[cost], int32(len(f.nodes)))
		f.nodes = append(f.nodes, node{f.running, pick{int32(point), int32(v)}})
	}
	return true
}

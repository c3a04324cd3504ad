package explore

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// An outcome is all that the three threads of a random program have seen.
type outcome [3]uint64

// randomProgram returns a program that leaves its outcome in *out.
func randomProgram(rng *rand.Rand, out *outcome) func() {
	var code [3][3]int
	for i := range code {
		for j := range code[i] {
			code[i][j] = rng.IntN(14)
		}
	}
	return func() {
		var words [2]Int[uint64]
		var mu Mutex
		var guarded uint64
		var perP [3]uint64
		*out = outcome{}
		step := func(op int, me uint64) (saw uint64) {
			switch w := &words[op%2]; op / 2 {
			case 0:
				return w.Load()
			case 1:
				w.Store(me)
			case 2:
				return w.Add(me)
			case 3:
				if w.CompareAndSwap(0, me) {
					return 1
				}
			case 4:
				mu.Lock()
				saw, guarded = guarded, w.Load()+me
				mu.Unlock()
			case 5:
				id := Pin()
				saw, perP[id] = perP[id], w.Load()+me
				Unpin(id)
			case 6:
				Yield()
			}
			return saw
		}
		for i, ops := range code {
			Go(func() {
				for _, op := range ops {
					out[i] = mix(out[i], step(op, 1<<(8*i)))
				}
			})
		}
	}
}

// outcomes runs every schedule up to the bound, or with prune only those that
// the search would.
func outcomes(t *testing.T, main func(), out *outcome, bound int, prune bool) (found map[outcome]bool, runs int) {
	found = map[outcome]bool{}
	f := newFrontier(bound)
	var r run
	for f.cost = range f.pending {
		for picks, ok := f.next(nil); ok; picks, ok = f.next(picks[:0]) {
			if !prune {
				clear(f.seen)
			}
			r.execute(&Config{}, chooser{script: picks, frontier: f}, nil, main)
			if r.failure != "" {
				t.Fatal(r.failure)
			}
			found[*out] = true
			runs++
		}
	}
	return found, runs
}

func TestPruningLosesNoOutcome(t *testing.T) {
	defer stopIdleCoroutines()
	programs := 150
	if testing.Short() {
		programs = 15
	}
	var prunedRuns, allRuns int
	for seed := range programs {
		var out outcome
		main := randomProgram(rand.New(rand.NewPCG(uint64(seed), 0)), &out)
		for bound := range 3 {
			want, all := outcomes(t, main, &out, bound, false)
			got, pruned := outcomes(t, main, &out, bound, true)
			require.Equal(t, want, got, "seed %d, bound %d", seed, bound)
			allRuns, prunedRuns = allRuns+all, prunedRuns+pruned
		}
	}
	require.Less(t, prunedRuns, allRuns)
}

func TestEveryInterleavingIsReached(t *testing.T) {
	defer stopIdleCoroutines()
	var out outcome
	main := func() {
		var order Int[uint64]
		out = outcome{}
		for i := range 2 {
			Go(func() {
				for range 4 {
					out[i] |= 1 << order.Add(1)
				}
			})
		}
	}
	// Two threads of four steps each interleave in C(8,4) ways, of which this
	// many have at most 0, 1, 2... preemptions.
	for bound, want := range []int{2, 8, 26, 44, 62, 68, 70} {
		got, _ := outcomes(t, main, &out, bound, true)
		require.Len(t, got, want, "bound %d", bound)
	}
}

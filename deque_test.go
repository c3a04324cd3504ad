//go:build !explore

package forage

import (
	"flag"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/prim"
)

// fill pushes the numbers 1 to n.
func fill(t *testing.T, d *deque[int], n int) {
	for i := 1; i <= n; i++ {
		require.True(t, d.push(i, true))
	}
}

func popAll(d *deque[int]) (tasks []int) {
	for task, ok := d.pop(false, false); ok; task, ok = d.pop(false, false) {
		tasks = append(tasks, task)
	}
	return tasks
}

func TestDequePopsAtEitherEnd(t *testing.T) {
	eachPath(t, func(t *testing.T, p path) {
		d := openDeque[int](p, 4)
		fill(t, d, 4)
		newest, _ := d.pop(false, true)
		assert.Equal(t, 4, newest)
		assert.Equal(t, []int{1, 2, 3}, popAll(d))
		assert.Equal(t, make([]int, 256), d.cells, "cells are cleared")
	})
}

func TestDequeLimit(t *testing.T) {
	eachPath(t, func(t *testing.T, p path) {
		d := openDeque[int](p, 1)
		fill(t, d, 1)
		assert.False(t, d.push(2, true), "no permit")
		d.pop(false, false)
		assert.False(t, d.push(2, true), "the task is still running")
		_, ok := d.pop(true, false)
		assert.False(t, ok)
		d.shut()
		assert.False(t, d.push(2, true), "shut")
		assert.True(t, d.push(3, false), "paid for")
		d.grant(0)
		assert.True(t, d.push(4, true))
		assert.Equal(t, []int{3, 4}, popAll(d))
		assert.EqualValues(t, 3, d.submitted.Load())
		assert.EqualValues(t, 1, d.completed.Load())
	})
}

func TestDequeStealTakesTheOlderHalf(t *testing.T) {
	eachPath(t, func(t *testing.T, p path) {
		for _, c := range []struct{ queued, own, want int }{
			{0, 0, 0}, {1, 0, 1}, {2, 0, 1}, {7, 0, 4}, {256, 0, stealCap}, {40, 250, 7}, {40, 256, 1},
		} {
			victim, thief := openDeque[int](p, 256), openDeque[int](p, 256)
			fill(t, victim, c.queued)
			fill(t, thief, c.own)
			first, n, busy := thief.steal(victim, stealCap)
			require.Equal(t, c.want, n, "%+v", c)
			assert.False(t, busy)
			assert.Equal(t, min(n, 1), first)
			rest := append(popAll(thief)[c.own:], popAll(victim)...)
			require.Len(t, rest, max(c.queued-1, 0))
			for i, task := range rest {
				require.Equal(t, i+2, task)
			}
		}
	})
}

func TestDequeKeepsClearOfAThief(t *testing.T) {
	eachPath(t, func(t *testing.T, p path) {
		d := openDeque[int](p, 1000)
		fill(t, d, 256)
		h, _ := d.grabHalf(2)
		require.Equal(t, []int{1, 2}, h.first)
		_, busy := d.grabHalf(2)
		assert.True(t, busy)
		oldest, _ := d.pop(false, false)
		assert.Equal(t, 3, oldest)
		assert.False(t, d.push(0, true), "the tail is at the thief's first cell")
		d.unholdHalf()
		assert.Equal(t, 3, d.room(d.load()))
	})
}

func TestRingShrinksForLargeTasks(t *testing.T) {
	assert.Equal(t, 256, ringSize[struct{}]())
	assert.Equal(t, 256, ringSize[[64]byte]())
	assert.Equal(t, 16, ringSize[[1000]byte]())
	assert.Equal(t, 4, ringSize[[1 << 20]byte]())
}

func TestIndexLayout(t *testing.T) {
	assert.Zero(t, unsafe.Offsetof(index{}.state), "deque_arm64.s addresses it so")
	assert.GreaterOrEqual(t, unsafe.Offsetof(deque[int]{}.cells), unsafe.Sizeof(prim.CacheLinePad{}))
}

// seedRapid makes property tests repeat, unless a seed was asked for.
func seedRapid(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" && os.Getenv("RAPID_SEED") == "" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
}

// Each operation is a function of one word, so compare them on arbitrary words,
// including those where a refusal comes after the check in push.
func TestIndexAgreesWithGeneric(t *testing.T) {
	seedRapid(t)
	eachPath(t, func(t *testing.T, _ path) {
		rapid.Check(t, func(t *rapid.T) {
			n := rapid.IntRange(0, 200).Draw(t, "len")
			w := word(n) + word(rapid.IntRange(0, 1).Draw(t, "shut"))*shutBit +
				word(rapid.SampledFrom([]int64{0, 1, 2, admit.MaxLimit}).Draw(t, "permits"))*onePermit +
				word(255-rapid.IntRange(0, 255).Draw(t, "head"))*oneHead
			var want, got index
			want.state.Store(uint64(w))
			got.state.Store(uint64(w))
			free := func() int { return 256 - want.load().len() - want.load().held() }
			t.Repeat(map[string]func(*rapid.T){
				"publish": func(t *rapid.T) {
					if pay := rapid.Bool().Draw(t, "pay"); free() > 0 {
						require.Equal(t, want.publish(pay), publishAsm(&got, pay))
					}
				},
				"claim": func(t *rapid.T) {
					finished, newest := rapid.Bool().Draw(t, "finished"), rapid.Bool().Draw(t, "newest")
					require.Equal(t, want.claim(finished, newest), claimAsm(&got, finished, newest))
				},
				"grab": func(t *rapid.T) {
					limit := rapid.IntRange(1, 128).Draw(t, "limit")
					require.Equal(t, want.grab(limit), grabAsm(&got, limit))
				},
				"unhold": func(*rapid.T) { want.unhold(); unholdAsm(&got) },
				"extend": func(t *rapid.T) {
					n := rapid.IntRange(0, free()).Draw(t, "n")
					want.extend(n)
					extendAsm(&got, n)
				},
				"": func(t *rapid.T) {
					require.Equal(t, want.load(), got.load())
					require.Equal(t, want.submitted.Load(), got.submitted.Load())
					require.Equal(t, want.completed.Load(), got.completed.Load())
				},
			})
		})
	})
}

func TestDequeAgreesWithASlice(t *testing.T) {
	seedRapid(t)
	eachPath(t, func(t *testing.T, p path) {
		rapid.Check(t, func(t *rapid.T) {
			d, model, next := openDeque[int](p, admit.MaxLimit), []int{}, 0
			d.state.Add(uint64(255-rapid.IntRange(0, 255).Draw(t, "head")) << headShift)
			t.Repeat(map[string]func(*rapid.T){
				"push": func(t *rapid.T) {
					for range rapid.IntRange(1, 300).Draw(t, "n") {
						next++
						require.Equal(t, len(model) < 256, d.push(next, true))
						model = append(model, next)[:min(len(model)+1, 256)]
					}
				},
				"refill": func(t *rapid.T) {
					tasks := rapid.SliceOfN(rapid.IntMin(1), 0, 256-len(model)).Draw(t, "tasks")
					model = append(model, tasks...)
					d.refill(tasks)
					require.Equal(t, make([]int, len(tasks)), tasks)
				},
				"pop": func(t *rapid.T) {
					newest := rapid.Bool().Draw(t, "newest")
					task, ok := d.pop(true, newest)
					if require.Equal(t, len(model) > 0, ok); ok && newest {
						require.Equal(t, model[len(model)-1], task)
						model = model[:len(model)-1]
					} else if ok {
						require.Equal(t, model[0], task)
						model = model[1:]
					}
				},
				"takeNewerHalf": func(t *rapid.T) {
					keep := min(len(model), 128)
					require.Equal(t, model[keep:], d.takeNewest(len(d.cells)/2, make([]int, 0, 128)))
					model = model[:keep]
				},
			})
			require.Equal(t, model, append([]int{}, popAll(d)...))
			require.Equal(t, make([]int, 256), d.cells)
		})
	})
}

// The tasks are two words long, so that a read of a cell in use would tear.
func TestDequeOnceUnderThieves(t *testing.T) {
	type task struct{ id, check int }
	const tasks = 200_000
	eachPath(t, func(t *testing.T, p path) {
		var (
			seen    = make([]atomic.Int32, tasks)
			done    atomic.Bool
			thieves sync.WaitGroup
			victim  = openDeque[task](p, tasks)
		)
		run := func(k task, ok bool) bool {
			if ok && assert.Equal(t, ^k.id, k.check) {
				seen[k.id].Add(1)
			}
			return ok
		}
		for range 3 {
			thieves.Go(func() {
				own := openDeque[task](p, 0)
				for !done.Load() {
					if k, n, _ := own.steal(victim, stealCap); !run(k, n > 0) {
						runtime.Gosched()
					}
					for run(own.pop(true, false)) {
					}
				}
			})
		}
		for id := range tasks {
			for !victim.push(task{id, ^id}, true) {
				for _, k := range victim.takeNewest(len(victim.cells)/2, make([]task, 0, 128)) {
					run(k, true)
				}
				runtime.Gosched()
			}
			if id%3 == 0 {
				run(victim.pop(true, id%2 == 0))
			}
		}
		for run(victim.pop(true, false)) {
		}
		done.Store(true)
		thieves.Wait()
		for id := range seen {
			if n := seen[id].Load(); n != 1 {
				require.Failf(t, "Once is broken", "task %d ran %d times", id, n)
			}
		}
	})
}

// A path is one implementation of the index operations.
type path struct {
	name string
	asm  bool
	lse  bool
}

// paths lists every path that this build can run on this CPU, generic first.
func paths() []path {
	all := []path{{name: "generic"}}
	if haveAsm && useLSE {
		all = append(all, path{name: "arm64-llsc", asm: true})
	}
	if haveAsm {
		all = append(all, path{name: pathName(), asm: true, lse: useLSE})
	}
	return all
}

// choose makes deques with p.asm take this path until restore is called.
func (p path) choose() (restore func()) {
	was := useLSE
	useLSE = p.lse
	return func() { useLSE = was }
}

func eachPath(t *testing.T, test func(t *testing.T, p path)) {
	for _, p := range paths() {
		t.Run(p.name, func(t *testing.T) {
			t.Cleanup(p.choose())
			test(t, p)
		})
	}
}

// openDeque returns an empty, open deque with permits to spend.
func openDeque[T any](p path, permits int64) *deque[T] {
	d := new(deque[T])
	d.init(p.asm)
	d.grant(permits)
	return d
}

//go:build !explore

package keyed_test

import (
	"flag"
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/keyed"
)

var burstKeys = flag.Int("keys", 70_000, "distinct keys, or tasks of one key, in the memory tests")

func heap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // A sync.Pool empties in two.
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestNothingIsKeptAfterABurst(t *testing.T) {
	for name, c := range map[string]struct {
		key    func(i int) int
		jammed bool
		most   int64 // bytes
	}{
		"keys one after another": {func(i int) int { return i }, false, 1 << 20},
		"keys all at once":       {func(i int) int { return i }, true, 1 << 20},
		"one key":                {func(int) int { return 0 }, true, 1 << 17},
	} {
		t.Run(name, func(t *testing.T) {
			p, g := newPool(t, 8), make(gate)
			if c.jammed {
				p = newPool(t, 1, forage.WithBacklog(*burstKeys))
				require.NoError(t, p.Submit(g.task))
			}
			q, before := keyed.New[int](p, 0), heap()
			for i := range *burstKeys {
				if err := q.Submit(ctx, c.key(i), nothing); err != nil {
					t.Fatal(err)
				}
			}
			close(g)
			require.NoError(t, p.Wait(ctx))
			assert.Less(t, heap()-before, c.most)
			runtime.KeepAlive(q)
		})
	}
}

func TestFinishedKeysAndTasksAreCollectable(t *testing.T) {
	type object [64]byte
	p, g := newPool(t, 1), make(gate)
	q := keyed.New[*object](p, 2)
	var objects []weak.Pointer[object]
	fresh := func() *object {
		o := new(object)
		objects = append(objects, weak.Make(o))
		return o
	}
	try := func(key *object) error {
		captured := fresh()
		return q.TrySubmit(key, func() { g.task(); captured[0]++ })
	}
	key := fresh()
	for range 3 {
		require.NoError(t, try(key))
	}
	require.Error(t, try(key))
	require.Error(t, try(fresh()))
	close(g)
	require.NoError(t, p.Wait(ctx))
	runtime.GC()
	for i, o := range objects {
		assert.Nil(t, o.Value(), i)
	}
	runtime.KeepAlive(q)
}

func TestSteadySubmissionDoesNotAllocate(t *testing.T) {
	q, done, key := keyed.New[int](newPool(t, 100), 0), make(chan struct{}, 1), 0
	signal := func() { done <- struct{}{} }
	assert.Zero(t, testing.AllocsPerRun(2000, func() {
		key++
		if err := q.Submit(ctx, key, signal); err != nil {
			t.Fatal(err)
		}
		<-done
	}))
}

func TestBusyKeyForgetsItsBurst(t *testing.T) {
	q, first, last, reached := keyed.New[int](newPool(t, 1), 0), make(gate), make(gate), make(chan struct{})
	before := heap()
	require.NoError(t, q.Submit(ctx, 0, first.task))
	for range *burstKeys {
		if err := q.Submit(ctx, 0, nothing); err != nil {
			t.Fatal(err)
		}
	}
	require.NoError(t, q.Submit(ctx, 0, func() {
		assert.NoError(t, q.TrySubmit(0, func() { close(reached); last.task() }))
	}))
	close(first)
	<-reached
	assert.Less(t, heap()-before, int64(1<<17))
	close(last)
}

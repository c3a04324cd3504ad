package contract

import (
	"math"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// leastAllocated returns the fewest bytes and objects that a call of f
// allocates, of several. The counters cover the whole process, so whatever
// else runs can only add to them.
func leastAllocated(f func()) (bytes, objects uint64) {
	bytes, objects = math.MaxUint64, math.MaxUint64
	var before, after runtime.MemStats
	for range 5 {
		runtime.ReadMemStats(&before)
		f()
		runtime.ReadMemStats(&after)
		bytes = min(bytes, after.TotalAlloc-before.TotalAlloc)
		objects = min(objects, after.Mallocs-before.Mallocs)
	}
	return bytes, objects
}

// liveHeap returns the bytes that are reachable.
func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the first only moves what a sync.Pool holds aside
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestMemoryOfAPoolWithOneTaskIsUnder32KiB(t *testing.T) {
	for _, procs := range []int{2, 64} {
		setProcs(t, procs)
		eachKindLive(t, func(t *testing.T, k kind) {
			for _, c := range []struct {
				size   int
				option forage.Option
			}{
				{1, forage.WithBacklog(0)},
				{-1, forage.WithBacklog(0)},
				{math.MaxInt32, forage.WithBacklog(0)},
				{10_000_000, forage.WithPreAlloc(true)},
				{1, forage.WithBacklog(1 << 30)},
			} {
				bytes, _ := leastAllocated(func() {
					p, err := k.build(alone(c.size), c.option)
					require.NoError(t, err)
					require.NoError(t, p.Submit(nothing))
					require.NoError(t, p.ReleaseTimeout(patience))
				})
				require.Less(t, bytes, uint64(32<<10), "size %d on %d Ps", c.size, procs)
			}
		})
	}
}

// requireNoAllocation submits rounds of burst tasks, each of which adds to
// done, and lets each round finish.
func requireNoAllocation(t *testing.T, burst int, done *atomic.Int64, submit func() error) {
	t.Helper()
	if raceBuild {
		t.Skip("under the race detector a sync.Pool drops items at random")
	}
	tasks := 4096
	if testing.Short() {
		tasks = 1024
	}
	work := func() {
		for range tasks / burst {
			want := done.Load() + int64(burst)
			for range burst {
				if err := submit(); err != nil {
					t.Fatal(err)
				}
			}
			for done.Load() < want {
				runtime.Gosched()
			}
		}
	}
	work()
	// A round may still start a worker, or use a P for the first time.
	_, objects := leastAllocated(work)
	require.Less(t, objects, uint64(16), "objects allocated for %d tasks", tasks)
}

func TestMemorySubmitAndInvokeAllocateNothing(t *testing.T) {
	type wide [4]int64
	for name, c := range map[string]struct{ size, burst int }{
		"one at a time": {100, 1},
		"bursts":        {1000, 64},
		"unlimited":     {-1, 64},
		"blocking":      {1, 64},
	} {
		var done atomic.Int64
		task := func() { done.Add(1) }
		t.Run(name, func(t *testing.T) {
			eachKindLive(t, func(t *testing.T, k kind) {
				p := k.open(t, c.size)
				requireNoAllocation(t, c.burst, &done, func() error { return p.Submit(task) })
			})
			t.Run("wide argument", func(t *testing.T) {
				p, err := forage.NewPoolWithFuncGeneric(c.size, func(w wide) { done.Add(w[3]) })
				require.NoError(t, err)
				defer p.Release()
				requireNoAllocation(t, c.burst, &done, func() error { return p.Invoke(wide{0: done.Load(), 3: 1}) })
			})
		})
	}
}

func TestMemoryFollowsTheTasksInFlight(t *testing.T) {
	setProcs(t, 2)
	eachKindLive(t, func(t *testing.T, k kind) {
		p := k.open(t, 1000, forage.WithDisablePurge(true))
		before := liveHeap()
		for range scaled(500_000) {
			if err := p.Submit(nothing); err != nil {
				t.Fatal(err)
			}
		}
		drain(t, p)
		// A parked worker costs about 1 KiB of heap; a word a task would be 4 MB.
		require.Less(t, liveHeap()-before, int64(256<<10+p.Running()<<11))
	})
}

func TestMemoryFollowsTheQueueNotTheBacklog(t *testing.T) {
	setProcs(t, 2)
	inBubbles(t, kinds[:3], func(t *testing.T, k kind) {
		queued := scaled(100_000)
		before := liveHeap()
		p := k.open(t, 2, forage.WithBacklog(1<<30))
		g := occupy(t, p, 2)
		require.Less(t, liveHeap()-before, int64(128<<10), "with nothing queued")
		for range queued {
			if err := p.Submit(nothing); err != nil {
				t.Fatal(err)
			}
		}
		require.Less(t, liveHeap()-before, int64(128<<10+32*queued), "with a long queue")
		g.open()
		drain(t, p)
		require.Less(t, liveHeap()-before, int64(256<<10), "after the queue has drained")
	})
}

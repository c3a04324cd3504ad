//go:build !explore

package forage

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/prim"
)

// A specimen is one deque under BenchmarkDeque. Each function loops by itself, so
// that no indirect call is timed for each task, and says how many tasks it moved.
type specimen struct {
	name  string
	path  path
	push  func(n int) int
	pop   func(n int) int
	pairs func(n int) int // a push, then a pop
	bare  func(n int) int // the index operations of a pair, with no cell; or nil
	steal func() int      // half, into a deque that it empties for free
	spill func() int      // half, into a slice
	batch func() int      // tickCap tasks, from a slice
}

func ourSpecimen(p path) specimen {
	d, task := openDeque[*int](p, admit.MaxLimit/2), new(int)
	buffer := make([]*int, 128)
	own := openDeque[*int](p, 0)
	return specimen{
		name: p.name, path: p,
		push: func(n int) (moved int) {
			for moved < n && d.push(task, true) {
				moved++
			}
			return moved
		},
		pop: func(n int) (moved int) {
			for ; moved < n; moved++ {
				if _, ok := d.pop(true, false); !ok {
					break
				}
			}
			return moved
		},
		pairs: func(n int) int {
			for range n {
				d.push(task, true)
				d.pop(true, false)
			}
			return n
		},
		bare: func(n int) int {
			for range n {
				if p.asm {
					publishAsm(&d.index, true)
					claimAsm(&d.index, true, false)
				} else {
					d.publish(true)
					d.claim(true, false)
				}
			}
			return n
		},
		steal: func() int {
			_, n, _ := own.steal(d, stealCap)
			own.state.Store(0)
			return n
		},
		spill: func() int { return len(d.takeNewest(len(d.cells)/2, buffer[:0])) },
		batch: func() int {
			n := min(tickCap, d.room(d.load()))
			d.refill(buffer[:n])
			return n
		},
	}
}

func chaseLevSpecimen() specimen {
	d, task := new(chaseLev), new(int)
	push := func(n int) (moved int) {
		for moved < n && d.push(task) {
			moved++
		}
		return moved
	}
	steal := func(limit int64) (moved int) {
		n := min((d.bottom.Load()-d.top.Load()+1)/2, limit)
		for int64(moved) < n && d.steal() != nil {
			moved++
		}
		return moved
	}
	return specimen{
		name: "chase-lev",
		push: push,
		pop: func(n int) (moved int) {
			for moved < n && d.pop() != nil {
				moved++
			}
			return moved
		},
		pairs: func(n int) int {
			for range n {
				d.push(task)
				d.pop()
			}
			return n
		},
		steal: func() int { return steal(stealCap) },
		spill: func() int { return steal(128) },
		batch: func() int { return push(tickCap) },
	}
}

// A dequeOp is timed between an untimed setup, which leaves the deque full or
// empty, and the point where it has worked through about one ring.
type dequeOp struct {
	name  string
	full  bool
	bare  bool // it has no counterpart in Chase-Lev
	thief bool // the operation is the thief's, so its rival is the owner
	run   func(s specimen) int
}

var dequeOps = []dequeOp{
	{name: "push", run: func(s specimen) int { return s.push(256) }},
	{name: "pop", full: true, run: func(s specimen) int { return s.pop(256) }},
	{name: "push+pop", run: func(s specimen) int { return s.pairs(256) }},
	{name: "index-only", bare: true, run: func(s specimen) int { return s.bare(256) }},
	{name: "steal-half", full: true, thief: true, run: func(s specimen) int { return repeatedly(3, s.steal) }},
	{name: "overflow", full: true, run: func(s specimen) int { return s.spill() }},
	{name: "batch-pop", run: func(s specimen) int { return repeatedly(8, s.batch) }},
}

func repeatedly(n int, f func() int) (sum int) {
	for range n {
		sum += f()
	}
	return sum
}

// BenchmarkDeque times each deque operation on every path that this CPU can run,
// and on a textbook Chase-Lev deque. They take turns, and each metric is the median
// time for one task, less the cost of reading the clock. When contended, another
// goroutine steals without pause, or for steal-half keeps the deque full.
// Batch-pop is the deque's side of a visit to a shared queue.
func BenchmarkDeque(b *testing.B) {
	for _, op := range dequeOps {
		b.Run(op.name+"/alone", func(b *testing.B) { benchmarkDeque(b, op, false) })
		b.Run(op.name+"/contended", func(b *testing.B) {
			if runtime.GOMAXPROCS(0) < 2 {
				b.Skip("needs two Ps")
			}
			benchmarkDeque(b, op, true)
		})
	}
}

func benchmarkDeque(b *testing.B, op dequeOp, contended bool) {
	samples := map[string][]float64{}
	for b.Loop() {
		var specimens []specimen
		if !op.bare {
			specimens = append(specimens, chaseLevSpecimen())
		}
		for _, p := range paths() {
			specimens = append(specimens, ourSpecimen(p))
		}
		for _, s := range specimens {
			samples[s.name] = append(samples[s.name], op.sample(s, contended))
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, ns := range samples {
		slices.Sort(ns)
		b.ReportMetric(ns[len(ns)/2], name+"-ns/task")
	}
}

// sample returns the time for one task, over some 100,000 of them.
func (op dequeOp) sample(s specimen, contended bool) float64 {
	defer s.path.choose()()
	setup := func() { s.pop(256) }
	if op.full {
		setup = func() { s.push(256) }
	}
	if contended {
		rival := func() { s.steal() }
		if op.thief {
			rival, setup = setup, func() {}
		}
		defer keepDoing(rival)()
	}
	var elapsed time.Duration
	moved, start := 0, time.Now()
	for moved < 100_000 {
		setup()
		t0, t1 := time.Since(start), time.Since(start)
		moved += op.run(s)
		elapsed += time.Since(start) - t1 - (t1 - t0)
	}
	return float64(elapsed) / float64(moved)
}

// keepDoing returns once another goroutine is calling f over and over.
func keepDoing(f func()) (stop func()) {
	var (
		began, done atomic.Bool
		wg          sync.WaitGroup
	)
	wg.Go(func() {
		for began.Store(true); !done.Load(); {
			f()
		}
	})
	for !began.Load() { // Spin, so that the goroutine is on another P.
	}
	return func() { done.Store(true); wg.Wait() }
}

// A chaseLev is the bounded deque of Chase and Lev's "Dynamic Circular
// Work-Stealing Deque", as a yardstick for BenchmarkDeque. It does no admission
// and keeps no counts. A thief reads a cell before it claims it, so cells are
// atomic pointers and cannot be cleared, and it takes one task at a time.
type chaseLev struct {
	top    atomic.Int64
	_      prim.CacheLinePad
	bottom atomic.Int64
	_      prim.CacheLinePad
	cells  [256]atomic.Pointer[int]
}

func (d *chaseLev) push(task *int) bool {
	b := d.bottom.Load()
	if b-d.top.Load() == int64(len(d.cells)) {
		return false
	}
	d.cells[uint8(b)].Store(task)
	d.bottom.Store(b + 1)
	return true
}

func (d *chaseLev) pop() *int {
	b := d.bottom.Add(-1)
	t := d.top.Load()
	task := d.cells[uint8(b)].Load()
	if t < b {
		return task
	}
	if t > b || !d.top.CompareAndSwap(t, t+1) { // Thieves may want the last one too.
		task = nil
	}
	d.bottom.Store(b + 1)
	return task
}

func (d *chaseLev) steal() *int {
	t := d.top.Load()
	if t >= d.bottom.Load() {
		return nil
	}
	if task := d.cells[uint8(t)].Load(); d.top.CompareAndSwap(t, t+1) {
		return task
	}
	return nil
}

func TestChaseLevOnce(t *testing.T) {
	var (
		d     chaseLev
		done  atomic.Bool
		thief sync.WaitGroup
		runs  = make([]int, 100_000)
	)
	run := func(task *int) bool {
		if task != nil {
			*task++
		}
		return task != nil
	}
	thief.Go(func() {
		for !done.Load() {
			run(d.steal())
		}
	})
	for i := range runs {
		for !d.push(&runs[i]) {
			run(d.pop())
		}
		if i%2 == 0 {
			run(d.pop())
		}
	}
	for run(d.pop()) {
	}
	done.Store(true)
	thief.Wait()
	for i, n := range runs {
		require.Equal(t, 1, n, "task %d", i)
	}
}

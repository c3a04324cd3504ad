//go:build census && !explore && !purego

package prim

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sameLayout[Counted, Real any](t *testing.T) {
	assert.Equal(t, unsafe.Sizeof(*new(Real)), unsafe.Sizeof(*new(Counted)), "%T", new(Counted))
	assert.Equal(t, unsafe.Alignof(*new(Real)), unsafe.Alignof(*new(Counted)), "%T", new(Counted))
}

func TestCensusKeepsTheLayout(t *testing.T) {
	sameLayout[Bool, atomic.Bool](t)
	sameLayout[Int64, atomic.Int64](t)
	sameLayout[Uint64, atomic.Uint64](t)
	sameLayout[Pointer[int], atomic.Pointer[int]](t)
	sameLayout[Mutex, sync.Mutex](t)
}

// onP calls f while pinned to P id, by keeping every P busy until one is that P.
func onP(id int, f func()) {
	var (
		done atomic.Bool
		wg   sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for !done.Load() {
				p := Pin()
				if p == id && !done.Swap(true) {
					f()
				}
				Unpin(p)
			}
		})
	}
	wg.Wait()
}

func TestCensusIsExact(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	words := new([4 * lineSize / 8]Int64) // Its size class aligns it to a line.
	first, neighbour, apart := &words[0], &words[1], &words[lineSize/8]
	mu := new(struct {
		Mutex
		_ [lineSize - 8]byte
	})
	first.Add(1)
	c := Count(func() {
		onP(0, func() {
			first.Add(1)
			first.Store(5)
			first.CompareAndSwap(0, 1)
			mu.Lock()
			first.Load()
			mu.Unlock()
		})
		onP(1, func() {
			neighbour.Add(1)
			apart.Add(1)
			Scan()
		})
	})
	assert.Equal(t, 2, c.Ps)
	assert.Equal(t, 7, c.Writes)
	assert.Equal(t, 1, c.Locks)
	assert.Equal(t, 1, c.Scans.Total())
	require.Len(t, c.Shared, 1)
	assert.Equal(t, 2, c.Shared[0].Ps)
	assert.Equal(t, 4, c.Shared[0].Writes)
	assert.Equal(t, 1, c.Shared[0].Foreign.Total())
	for site := range c.Shared[0].Foreign {
		assert.Regexp(t, `^TestCensusIsExact\.\S+ < onP\.`, site)
	}
	assert.Zero(t, Count(func() {}).Writes, "a census starts afresh")
}

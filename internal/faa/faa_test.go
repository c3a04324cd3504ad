//go:build !explore

package faa

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var segmentLen = len(newSegment[int](nil).cells)

func TestZeroValueIsEmptyAndStaysUnallocated(t *testing.T) {
	var q Queue[int]
	assert.True(t, q.Empty())
	assert.Nil(t, q.Pop())
	assert.Nil(t, q.head.Load())
}

func TestOrderAtSegmentEdges(t *testing.T) {
	for _, n := range []int{1, segmentLen - 1, segmentLen, segmentLen + 1, 3 * segmentLen} {
		var q Queue[int]
		items := make([]int, n)
		for range 3 {
			for i := range items {
				q.Push(&items[i])
			}
			for i := range items {
				require.False(t, q.Empty())
				require.Same(t, &items[i], q.Pop())
			}
			require.True(t, q.Empty())
			require.Nil(t, q.Pop())
		}
	}
}

func TestPollingAnEmptyQueueSpoilsNoCell(t *testing.T) {
	var q Queue[int]
	q.Push(new(int))
	for range 10 {
		q.Pop()
	}
	assert.EqualValues(t, 1, q.head.Load().deq.Load())
}

// Producers that stop after drawing their cells hold up nobody.
func TestStalledProducers(t *testing.T) {
	for _, stalled := range []int{1, segmentLen - 1, segmentLen + 5} {
		var q Queue[int]
		q.Push(new(int))
		q.Pop()
		s := q.tail.Load()
		s.enq.Add(int64(stalled))

		assert.Nil(t, q.Pop())
		assert.True(t, q.Empty(), "polling must come to an end")
		assert.NotNil(t, s.cells[1].Load(), "the late producer must find its cell spoiled")
		item := new(int)
		q.Push(item)
		assert.Same(t, item, q.Pop())
	}
}

func TestPushSkipsSpoiledCells(t *testing.T) {
	var q Queue[int]
	q.Push(new(int))
	q.Pop()
	s := q.tail.Load()
	for i := 1; i < segmentLen; i++ {
		s.deq.Add(1)
		s.cells[i].Store(s.taken)
	}
	item := new(int)
	q.Push(item)
	assert.Same(t, item, q.Pop())
	assert.True(t, q.Empty())
}

// A producer stops after linking a segment, and consumers overtake the tail.
func TestTailBehindHead(t *testing.T) {
	var q Queue[int]
	for range segmentLen + 1 {
		q.Push(new(int))
	}
	q.tail.Store(q.head.Load())
	for range segmentLen + 1 {
		require.NotNil(t, q.Pop())
	}
	item := new(int)
	q.Push(item)
	assert.Same(t, item, q.Pop())
}

// Everyone pushes before popping, so the queue is never empty at a pop. Each
// round races for the first segment anew.
func TestExactlyOnceAndNeverFalselyEmpty(t *testing.T) {
	const goroutines, each = 4, 500
	for range 50 {
		var q Queue[atomic.Int32]
		var wg sync.WaitGroup
		pops := make([]atomic.Int32, goroutines*each)
		for g := range goroutines {
			wg.Go(func() {
				for i := range each {
					q.Push(&pops[g*each+i])
					if q.Empty() {
						t.Error("Empty with an item in the queue")
					}
					if item := q.Pop(); item != nil {
						item.Add(1)
					}
				}
			})
		}
		wg.Wait()
		for i := range pops {
			require.EqualValues(t, 1, pops[i].Load(), "item %d", i)
		}
	}
}

func TestPoppedItemsAndSegmentsAreCollectable(t *testing.T) {
	var q Queue[[64]byte]
	var items []weak.Pointer[[64]byte]
	for range segmentLen + 1 {
		item := new([64]byte)
		items = append(items, weak.Make(item))
		q.Push(item)
	}
	first := weak.Make(q.head.Load())
	for q.Pop() != nil {
	}
	runtime.GC()
	assert.Nil(t, first.Value())
	for _, item := range items {
		require.Nil(t, item.Value())
	}
	runtime.KeepAlive(&q)
}

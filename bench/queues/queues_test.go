package queues

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func forEachDesign[T any](t *testing.T, test func(*testing.T, queue[T])) {
	for _, d := range designs[T]() {
		t.Run(d.name, func(t *testing.T) { test(t, d.fresh()) })
	}
}

// numbered returns the batch that only id has.
func numbered(id int) (b batch[int]) {
	for i := range b {
		b[i] = id*batchSize + i
	}
	return b
}

// The queue fills and drains in waves, across many segments and ring sizes.
func TestMatchesModel(t *testing.T) {
	forEachDesign(t, func(t *testing.T, q queue[int]) {
		random := rand.New(rand.NewPCG(1, 2))
		pushed, popped := 0, 0
		var b batch[int]
		for step := range 20_000 {
			if odds := []float64{0.8, 0.1, 0.5}[step/1000%3]; random.Float64() < odds {
				b = numbered(pushed)
				q.push(&b)
				clear(b[:]) // The queue has its own copy.
				pushed++
				continue
			}
			require.Equal(t, popped < pushed, q.pop(&b), "step %d", step)
			if popped < pushed {
				require.Equal(t, numbered(popped), b)
				popped++
			}
		}
	})
}

func TestExactlyOnceAndInOrder(t *testing.T) {
	const producers, consumers, each = 4, 4, 3000
	forEachDesign(t, func(t *testing.T, q queue[int]) {
		seen := make([]atomic.Int32, producers*each)
		exchange(q, producers, consumers,
			func(p int) {
				for i := range each {
					b := numbered(p*each + i)
					q.push(&b)
				}
			},
			func(int) func(*batch[int]) {
				var due [producers]int
				return func(b *batch[int]) {
					id := b[0] / batchSize
					if *b != numbered(id) || id < due[id/each] {
						t.Errorf("batch %d is torn or out of order", id)
					}
					due[id/each] = id + 1
					seen[id].Add(1)
				}
			})
		for id := range seen {
			require.EqualValues(t, 1, seen[id].Load(), "batch %d", id)
		}
	})
}

// Everyone pushes before popping, so the queue is never empty at a pop.
func TestNeverFalselyEmpty(t *testing.T) {
	forEachDesign(t, func(t *testing.T, q queue[int]) {
		var wg sync.WaitGroup
		var misses atomic.Int64
		for range 8 {
			wg.Go(func() {
				var b batch[int]
				for range 3000 {
					if q.push(&b); !q.pop(&b) {
						misses.Add(1)
					}
				}
			})
		}
		wg.Wait()
		assert.Zero(t, misses.Load())
	})
}

func TestPoppedItemsAreCollectable(t *testing.T) {
	forEachDesign(t, func(t *testing.T, q queue[*[64]byte]) {
		b := &batch[*[64]byte]{new([64]byte)}
		item := weak.Make(b[0])
		q.push(b)
		require.True(t, q.pop(b))
		clear(b[:])
		runtime.GC()
		assert.Nil(t, item.Value())
		runtime.KeepAlive(q)
	})
}

// exchange runs produce on each producer, and gives every batch in q to one of
// the consumers. It returns once the producers have ended and q is empty.
func exchange[T any](q queue[T], producers, consumers int, produce func(p int), consumer func(c int) func(*batch[T])) {
	var producing, consuming sync.WaitGroup
	var ended atomic.Bool
	for p := range producers {
		producing.Go(func() { produce(p) })
	}
	for c := range consumers {
		consuming.Go(func() {
			consume := consumer(c)
			var b batch[T]
			for {
				last := ended.Load()
				for q.pop(&b) {
					consume(&b)
				}
				if last {
					return
				}
				runtime.Gosched()
			}
		})
	}
	producing.Wait()
	ended.Store(true)
	consuming.Wait()
}

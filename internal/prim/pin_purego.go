//go:build !explore && purego

package prim

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
)

// Without linkname there is no P to hold, so a seat stands in for one. Its
// holder can be preempted; others then take the next seat instead of waiting.
var seats [256]struct {
	taken atomic.Bool
	_     [124]byte
}

// A habit is the seat that was last free for this P. sync.Pool is the only
// per-P storage that the standard library offers.
type habit struct{ seat int }

var habits = sync.Pool{New: func() any {
	return &habit{rand.IntN(min(runtime.GOMAXPROCS(0), len(seats)))}
}}

// Pin returns a small id that no other goroutine holds until Unpin.
func Pin() int {
	h := habits.Get().(*habit)
	id := h.seat
	for next := 0; !seats[id].taken.CompareAndSwap(false, true); next++ {
		if id = next % len(seats); id == len(seats)-1 {
			runtime.Gosched()
		}
	}
	h.seat = id
	habits.Put(h)
	return id
}

// Unpin ends the Pin that returned id.
func Unpin(id int) { seats[id].taken.Store(false) }

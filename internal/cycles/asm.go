//go:build (amd64 || arm64) && gc && !purego && !race && !explore && !census

package cycles

import "sync/atomic"

// ticks reads the counter. The CPU may do so a few instructions early.
func ticks() uint64

// orderedTicks reads the counter once all earlier instructions have run.
func orderedTicks() uint64

// AddPair adds x to a and y to b, and returns the new b. Any goroutine may load the
// two words, but only one at a time may write them: it locks and orders nothing.
//
//go:noescape
func AddPair(a, b *atomic.Uint64, x, y uint64) uint64

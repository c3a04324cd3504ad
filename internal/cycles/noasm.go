//go:build !((amd64 || arm64) && gc && !purego && !race && !explore && !census)

package cycles

import "sync/atomic"

const counterName = "go"

func steady() bool { return false }

// No clock reads these here; they let clock.go compile.

func ticks() uint64        { return 0 }
func orderedTicks() uint64 { return 0 }

// AddPair adds x to a and y to b, and returns the new b. Any goroutine may load the
// two words, but only one at a time may write them, as the assembly requires.
func AddPair(a, b *atomic.Uint64, x, y uint64) uint64 {
	a.Add(x)
	return b.Add(y)
}

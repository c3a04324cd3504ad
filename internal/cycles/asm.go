//go:build (amd64 || arm64) && gc && !purego && !race && !explore && !census

package cycles

// ticks reads the counter. The CPU may do so a few instructions early.
func ticks() uint64

// orderedTicks reads the counter once all earlier instructions have run.
func orderedTicks() uint64

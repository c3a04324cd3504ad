//go:build !((amd64 || arm64) && gc && !purego && !race && !explore && !census)

package cycles

const counterName = "go"

func steady() bool { return false }

// No clock reads these here; they let clock.go compile.

func ticks() uint64        { return 0 }
func orderedTicks() uint64 { return 0 }

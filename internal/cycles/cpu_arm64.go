//go:build gc && !purego && !race && !explore && !census

package cycles

const counterName = "cntvct"

// The architecture requires a counter of fixed rate, so there is nothing to detect.
// Whether a program may read it is up to the system; see vouched.
func steady() bool { return true }

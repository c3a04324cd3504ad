//go:build gc && !purego && !race && !explore && !census

package cycles

import "github.com/klauspost/cpuid/v2"

const counterName = "rdtsc"

// steady reports whether the counter can be read in order, and keeps one rate at
// every frequency and in every sleep state. cpuid has no flag for the latter.
func steady() bool {
	const (
		lastLeaf     = 0x8000_0000
		powerLeaf    = 0x8000_0007
		invariantTSC = 1 << 8
	)
	if last, _ := leaf(lastLeaf); last < powerLeaf || !cpuid.CPU.Has(cpuid.RDTSCP) {
		return false
	}
	_, features := leaf(powerLeaf)
	return features&invariantTSC != 0
}

// leaf executes CPUID.
func leaf(n uint32) (eax, edx uint32)

//go:build (amd64 || arm64) && gc && !purego

package osthread

const haveAsm = true

// word returns word i of the caller's g. Only the caller writes the word that matters, so
// the race detector misses nothing by not seeing this read.
func word(i int) uintptr

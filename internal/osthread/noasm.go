//go:build !((amd64 || arm64) && gc && !purego)

package osthread

const haveAsm = false

// Nothing calls word here; it lets osthread.go compile.
func word(int) uintptr { return 0 }

//go:build !arm64

package lse

// Usable reports false, since this is another architecture.
func Usable() bool { return false }

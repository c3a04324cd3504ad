//go:build gc && !purego && !race && !explore && !census

package forage

// deque_amd64.s keeps to the first x86-64 instruction set, so there is nothing
// to detect.
func pathName() string { return "amd64" }

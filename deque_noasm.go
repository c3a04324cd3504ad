//go:build !((amd64 || arm64) && gc && !purego && !race && !explore && !census)

package forage

const haveAsm = false

//lint:ignore U1000 the tests of every build select a path with it
var useLSE = false

func pathName() string { return "generic" }

// No deque selects these here; they let deque.go compile.

func publishAsm(ix *index, pay bool) bool            { return ix.publish(pay) }
func claimAsm(ix *index, finished, newest bool) word { return ix.claim(finished, newest) }
func grabAsm(ix *index, limit int) word              { return ix.grab(limit) }
func unholdAsm(ix *index)                            { ix.unhold() }
func extendAsm(ix *index, n int)                     { ix.extend(n) }

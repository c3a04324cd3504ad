//go:build !((amd64 || arm64) && gc && !purego && !race && !explore && !census)

package forage

const haveAsm = false

func pathName() string { return "generic" }

// No deque selects these here; they let deque.go compile.

func publishAsm(ix *index, pay bool) bool            { return ix.publish(pay) }
func claimAsm(ix *index, finished, newest bool) word { return ix.claim(finished, newest) }
func reserveAsm(ix *index, limit int) word           { return ix.reserve(limit) }
func unreserveAsm(ix *index)                         { ix.unreserve() }
func extendAsm(ix *index, n int)                     { ix.extend(n) }

//go:build (amd64 || arm64) && gc && !purego && !race && !explore && !census

package forage

// The race detector cannot see assembly, and would report races on the data
// that tasks hand to each other. So -race, like purego, takes deque_noasm.go.
const haveAsm = true

// Each is the method of index with the same name; see deque_generic.go.

//go:noescape
func publishAsm(ix *index, pay bool) bool

//go:noescape
func claimAsm(ix *index, finished, newest bool) word

//go:noescape
func reserveAsm(ix *index, limit int) word

//go:noescape
func unreserveAsm(ix *index)

//go:noescape
func extendAsm(ix *index, n int)

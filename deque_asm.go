//go:build (amd64 || arm64) && gc && !purego && !race && !explore && !census

package forage

import (
	"runtime"

	"github.com/forage/forage/internal/lse"
)

// The race detector cannot see assembly, and would report races on the data
// that tasks hand to each other. So -race, like purego, takes deque_noasm.go.
const haveAsm = true

// useLSE makes deque_arm64.s use the atomic instructions of ARMv8.1. deque_amd64.s keeps to
// the first x86-64 instruction set, so there is nothing to detect for it.
var useLSE = lse.Usable()

func pathName() string {
	switch {
	case runtime.GOARCH == "amd64":
		return "amd64"
	case useLSE:
		return "arm64-lse"
	}
	return "arm64-llsc"
}

// Each is the method of index with the same name; see deque_generic.go.

//go:noescape
func publishAsm(ix *index, pay bool) bool

//go:noescape
func claimAsm(ix *index, finished, newest bool) word

//go:noescape
func grabAsm(ix *index, limit int) word

//go:noescape
func unholdAsm(ix *index)

//go:noescape
func extendAsm(ix *index, n int)

package hook

import (
	"sync/atomic"

	"github.com/forage/forage/internal/prim"
)

// A Name tells Pool.Longest whose function a wrapper of ours is running.
type Name struct {
	code atomic.Uintptr // written by NameOf and SetCode
	text string         // reported in place of the function's name, if not empty; written by AsText
}

// NameOf returns a Name for f, which must be a function, or a pointer to the
// address of some code.
func NameOf[F any](f F) *Name {
	n := new(Name)
	n.code.Store(prim.CodeOf(f))
	return n
}

// SetCode is for a wrapper that goes on to another function, given the address of its
// code. It is cheap if that has not changed.
func (n *Name) SetCode(code uintptr) {
	if n.code.Load() != code {
		n.code.Store(code)
	}
}

// Code returns the address of the function's code, or 0 if n is nil.
func (n *Name) Code() uintptr {
	if n == nil {
		return 0
	}
	return n.code.Load()
}

// Text returns the text that [AsText] was given, or "" if n is nil or has none.
func (n *Name) Text() string {
	if n == nil {
		return ""
	}
	return n.text
}

// As returns a handle to a *forage.Pool whose tasks are taken for calls of the
// function f. Without timings that is the pool itself.
func As[P Public[P], F any](pool P, f F) P {
	if h := PoolOf(pool); h != nil && h.Timed() {
		return h.Rename(NameOf(f))
	}
	return pool
}

// AsText is [As] for tasks that are known by something other than a Go function,
// such as a gRPC method.
func AsText[P Public[P]](pool P, text string) P {
	if h := PoolOf(pool); h != nil && h.Timed() {
		return h.Rename(&Name{text: text})
	}
	return pool
}

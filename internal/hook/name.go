package hook

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/forage/forage/internal/prim"
)

// A Name tells Pool.Longest whose function a wrapper of ours is running.
type Name struct {
	code  atomic.Uintptr // written by NameOf and SetCode
	text  string         // reported in place of the function's name, if not empty; written by AsText
	stack []uintptr      // of a caller of Acquire; written by NameOfCaller
}

// NameOf returns a Name for f, which must be a function, or a pointer to the
// address of some code.
func NameOf[F any](f F) *Name {
	n := new(Name)
	n.code.Store(prim.CodeOf(f))
	return n
}

// NameOfCaller returns a Name for a function on the caller's stack, which also has the
// innermost frames from there on. skip is as for runtime.Caller.
func NameOfCaller(skip int) *Name {
	var stack [32]uintptr
	n := &Name{stack: slices.Clone(stack[:runtime.Callers(skip+2, stack[:])])}
	if len(n.stack) > 0 {
		n.code.Store(n.stack[0] - 1) // A return address may belong to the next line.
	}
	return n
}

// Stack returns the frames that [NameOfCaller] has found, or nil if n is nil or has none.
func (n *Name) Stack() []uintptr {
	if n == nil {
		return nil
	}
	return n.stack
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

//go:build !explore && !census

package prim

import (
	"sync"
	"sync/atomic"
)

// The shared words and the lock are those of the standard library.
type (
	Bool           = atomic.Bool
	Int64          = atomic.Int64
	Uint64         = atomic.Uint64
	Pointer[T any] = atomic.Pointer[T]
	Mutex          = sync.Mutex
)

// Instrumented reports whether this build watches atomic operations, which it
// cannot do for those written in assembly.
const Instrumented = false

// Scan marks a step that visits every P.
func Scan() {}

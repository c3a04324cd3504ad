//go:build !explore && !purego

package prim

import _ "unsafe" // for go:linkname

// Pin makes the caller the only goroutine on its P until Unpin, and returns
// the P's id. The id can exceed any value that GOMAXPROCS had before.
//
// A pinned goroutine may allocate. It must not block, lock, yield or panic.
func Pin() int { return procPin() }

// Unpin ends the Pin that returned id.
func Unpin(id int) { procUnpin() }

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

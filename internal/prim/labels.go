//go:build !purego

package prim

import "unsafe"

// HaveLabels reports whether this build can carry profiler labels.
const HaveLabels = true

// Labels are a goroutine's runtime/pprof labels. The zero value is none.
type Labels struct{ set unsafe.Pointer }

// MyLabels returns the caller's labels.
func MyLabels() Labels { return Labels{getProfLabel()} }

// Wear makes l the caller's labels.
func (l Labels) Wear() { setProfLabel(l.set) }

//go:linkname getProfLabel runtime/pprof.runtime_getProfLabel
func getProfLabel() unsafe.Pointer

//go:linkname setProfLabel runtime/pprof.runtime_setProfLabel
func setProfLabel(unsafe.Pointer)

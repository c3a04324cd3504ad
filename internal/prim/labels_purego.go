//go:build purego

package prim

import "context"

// HaveLabels reports whether this build can carry profiler labels. The standard
// library has no way to read them.
const HaveLabels = false

// Labels stand for a goroutine's runtime/pprof labels.
type Labels struct{}

// CurrentLabels returns nothing.
func CurrentLabels() Labels { return Labels{} }

// Set does nothing.
func (Labels) Set() {}

// SetWith does nothing, since the caller could not be given its own labels back.
func (Labels) SetWith(context.Context) {}

// SetInPool does nothing.
func (Labels) SetInPool() {}

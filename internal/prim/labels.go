//go:build !purego

package prim

import (
	"context"
	"reflect"
	"runtime/pprof"
	"unsafe"
)

// HaveLabels reports whether this build can carry profiler labels.
const HaveLabels = true

// Labels are a goroutine's runtime/pprof labels. The zero value is none.
type Labels struct{ set unsafe.Pointer }

// CurrentLabels returns the caller's labels.
func CurrentLabels() Labels { return Labels{getProfLabel()} }

// Set makes l the caller's labels.
func (l Labels) Set() { setProfLabel(l.set) }

// SetWith makes l the caller's labels, with the pool label of pool, which must have one.
func (l Labels) SetWith(pool context.Context) {
	if l.set != nil {
		name, _ := pprof.Label(pool, PoolLabel)
		pool = pprof.WithLabels(l.context(), pprof.Labels(PoolLabel, name))
	}
	pprof.SetGoroutineLabels(pool)
}

// SetInPool is Set for a worker, which keeps its pool label if it has one.
func (l Labels) SetInPool() {
	if current := CurrentLabels(); current.set != nil {
		pool := current.context()
		if name, ok := pprof.Label(pool, PoolLabel); ok {
			pprof.SetGoroutineLabels(pprof.WithLabels(l.context(), pprof.Labels(PoolLabel, name)))
			return
		}
	}
	l.Set()
}

// context returns a context that has the labels l. Package pprof reads and merges labels
// only in contexts, and a goroutine has the same pointer that it keeps in those.
func (l Labels) context() context.Context { return labelsContext{someLabels, l} }

var someLabels = pprof.WithLabels(context.Background(), pprof.Labels())

// A labelsContext holds other labels in place of those of the context that it embeds,
// which has no other value.
type labelsContext struct {
	context.Context
	labels Labels
}

func (c labelsContext) Value(key any) any {
	sample := c.Context.Value(key)
	if sample == nil {
		return nil
	}
	return reflect.NewAt(reflect.TypeOf(sample).Elem(), c.labels.set).Interface()
}

//go:linkname getProfLabel runtime/pprof.runtime_getProfLabel
func getProfLabel() unsafe.Pointer

//go:linkname setProfLabel runtime/pprof.runtime_setProfLabel
func setProfLabel(unsafe.Pointer)

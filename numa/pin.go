package numa

import (
	"fmt"
	"slices"
)

// PinNode is [Topology.PinCPUs] for the CPUs of a node.
func (t *Topology) PinNode(node int) (restore func(), err error) {
	i, err := t.runnable(node)
	if err != nil {
		return nil, err
	}
	return t.PinCPUs(t.nodes[i].CPUs...)
}

// PinCPUs locks the calling goroutine to its thread and confines that thread to
// cpus, until restore puts back the earlier affinity. Either all of cpus are
// granted, or there is an error and nothing has changed.
//
// Pins nest, and an inner one need not lie within the outer. Restoring a pin
// also restores any still in force inside it, and restoring it again does
// nothing. Calling restore on another goroutine panics.
//
// If the goroutine ends first, its thread runs no other goroutine. If a task of
// a node's pool ends first, the pool restores the pin. A pin survives up to 16
// calls of [runtime.UnlockOSThread] that match no LockOSThread.
func (t *Topology) PinCPUs(cpus ...int) (restore func(), err error) {
	if len(cpus) == 0 {
		return nil, fmt.Errorf("%w: the set is empty", ErrNoCPUs)
	}
	for _, cpu := range cpus {
		if _, ok := t.nodeOf[cpu]; !ok {
			return nil, fmt.Errorf("%w %d: this process has %v", ErrForbiddenCPU, cpu, t)
		}
	}
	if !t.pinning {
		return func() {}, nil
	}
	return pinCaller(slices.Compact(slices.Sorted(slices.Values(cpus))))
}

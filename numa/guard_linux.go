package numa

import (
	"fmt"
	"sync/atomic"

	"github.com/forage/forage"
)

// A guard keeps the tasks of one pool on one node, and owns up when it cannot.
//
// That happens when the process loses every CPU of the node. A task accepted
// before then cannot be refused any more, and holding it back could hang its
// submitter for good. So it runs, and is logged and counted. New tasks are
// refused until a pin succeeds again.
type guard struct {
	node   Node
	logger forage.Logger

	fault    atomic.Pointer[error] // set by workers, cleared by check
	unpinned atomic.Uint64         // added to by workers
	logged   atomic.Bool           // set and cleared by workers
}

// fail records that a worker could not be pinned. It does not log: a new worker
// is its pool's searcher, and must not run the user's code.
func (g *guard) fail(cause error) {
	err := fmt.Errorf("node %d: %w", g.node.ID, cause)
	if g.fault.CompareAndSwap(nil, &err) {
		g.logged.Store(false)
	}
}

// ranUnpinned counts a task that was free to leave the node. It logs the first,
// and the first since each new fault.
func (g *guard) ranUnpinned(cause error) {
	g.unpinned.Add(1)
	if !g.logged.Swap(true) {
		g.logger.Printf("numa: a task for node %d ran unpinned (Pool.Unpinned counts any more): %v", g.node.ID, cause)
	}
}

// check returns the fault, if there is one and a new attempt to pin fails too.
func (g *guard) check() error {
	fault := g.fault.Load()
	if fault == nil {
		return nil
	}
	if g.probe() != nil {
		return *fault
	}
	g.fault.CompareAndSwap(fault, nil)
	return nil
}

// probe reports whether a thread can be pinned to some CPU of the node.
func (g *guard) probe() error {
	p := openPin(true)
	defer p.close()
	if _, err := p.confine(g.node.CPUs); err != nil {
		return pinError(g.node.CPUs, err)
	}
	return nil
}

package stream

import (
	"context"
	"sync/atomic"
)

// An itemContext is the context of one item of Map, which can be cancelled without
// the items before it. It lies in the item's segment, and allocates a real context only
// if somebody needs one.
type itemContext struct {
	context.Context                            // the stream's; set by the item's worker
	real            atomic.Pointer[cancelable] // nil, then perhaps ended, then perhaps one for good
}

// A cancelable is a context together with the function that cancels it.
type cancelable struct {
	context.Context
	cancel context.CancelFunc
}

// ended stands for a context that was cancelled before it was made.
var ended = new(cancelable)

// end cancels c. It may be called before the item starts, and more than once.
func (c *itemContext) end() {
	if !c.real.CompareAndSwap(nil, ended) {
		if real := c.real.Load(); real != ended {
			real.cancel()
		}
	}
}

// force returns the real context, which it makes if need be.
func (c *itemContext) force() context.Context {
	for {
		old := c.real.Load()
		if old != nil && old != ended {
			return old.Context
		}
		ctx, cancel := context.WithCancel(c.Context)
		if old == ended {
			cancel()
		}
		if c.real.CompareAndSwap(old, &cancelable{ctx, cancel}) {
			return ctx
		}
		cancel()
	}
}

func (c *itemContext) Done() <-chan struct{} { return c.force().Done() }

func (c *itemContext) Err() error {
	if c.real.Load() == nil && c.Context.Err() == nil {
		return nil
	}
	return c.force().Err()
}

// Value goes through the real context once there is one. That is how package
// context finds it, and derives others from it without a goroutine each.
func (c *itemContext) Value(key any) any {
	if c.real.Load() == nil {
		return c.Context.Value(key)
	}
	return c.force().Value(key)
}

// String keeps package fmt from reading fields that other goroutines write.
func (c *itemContext) String() string { return "stream.Map item context" }

package forage

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/forage/forage/internal/admit"
)

// These errors have ants' names and messages. Pools return them unwrapped, so
// they can be compared with ==.
var (
	// ErrLackPoolFunc means that a function pool was given a nil function.
	ErrLackPoolFunc = errors.New("must provide function for pool")

	// ErrInvalidPoolExpiry means that the expiry duration is negative.
	ErrInvalidPoolExpiry = errors.New("invalid expiry for pool")

	// ErrPoolClosed means that the pool has been released.
	ErrPoolClosed = admit.ErrClosed

	// ErrPoolOverload means that the pool is full and the caller may not wait,
	// or has been shed.
	ErrPoolOverload = admit.ErrOverload

	// ErrInvalidPreAllocSize means that PreAlloc was set on an unlimited pool.
	ErrInvalidPreAllocSize = errors.New("can not set up a negative capacity under PreAlloc mode")

	// ErrTimeout means that tasks were still running when ReleaseTimeout gave up.
	ErrTimeout = errors.New("operation timed out")

	// ErrInvalidPoolIndex means that a multi-pool has no member at that index.
	ErrInvalidPoolIndex = errors.New("invalid pool index")

	// ErrInvalidLoadBalancingStrategy means that a multi-pool's strategy is
	// neither RoundRobin nor LeastTasks.
	ErrInvalidLoadBalancingStrategy = errors.New("invalid load-balancing strategy")

	// ErrInvalidMultiPoolSize means that a multi-pool would have no members, or
	// more than 262,144.
	ErrInvalidMultiPoolSize = errors.New("invalid size for multiple pool")
)

var (
	// ErrInvalidBacklog means that [WithBacklog] was given a negative number.
	ErrInvalidBacklog = errors.New("backlog for pool must not be negative")

	// ErrGoexit is the result of a [Future] whose function called runtime.Goexit.
	ErrGoexit = errors.New("task called runtime.Goexit")
)

// A PanicError is a panic carried from one goroutine to another. It is the
// result of a [Future] whose function panicked, and what [Join] and [For] panic
// with.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // the stack of the goroutine that panicked
}

// Error returns the value and the stack.
func (e *PanicError) Error() string {
	return fmt.Sprintf("task panicked: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns the value if it is an error, and nil otherwise.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// capture must be called while the panicking frames are still on the stack. A
// panic that has been carried before keeps its first stack.
func capture(value any) error {
	if e, ok := value.(*PanicError); ok && e != nil {
		return e
	}
	return &PanicError{Value: value, Stack: debug.Stack()}
}

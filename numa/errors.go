package numa

import "errors"

// These errors come wrapped, with the node, CPU or size at fault: test for them
// with [errors.Is]. A node's pool returns forage's own errors unwrapped.
var (
	// ErrUnknownNode means that the topology has no such node.
	ErrUnknownNode = errors.New("numa: unknown node")

	// ErrNoCPUs means that there is nothing to run on: an empty CPU set, or a
	// node with no CPU that this process may use.
	ErrNoCPUs = errors.New("numa: no usable CPU")

	// ErrForbiddenCPU means that a CPU is absent, offline, or outside the
	// process's affinity or cpuset.
	ErrForbiddenCPU = errors.New("numa: forbidden CPU")

	// ErrPinFailed means that the kernel did not grant a pin. The error wraps
	// the cause too, which is usually [ErrForbiddenCPU].
	ErrPinFailed = errors.New("numa: pin failed")

	// ErrInvalidSize means that the size of a pool or a buffer is out of range.
	ErrInvalidSize = errors.New("numa: invalid size")

	// ErrFreed means that a buffer has been freed already.
	ErrFreed = errors.New("numa: buffer already freed")
)

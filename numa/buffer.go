package numa

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
)

// maxBuffer is the size of the largest buffer: 1 TiB, where an int holds that.
const maxBuffer = min(1<<40, math.MaxInt)

// A Buffer is memory bound to a node. It lies outside the Go heap, so it must
// hold no Go pointers, does not count towards GOMEMLIMIT, and lasts until Free.
type Buffer struct {
	node int
	data atomic.Pointer[[]byte] // nil once freed
}

// Alloc returns size zeroed bytes whose pages come from node and from no other,
// whichever thread touches them. The size is from 1 byte to 1 TiB. Each buffer
// is a mapping of whole pages, so allocate a few large ones.
//
// The kernel supplies each page on first touch. If the node has none left then,
// it swaps or kills a process: it does not turn to another node. Only a cpuset
// that loses the node overrules this, and only until it has the node again;
// pages that were placed or moved elsewhere meanwhile stay there.
//
// Where [Topology.Pinning] reports false the memory is not bound, and off Linux
// it comes from the Go heap.
func (t *Topology) Alloc(node, size int) (*Buffer, error) {
	i, err := t.index(node)
	if err != nil {
		return nil, err
	}
	node = t.nodes[i].ID
	if size < 1 || size > maxBuffer {
		return nil, fmt.Errorf("%w %d: a buffer has 1 to %d bytes", ErrInvalidSize, size, maxBuffer)
	}
	data, err := mapMemory(size)
	if err != nil {
		return nil, fmt.Errorf("numa: allocating %d bytes on node %d: %w", size, node, err)
	}
	if err := t.bind(data, node); err != nil {
		return nil, errors.Join(fmt.Errorf("numa: binding memory to node %d: %w", node, err), unmapMemory(data))
	}
	b := &Buffer{node: node}
	b.data.Store(&data)
	return b, nil
}

func (t *Topology) bind(data []byte, node int) error {
	if !t.pinning {
		return nil
	}
	err := bindMemory(data, node)
	if len(t.nodes) == 1 && errors.Is(err, errors.ErrUnsupported) {
		return nil // the pages have nowhere else to come from
	}
	return err
}

// Node returns the ID of the buffer's node.
func (b *Buffer) Node() int { return b.node }

// Bytes returns the memory, or nil after Free.
func (b *Buffer) Bytes() []byte {
	if data := b.data.Load(); data != nil {
		return *data
	}
	return nil
}

// Free returns the memory to the system. Using a slice from Bytes afterwards
// crashes the program or corrupts it. A second Free returns [ErrFreed].
func (b *Buffer) Free() error {
	data := b.data.Swap(nil)
	if data == nil {
		return fmt.Errorf("%w on node %d", ErrFreed, b.node)
	}
	if err := unmapMemory(*data); err != nil {
		return fmt.Errorf("numa: freeing memory on node %d: %w", b.node, err)
	}
	return nil
}

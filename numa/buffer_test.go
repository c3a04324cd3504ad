package numa

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBufferIsZeroedWritableAndFreedOnce(t *testing.T) {
	topo := discovered(t)
	node := firstRunnable(topo).ID
	for _, size := range []int{1, 4096, 100_001} {
		buf, err := topo.Alloc(node, size)
		require.NoError(t, err)
		assert.Equal(t, node, buf.Node())
		assert.Equal(t, make([]byte, size), buf.Bytes())
		buf.Bytes()[size-1] = 1
		assert.EqualValues(t, 1, buf.Bytes()[size-1])

		assert.NoError(t, buf.Free())
		assert.Nil(t, buf.Bytes())
		assert.ErrorIs(t, buf.Free(), ErrFreed)
	}
}

func TestAllocRefusesBadArguments(t *testing.T) {
	topo := discovered(t)
	tooBig := maxBuffer
	tooBig++ // negative where an int has 32 bits
	for _, size := range []int{0, -1, tooBig} {
		_, err := topo.Alloc(Local, size)
		assert.ErrorIs(t, err, ErrInvalidSize, "size %d", size)
	}
	for _, node := range []int{-1, maxNodes} {
		_, err := topo.Alloc(node, 1)
		assert.ErrorIs(t, err, ErrUnknownNode, "node %d", node)
	}
}

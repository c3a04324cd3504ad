package locks

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/batchlock/testdata/locktest"
)

func TestWaitFree(t *testing.T) {
	locktest.Run(t, turn, func() locktest.Lock { return new(waitFree) })
}

// The holder does not wait for an arrival that has stopped between its swaps.
func TestWaitFreeLeavesLockToLateArrival(t *testing.T) {
	var l waitFree
	late := newNode(nil)
	var prev *link
	l.Do(func() { prev = l.tail.Swap(&late.link) })
	require.Same(t, &l.seat, prev)
	assert.Same(t, &gone, prev.next.Load())
	assert.Same(t, &late.link, l.tail.Load(), "the lock must not look free")
}

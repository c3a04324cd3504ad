package numa

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// patience bounds a wait that only a bug can make long.
const patience = 2 * time.Minute

// newPools makes pools that are released when the test ends.
func newPools(t testing.TB, topo *Topology, size int, options ...forage.Option) *Pools {
	t.Helper()
	pools, err := topo.NewPools(size, options...)
	require.NoError(t, err)
	t.Cleanup(func() {
		for _, p := range pools.All() {
			if !p.IsClosed() {
				assert.NoError(t, p.ReleaseTimeout(patience))
			}
		}
	})
	return pools
}

func firstRunnable(topo *Topology) Node {
	return topo.nodes[slices.IndexFunc(topo.nodes, func(n Node) bool { return len(n.CPUs) > 0 })]
}

// onPaper has nodes 0 and 8 with CPUs and node 255 without, and does not pin.
func onPaper(t *testing.T) *Topology {
	topo, err := readTopology(oddMachine(), list(t, "0-7"))
	require.NoError(t, err)
	topo.pinning = false
	return topo
}

// submitForms are the ways to hand one task to a node.
var submitForms = map[string]func(ps *Pools, node int, task func()) error{
	"Submit":    (*Pools).Submit,
	"TrySubmit": (*Pools).TrySubmit,
	"SubmitContext": func(ps *Pools, node int, task func()) error {
		return ps.SubmitContext(context.Background(), node, task)
	},
	"SubmitBatch": func(ps *Pools, node int, task func()) error {
		_, err := ps.SubmitBatch(context.Background(), node, []func(){task})
		return err
	},
}

func TestNewPoolsRefusesBadArguments(t *testing.T) {
	topo := onPaper(t)
	for _, size := range []int{0, -1, MaxWorkers/2 + 1} {
		_, err := topo.NewPools(size)
		assert.ErrorIs(t, err, ErrInvalidSize)
		assert.ErrorContains(t, err, "1 to 4096")
	}
	_, err := topo.NewPools(1, forage.WithExpiryDuration(-1))
	assert.Equal(t, forage.ErrInvalidPoolExpiry, err)
	_, err = new(Topology).NewPools(1)
	assert.ErrorIs(t, err, ErrNoCPUs)
}

func TestSubmitFindsItsNodeOrSaysWhyNot(t *testing.T) {
	for name, submit := range submitForms {
		t.Run(name, func(t *testing.T) {
			pools := newPools(t, onPaper(t), 1)
			var ran atomic.Int32
			task := func() { ran.Add(1) }
			assert.ErrorIs(t, submit(pools, 1, task), ErrUnknownNode)
			assert.ErrorIs(t, submit(pools, -1, task), ErrUnknownNode)
			assert.EqualError(t, submit(pools, 255, task), "numa: no usable CPU on node 255")
			require.NoError(t, submit(pools, 8, task))
			require.NoError(t, pools.ReleaseTimeout(patience))
			assert.Equal(t, forage.ErrPoolClosed, submit(pools, 8, task))

			assert.EqualValues(t, 1, ran.Load())
			completed := map[int]uint64{}
			for _, p := range pools.All() {
				completed[p.Node()] = p.Stats().Completed
			}
			assert.Equal(t, map[int]uint64{0: 0, 8: 1}, completed)
		})
	}
}

func TestPoolHasTheUsualLimitsAndControls(t *testing.T) {
	topo := discovered(t)
	synctest.Test(t, func(t *testing.T) {
		pools := newPools(t, topo, 1)
		p := pools.All()[0]
		gate := make(chan struct{})
		hold := func() { <-gate }
		require.NoError(t, p.Submit(hold))
		assert.Equal(t, []int{1, 1, 0}, []int{p.Cap(), p.Running(), p.Free()})

		assert.Equal(t, forage.ErrPoolOverload, p.TrySubmit(hold))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Equal(t, context.DeadlineExceeded, p.SubmitContext(ctx, hold))
		assert.Equal(t, context.DeadlineExceeded, pools.Wait(ctx))

		go func() { assert.NoError(t, p.Submit(hold)) }()
		synctest.Wait()
		assert.Equal(t, 1, p.Waiting())
		assert.ErrorIs(t, p.Tune(0), ErrInvalidSize)
		assert.ErrorIs(t, p.Tune(MaxWorkers+1), ErrInvalidSize)
		require.NoError(t, p.Tune(2))
		synctest.Wait()
		assert.Equal(t, 2, p.Stats().Busy)

		close(gate)
		require.NoError(t, pools.ReleaseContext(t.Context()))
		pools.Reboot()
		require.NoError(t, p.Submit(nil))
		require.NoError(t, p.Wait(t.Context()))
		s := p.Stats()
		assert.Equal(t, []uint64{3, 2, 0, 0}, []uint64{s.Completed, s.Rejected, s.Panicked, p.Unpinned()})
	})
}

func TestReleaseTimeoutClosesAllAndNamesTheLateNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pools := newPools(t, onPaper(t), 1)
		gate := make(chan struct{})
		defer close(gate)
		require.NoError(t, pools.Submit(0, func() { <-gate }))

		result := make(chan error)
		go func() { result <- pools.ReleaseTimeout(time.Second) }()
		synctest.Wait()
		assert.Equal(t, forage.ErrPoolClosed, pools.Submit(8, nil), "open while node 0 drains")
		err := <-result
		assert.ErrorIs(t, err, forage.ErrTimeout)
		assert.EqualError(t, err, "node 0: "+forage.ErrTimeout.Error())
	})
}

package contract

// Promise 3, the limit is exact: never more than size tasks at once, and never
// a refusal or a block while there is room.

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestLimitIsNeverPassed(t *testing.T) {
	setProcs(t, 4)
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		for _, size := range []int{1, 2, 7} {
			p := k.open(t, size)
			var g gauge
			submit := func() {
				for range scaled(500) {
					assert.NoError(t, p.Submit(g.task))
					_ = p.TrySubmit(g.task)
				}
			}
			together(0, submit, submit, submit, submit)
			drain(t, p)
			require.LessOrEqual(t, g.most(), size)
			requireRoom(t, p, size)
		}
	})
}

func TestLimitAdmitsExactlySizeOfManyCallers(t *testing.T) {
	setProcs(t, 4)
	eachKind(t, func(t *testing.T, k kind) {
		const size = 24
		p := k.open(t, size, forage.WithNonblocking(true))
		for round := range scaled(100) {
			// Even rounds offer just what fits, so no call may be refused.
			each := size/4 + round%2*3
			g := newGate(t)
			var accepted atomic.Int64
			submit := func() {
				for range each {
					if p.Submit(g.task) == nil {
						accepted.Add(1)
					}
				}
			}
			together(round, submit, submit, submit, submit)
			require.EqualValues(t, size, accepted.Load())
			require.Equal(t, size, g.held())
			g.open()
			drain(t, p)
		}
	})
}

// Calls that are refused must not take room from one that fits, even briefly.
func TestLimitIsNotTakenUpByRefusedCalls(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 2)
		for round := range scaled(300) {
			g := occupy(t, p, 2)
			var accepted atomic.Int64
			try := func() {
				if p.TrySubmit(g.task) == nil {
					accepted.Add(1)
				}
			}
			together(round, try, try, func() { g.pass <- struct{}{} }, try)
			synctest.Wait()
			try()
			require.EqualValues(t, 1, accepted.Load())
			g.open()
			drain(t, p)
		}
	})
}

func TestLimitBlocksOnlyWhenFull(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 3)
		g := occupy(t, p, 2)
		beginSubmit(p, g.task).requireReturned(t, nil)
		fourth := beginSubmit(p, g.task)
		fourth.requireBlocked(t)
		g.let(1)
		fourth.requireReturned(t, nil)
		require.Equal(t, 3, g.held())
	})
}

func TestLimitAfterShrinkingABusyPool(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 8)
		g := newGate(t)
		for range 8 {
			require.NoError(t, p.Submit(g.task))
		}
		p.Tune(2)
		require.Equal(t, 8, g.held(), "tasks already accepted still run")
		late := beginSubmit(p, g.task)
		g.let(6)
		late.requireBlocked(t)
		g.let(1)
		late.requireReturned(t, nil)
		require.Equal(t, 2, g.held())
	})
}

// One worker runs the short tasks and then blocks in the last.
func TestLimitFreesASlotAsSoonAsItsTaskReturns(t *testing.T) {
	setProcs(t, 1)
	eachKind(t, func(t *testing.T, k kind) {
		const size = 50
		p := k.open(t, size)
		g := newGate(t)
		_, err := p.SubmitBatch(context.Background(), append(slices.Repeat([]func(){nothing}, size-1), g.task))
		require.NoError(t, err)
		requireRoom(t, p, size-1)
	})
}

func TestLimitMakesATryLock(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, forage.WithNonblocking(true))
		for range scaled(1000) {
			unlock := make(chan struct{})
			require.NoError(t, p.Submit(func() { <-unlock }))
			err := p.Submit(never(t))
			close(unlock)
			same(t, forage.ErrPoolOverload, err)
			drain(t, p)
		}
	})
}

func TestLimitMakesATryLockUnderContention(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, forage.WithNonblocking(true))
		guarded, each := 0, scaled(500)
		contend := func() {
			for range each {
				for p.Submit(func() { guarded++ }) != nil {
					runtime.Gosched()
				}
			}
		}
		together(0, contend, contend, contend)
		drain(t, p)
		require.Equal(t, 3*each, guarded)
	})
}

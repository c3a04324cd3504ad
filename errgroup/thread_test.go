//go:build !explore

package errgroup_test

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/errgroup"
)

// Only the goroutine that has locked a thread can run on it, so goroutines stand for threads.
func TestATaskThatReturnsLockedIsTheLastOnItsThread(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		for _, limit := range []int{-1, 1, 3} {
			var locked sync.Map
			var ran, inherited atomic.Int64
			g := m.limited(limit)
			task := func() error {
				self := goroutine()
				if _, ok := locked.Load(self); ok {
					inherited.Add(1)
				}
				if ran.Add(1)%100 != 0 {
					return nil
				}
				runtime.LockOSThread()
				locked.Store(self, true)
				return errFirst
			}
			for range 2 { // The first round shows that the tasks are short.
				for range 500 {
					g.Go(task)
				}
				require.Equal(t, errFirst, g.Wait())
			}
			assert.EqualValues(t, 1000, ran.Load(), "limit %d", limit)
			assert.Zero(t, inherited.Load(), "limit %d", limit)
		}
	})
}

func TestPanicOnFaultEndsWithItsTask(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		var inherited atomic.Int64
		g := m.limited(3)
		for range 1000 {
			g.Go(func() error {
				if debug.SetPanicOnFault(true) {
					inherited.Add(1)
				}
				return nil
			})
		}
		require.NoError(t, g.Wait())
		assert.Zero(t, inherited.Load())
	})
}

func TestWhatATaskLeavesToAPool(t *testing.T) {
	nothing := func() {}
	balanced := func() { runtime.LockOSThread(); runtime.UnlockOSThread() }
	for name, c := range map[string]struct {
		before, task func() // a task of the pool, and then one of the group
		stays        bool
	}{
		"a lock":                    {nothing, runtime.LockOSThread, false},
		"a lock on a locked worker": {runtime.LockOSThread, runtime.LockOSThread, false},
		"no lock":                   {nothing, balanced, true},
		"only the worker's lock":    {runtime.LockOSThread, balanced, true},
	} {
		t.Run(name, func(t *testing.T) {
			if c.stays {
				errgroup.SkipUnlessSharing(t)
			}
			synctest.Test(t, func(t *testing.T) {
				pool := newPool(t, 1)
				var groups, next string
				var panicOnFault bool
				require.NoError(t, pool.Submit(c.before))
				synctest.Wait()
				g := mode{pool}.group()
				g.Go(func() error { groups = goroutine(); debug.SetPanicOnFault(true); c.task(); return nil })
				require.NoError(t, g.Wait())
				synctest.Wait()
				require.NoError(t, pool.Submit(func() { next, panicOnFault = goroutine(), debug.SetPanicOnFault(false) }))
				require.NoError(t, pool.Wait(t.Context()))
				assert.Equal(t, c.stays, next == groups)
				assert.False(t, panicOnFault)
				assert.EqualValues(t, 3, pool.Stats().Completed)
				assert.Zero(t, pool.Stats().Panicked)
			})
		})
	}
}

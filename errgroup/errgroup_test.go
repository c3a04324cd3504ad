//go:build !explore

package errgroup_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/errgroup"
)

func TestZeroGroup(t *testing.T) {
	var g errgroup.Group
	require.NoError(t, g.Wait())
	ran := [2]bool{}
	g.Go(func() error { ran[0] = true; return nil })
	assert.True(t, g.TryGo(func() error { ran[1] = true; return errFirst }))
	assert.Same(t, errFirst, g.Wait())
	assert.Equal(t, [2]bool{true, true}, ran)
}

func TestTasksStillRunAfterAnError(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g, _ := m.withContext(t.Context())
		g.SetLimit(1)
		h, ran := make(hold), 0
		count := func() error { ran++; return nil }
		g.Go(h.task)
		aside(func() { g.Go(count) })
		h.end(errFirst)
		g.Go(count)
		synctest.Wait()
		assert.True(t, g.TryGo(count))
		assert.Same(t, errFirst, g.Wait())
		assert.Equal(t, 3, ran)
	})
}

func TestFirstErrorIsResultAndCauseAndSticks(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g, ctx := m.withContext(t.Context())
		older, newer := make(hold), make(hold)
		g.Go(older.task)
		g.Go(newer.task)
		assert.NoError(t, ctx.Err())
		newer.end(errFirst)
		assert.Same(t, errFirst, context.Cause(ctx), "before Wait")
		older.end(errSecond)
		assert.Same(t, errFirst, g.Wait())

		for _, later := range []error{nil, errSecond} {
			g.Go(failWith(later))
			assert.Same(t, errFirst, g.Wait())
		}
		assert.Same(t, errFirst, context.Cause(ctx))
		assert.Equal(t, context.Canceled, ctx.Err())
	})
}

func TestRacingErrorsAgreeWithTheCause(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		for range 300 {
			g, ctx := m.withContext(t.Context())
			together := meet(2)
			g.Go(func() error { _ = together(); return errFirst })
			g.Go(func() error { _ = together(); return errSecond })
			err := g.Wait()
			require.Error(t, err)
			require.Same(t, err, context.Cause(ctx))
		}
	})
}

// A slowParent is a context whose children stall while they are cancelled.
type slowParent struct {
	context.Context
	done, proceed chan struct{}
}

func (p slowParent) Done() <-chan struct{} { return p.done }

func (p slowParent) AfterFunc(func()) (stop func() bool) {
	return func() bool { <-p.proceed; return true }
}

func TestContextIsCancelledBeforeTheSlotIsFreed(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		parent := slowParent{context.Background(), make(chan struct{}), make(chan struct{})}
		g, ctx := m.withContext(parent)
		g.SetLimit(1)
		g.Go(failWith(errFirst))
		synctest.Wait()
		assert.False(t, g.TryGo(succeed), "the slot is free while cancel is in progress")
		close(parent.proceed)
		var seen error
		g.Go(func() error { seen = context.Cause(ctx); return nil })
		assert.Same(t, errFirst, g.Wait())
		assert.Same(t, errFirst, seen)
	})
}

func TestWaitCancelsTheContext(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g, ctx := m.withContext(t.Context())
		g.Go(succeed)
		synctest.Wait()
		assert.NoError(t, ctx.Err(), "running out of tasks must not cancel")
		assert.NoError(t, g.Wait())
		assert.Equal(t, context.Canceled, context.Cause(ctx))
	})
}

func TestCancelledParentFailsNoTask(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		parent, cancel := context.WithCancelCause(t.Context())
		g, ctx := m.withContext(parent)
		cancel(errSecond)
		ran := false
		g.Go(func() error { ran = true; return nil })
		assert.NoError(t, g.Wait())
		assert.True(t, ran)
		assert.Same(t, errSecond, context.Cause(ctx))
	})
}

func TestGoFromATask(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g := m.group()
		var leaves atomic.Int64
		var branch func(depth int)
		branch = func(depth int) {
			if depth == 0 {
				leaves.Add(1)
				return
			}
			for range 2 {
				g.Go(func() error { branch(depth - 1); return nil })
			}
		}
		branch(12)
		assert.NoError(t, g.Wait())
		assert.EqualValues(t, 1<<12, leaves.Load())
	})
}

func TestWaitHasManyCallers(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g, h := m.group(), make(hold)
		g.Go(h.task)
		results := make(chan error, 50)
		for range cap(results) {
			go func() { results <- g.Wait() }()
		}
		synctest.Wait()
		assert.Empty(t, results)
		h.end(errFirst)
		for range cap(results) {
			assert.Same(t, errFirst, <-results)
		}
	})
}

func TestWaitMayRaceWithReuse(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g := m.limited(2)
		var users sync.WaitGroup
		for range 4 {
			users.Go(func() {
				for range 300 {
					ran := false
					g.Go(func() error { ran = true; return nil })
					assert.NoError(t, g.Wait())
					assert.True(t, ran)
				}
			})
		}
		users.Wait()
	})
}

func TestGoexitIsSuccess(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		for _, limit := range []int{-1, 1, 3} {
			g, ctx := m.withContext(t.Context())
			g.SetLimit(limit)
			var ran atomic.Int64
			for i := range 200 {
				g.Go(func() error {
					if ran.Add(1); i%3 != 0 {
						runtime.Goexit()
					}
					return nil
				})
			}
			synctest.Wait()
			assert.NoError(t, ctx.Err())
			assert.NoError(t, g.Wait())
			assert.EqualValues(t, 200, ran.Load())
		}
	})
}

func TestPanicThatTheTaskEndsItselfIsNoCrash(t *testing.T) {
	inBothModes(t, func(t *testing.T, m mode) {
		g := m.group()
		g.Go(func() error {
			defer runtime.Goexit()
			panic("abandoned")
		})
		g.Go(func() (err error) {
			defer func() { err, _ = recover().(error) }()
			panic(errFirst)
		})
		assert.Same(t, errFirst, g.Wait())
	})
}

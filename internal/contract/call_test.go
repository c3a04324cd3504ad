package contract

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestCallReturnsTheErrorOfItsFunction(t *testing.T) {
	onRootAndSub(t, 2, func(t *testing.T, p *forage.Pool) {
		for _, want := range []error{nil, assert.AnError, forage.ErrPoolOverload} {
			err := p.Call(t.Context(), func(ctx context.Context) error {
				assert.Same(t, t.Context(), ctx)
				assert.Equal(t, 1, roomIn(p))
				return want
			})
			assert.Equal(t, want, err)
			assert.Equal(t, 2, roomIn(p))
		}
	})
}

func TestCallFailsAsDoDoes(t *testing.T) {
	never := func(context.Context) error { panic("a refused call ran") }
	onRootAndSub(t, 1, func(t *testing.T, p *forage.Pool) {
		release, err := p.Acquire(t.Context(), 1)
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Equal(t, context.DeadlineExceeded, p.Call(ctx, never), "while it waits")
		release()
		assert.Equal(t, context.DeadlineExceeded, p.Call(ctx, never), "with room")
		p.Release()
		assert.Equal(t, forage.ErrPoolClosed, p.Call(t.Context(), never))
	})
	onRootAndSub(t, 1, func(t *testing.T, p *forage.Pool) {
		assert.Equal(t, forage.ErrPoolOverload, p.Call(t.Context(), func(ctx context.Context) error { return p.Call(ctx, never) }))
	}, forage.WithNonblocking(true))
}

func TestCallWithBadArguments(t *testing.T) {
	p, _ := openPool(t, 1)
	assert.ErrorContains(t, p.Call(t.Context(), nil), "Call called with a nil function")
	var none context.Context
	assert.NoError(t, p.Call(none, context.Cause))
	assert.ErrorContains(t, new(forage.Pool).Call(t.Context(), context.Cause), "NewPool")
}

func TestCallFreesItsSlotAfterAPanic(t *testing.T) {
	onRootAndSub(t, 1, func(t *testing.T, p *forage.Pool) {
		assert.PanicsWithValue(t, "on purpose", func() {
			_ = p.Call(t.Context(), func(context.Context) error { panic("on purpose") })
		})
		assert.Equal(t, 1, roomIn(p))
	}, forage.WithAdaptiveLimit(1))
}

func TestCallTellsAnAdaptiveLimitOfOverload(t *testing.T) {
	for err, limit := range map[error]int{
		forage.ErrPoolOverload:                             1,
		fmt.Errorf("upstream: %w", forage.ErrPoolOverload): 1,
		fmt.Errorf("query: %w", context.DeadlineExceeded):  1,
		context.Canceled:                                   8,
		assert.AnError:                                     8,
	} {
		t.Run(err.Error(), func(t *testing.T) {
			onRootAndSub(t, 8, func(t *testing.T, p *forage.Pool) {
				stopAnswering(t, p, func(_ context.Context, p *forage.Pool, f func()) error {
					assert.Equal(t, err, p.Call(t.Context(), func(context.Context) error { f(); return err }))
					return nil
				})
				assert.Equal(t, limit, p.Stats().Limit)
			}, forage.WithAdaptiveLimit(1))
		})
	}
}

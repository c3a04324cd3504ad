package contract

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestNilContextIsNeverDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			none context.Context
			ran  int
		)
		p, err := forage.NewPool(1)
		require.NoError(t, err)
		defer p.Release()
		task := func() { ran++ }
		require.NoError(t, p.SubmitContext(none, task))
		_, err = p.SubmitBatch(none, []func(){task, task})
		require.NoError(t, err)
		_, err = forage.Async(none, p, func(ctx context.Context) (int, error) { return 0, ctx.Err() }).Wait(none)
		require.NoError(t, err)
		require.NoError(t, p.Wait(none))
		assert.Equal(t, 3, ran)
	})
}

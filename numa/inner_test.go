package numa

import (
	"path"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func scan()  { time.Sleep(time.Minute) }
func merge() { time.Sleep(time.Minute) }

func TestLongestNamesTheTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPools(t, onPaper(t), 5, forage.WithTimings(true)).All()[0]
		require.NoError(t, p.Submit(nil))
		synctest.Wait()
		require.NoError(t, p.Submit(scan))
		require.NoError(t, p.SubmitContext(t.Context(), scan))
		require.NoError(t, p.TrySubmit(scan))
		n, err := p.SubmitBatch(t.Context(), []func(){scan, merge})
		require.NoError(t, err)
		assert.Equal(t, 2, n)
		assert.Equal(t, forage.ErrPoolOverload, p.TrySubmit(scan))
		time.Sleep(time.Second)

		got := map[string]time.Duration{}
		for _, task := range p.Longest(9) {
			got[path.Base(task.Func)] += task.Age
		}
		assert.Equal(t, map[string]time.Duration{"numa.scan": 4 * time.Second, "numa.merge": time.Second}, got)

		time.AfterFunc(90*time.Second, p.Release)
		n, err = p.SubmitBatch(t.Context(), []func(){scan, scan, scan, scan, scan, merge})
		assert.Equal(t, forage.ErrPoolClosed, err)
		assert.Equal(t, 5, n)
		require.NoError(t, p.Wait(t.Context()))
		assert.Equal(t, 10*time.Minute, p.Stats().RunTime.Sum)
	})
}

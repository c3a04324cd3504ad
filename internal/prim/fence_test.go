//go:build linux && !android && (amd64 || arm64) && !race && !purego && !explore && !census

package prim

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// A store can wait in its core's buffer while a later load goes ahead. Then the
// busy side has passed a step without seeing the flag, and the rare side reads an
// earlier one.
func TestFenceOrdersALightStore(t *testing.T) {
	const query = 0
	if commands, _, errno := unix.Syscall(unix.SYS_MEMBARRIER, query, 0, 0); errno != 0 || commands&privateExpedited == 0 {
		t.Skip("the kernel has no expedited membarrier")
	}
	require.Eventually(t, CanFence, time.Minute, time.Millisecond)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))

	cold := make([]byte, 16<<20) // Stores that miss the cache hold up those behind them.
	for deadline := time.Now().Add(200 * time.Millisecond); time.Now().Before(deadline); {
		var (
			step   = new([16]Int64) // apart from flag
			flag   = new([16]Bool)
			passed int64
			wg     sync.WaitGroup
		)
		wg.Go(func() {
			i := int64(1)
			for StoreLight(&step[0], i); !flag[0].Load(); StoreLight(&step[0], i) {
				i++
				cold[rand.N(len(cold))] = 1
			}
			passed = i - 1
		})
		for step[0].Load() < 100 {
			runtime.Gosched()
		}
		flag[0].Swap(true)
		fenced := Fence()
		seen := step[0].Load()
		wg.Wait()
		require.True(t, fenced)
		require.GreaterOrEqual(t, seen, passed)
	}
}

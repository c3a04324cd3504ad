package sync

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSpinLockExcludes(t *testing.T) {
	lock, n := NewSpinLock(), 0
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 200 {
				lock.Lock()
				seen := n
				runtime.Gosched() // invite the others in
				n = seen + 1
				lock.Unlock()
			}
		})
	}
	wg.Wait()
	assert.Equal(t, 8*200, n)
}

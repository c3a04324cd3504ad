//go:build !explore

package errgroup

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/forage/forage/internal/handoff"
)

// blockedWorker waits until a worker is asleep on a group's lock, and returns its stack.
func blockedWorker() string {
	for buf := make([]byte, 1<<20); ; runtime.Gosched() {
		for stack := range strings.SplitSeq(string(buf[:runtime.Stack(buf, true)]), "\n\n") {
			if strings.Contains(stack, "[sync.Mutex.Lock") && strings.Contains(stack, "(*Group).next") {
				return stack
			}
		}
	}
}

func TestAWorkerBacksOffUnlessItHasAdmittedACaller(t *testing.T) {
	for _, woken := range []*handoff.Woken{nil, new(handoff.Woken)} {
		g := &Group{taskQueue: taskQueue{active: 1}}
		g.mu.Lock()
		go g.next(&worker{woken: woken}, nil)
		assert.Equal(t, woken == nil, strings.Contains(blockedWorker(), "lockWithBackoff"))
		g.mu.Unlock()
		assert.NoError(t, g.Wait())
	}
}

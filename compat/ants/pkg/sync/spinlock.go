// Package sync stands in for github.com/panjf2000/ants/v2/pkg/sync, for the
// programs that borrow its lock. Forage itself does not use it.
package sync

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// NewSpinLock returns an unlocked lock whose waiters yield the processor but
// never park. It suits only sections that are short and do not block;
// a [sync.Mutex] is usually better.
func NewSpinLock() sync.Locker { return new(spinLock) }

type spinLock struct{ held atomic.Bool }

func (l *spinLock) Lock() {
	// Waiters only read, so they do not take the cache line from the holder.
	for l.held.Load() || l.held.Swap(true) {
		runtime.Gosched()
	}
}

func (l *spinLock) Unlock() { l.held.Store(false) }

//go:build !explore && !census && !race

package errgroup

import (
	"runtime"
	"sync"

	"github.com/forage/forage/internal/prim"
)

// standBack is a microsecond or two, in turns of an empty loop. It is set by
// tiny-100k in bench/groups.
const standBack = 5000

// lockOrStandBack locks mu for a worker between tasks. If mu is taken, it first
// lets the other side run a streak of operations with the cache line to itself.
// Left alone, Lock would sleep, for it does not spin while a goroutine (our
// successor) is runnable, and every Unlock would then have to wake someone.
func lockOrStandBack(mu *prim.Mutex) {
	if mu.TryLock() {
		return
	}
	for i := range standBack {
		runtime.KeepAlive(i)
	}
	mu.Lock()
}

// A bell wakes one goroutine. It is a sync.Cond because that, unlike a channel,
// belongs to no testing/synctest bubble: any group may borrow it next.
type bell struct {
	cond sync.Cond
	lock oneWay
}

// unlockAndWait unlocks mu and sleeps until ring, which happens before it
// returns.
func (b *bell) unlockAndWait(mu *prim.Mutex) {
	b.lock.mu = mu
	b.cond.L = &b.lock
	b.cond.Wait()
}

// ring ends the wait in progress. The caller holds the same mu.
func (b *bell) ring() { b.cond.Signal() }

// A oneWay lets a sync.Cond give up a lock, and not take it back.
type oneWay struct{ mu *prim.Mutex }

func (o *oneWay) Unlock() { o.mu.Unlock() }
func (o *oneWay) Lock()   { o.mu = nil } // a spare bell must not keep its Group alive

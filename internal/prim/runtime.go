//go:build !explore

package prim

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"time"
)

// Exploring reports whether this is the explorer's build, in which queues and
// budgets shrink so that a few tasks reach their edges.
const Exploring = false

// Go runs f on a new goroutine.
func Go(f func()) { go f() }

// Yield lets other goroutines run.
func Yield() { runtime.Gosched() }

// Rand returns a random number in [0, n).
func Rand(n int) int { return rand.IntN(n) }

// A Clock measures time from its start. Each pool has its own, so that a pool
// inside a testing/synctest bubble reads only the bubble's time.
type Clock struct{ start time.Time }

// NewClock starts a clock.
func NewClock() Clock { return Clock{time.Now()} }

// Now returns the time since c started.
func (c *Clock) Now() time.Duration { return time.Since(c.start) }

// A Timer is a call that AfterFunc has scheduled. Only Stop and Reset are used.
type Timer = time.Timer

// AfterFunc calls f on a new goroutine once d has passed.
func AfterFunc(d time.Duration, f func()) *Timer { return time.AfterFunc(d, f) }

// A Parker puts one goroutine to sleep until another wakes it. Each Unpark
// pairs with exactly one Park, and either may come first.
type Parker struct{ token chan struct{} }

// NewParker returns a Parker with no wake-up pending.
func NewParker() Parker { return Parker{make(chan struct{}, 1)} }

// Park waits for Unpark.
func (p Parker) Park() { <-p.token }

// ParkUntil waits for Unpark and reports true, or for done to be closed and
// reports false. A nil done is never closed.
func (p Parker) ParkUntil(done <-chan struct{}) bool {
	if done == nil {
		<-p.token
		return true
	}
	select {
	case <-p.token:
		return true
	case <-done:
		return false
	}
}

// Unpark ends the current or the next Park. It never blocks.
func (p Parker) Unpark() { p.token <- struct{}{} }

// A Cache keeps spare values until the collector wants them back. It may take
// a lock, so it must not be used while pinned.
type Cache[T any] struct{ pool sync.Pool }

// Get returns a spare value, or nil.
func (c *Cache[T]) Get() *T {
	v, _ := c.pool.Get().(*T)
	return v
}

// Put offers v for reuse.
func (c *Cache[T]) Put(v *T) { c.pool.Put(v) }

//go:build !explore

package errgroup

import "testing"

// SkipUnlessSharing skips a test of the queue in a build that never uses it.
func SkipUnlessSharing(t *testing.T) {
	if ownGoroutines() {
		t.Skip("every task gets a goroutine of its own")
	}
}

// MarkShort makes f known to be short.
func MarkShort(f func() error) { shortTasksOf(f).Renew(clock.Now()) }

// MarkLong undoes MarkShort, for f and any function that shares its record.
func MarkLong(f func() error) { shortTasksOf(f).Clear() }

// Queued counts the tasks that no worker holds.
func Queued(g *Group) int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.queued() {
		return 0
	}
	n := int64(g.tail) - int64(g.head)
	for s := g.last.next; s != g.last; s = s.next {
		n += segmentTasks
	}
	return n
}

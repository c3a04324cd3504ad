package errgroup

import (
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
)

// A sharingState says whether a group's tasks share workers. Package reuse has the rule.
type sharingState uint8

const (
	notSharing       sharingState = iota // each new task's function is looked up, and tasks are queued only for a searching worker
	sharing                              // tasks are short, so they are queued
	successorPending                     // the same, but none has ended since a successor was created
)

// Most groups are too small and brief to learn anything, so what is known is kept
// for each function, by the address of its code. Two that collide only mislead
// each other.
var shortFuncs [64]struct {
	reuse.ShortTasks
	_ [56]byte
}

func shortTasksOf(f func() error) *reuse.ShortTasks {
	return &shortFuncs[prim.CodeOf(f)/16%uintptr(len(shortFuncs))].ShortTasks
}

// shares reports whether f may be queued. It needs g.mu.
func (g *Group) shares(f func() error) bool {
	if g.sharing == notSharing && shortTasksOf(f).Known(&clock) {
		g.sharing = sharing
	}
	return g.sharing != notSharing
}

// stopSharing records that f is not short after all. It needs g.mu, which the caller
// must give up through startWorkersAndUnlock if a task is queued.
func (g *Group) stopSharing(f func() error) {
	g.sharing = notSharing
	shortTasksOf(f).Clear()
}

// coldStart is the extra time that a new goroutine is allowed for its first task,
// which has to grow the stack: see deep-stack in the groups suite.
const coldStart = 5 * time.Microsecond

// sampled returns f, timed. While each task has its own goroutine, nothing else
// would notice that they are short.
func sampled(f func() error) func() error {
	return func() error {
		began := clock.Now()
		err := f()
		if now := clock.Now(); reuse.IsShort(1, now-began-coldStart) {
			shortTasksOf(f).Renew(now)
		}
		return err
	}
}

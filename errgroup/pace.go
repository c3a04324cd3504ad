package errgroup

import (
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
)

// A pace is what a group takes its tasks to be. See package reuse for the rule.
type pace uint8

const (
	unsure  pace = iota // ask about each new task; the queue is empty
	sharing             // short, so they are queued
	relayed             // the same, but none has ended since a successor was created
)

// Most groups are too small and brief to learn anything, so what is known is kept
// for each function, by the address of its code. Two that collide only mislead
// each other.
var trusts [64]struct {
	reuse.Trust
	_ [56]byte
}

func trustIn(f func() error) *reuse.Trust {
	return &trusts[prim.CodeOf(f)/16%uintptr(len(trusts))].Trust
}

// shares reports whether f may be queued. It needs g.mu.
func (g *Group) shares(f func() error) bool {
	if g.pace == unsure && trustIn(f).Holds(&clock) {
		g.pace = sharing
	}
	return g.pace != unsure
}

// distrust ends sharing, which f has not repaid. It needs g.mu, which the caller
// must give up through recruitAndUnlock if a task is queued.
func (g *Group) distrust(f func() error) {
	g.pace = unsure
	trustIn(f).Revoke()
}

// coldStart is how many tasks' time a new goroutine is allowed for its first,
// which has to grow the stack: see deep-stack in bench/groups.
const coldStart = 3

// sampled returns f, timed. While each task has its own goroutine, nothing else
// would notice that they are short.
func sampled(f func() error) func() error {
	return func() error {
		began := clock.Now()
		err := f()
		if now := clock.Now(); reuse.Brisk(coldStart, now-began) {
			trustIn(f).Renew(now)
		}
		return err
	}
}

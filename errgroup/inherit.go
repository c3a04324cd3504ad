package errgroup

import (
	"github.com/forage/forage/internal/osthread"
	"github.com/forage/forage/internal/prim"
)

// A new goroutine inherits some state from its creator. Profiler labels can be read
// and set, so a task carries them to any worker. An exemption from FIPS enforcement
// and the mode of package runtime/secret cannot be set.
var inheritsHiddenState = secretsExist || enforcesFIPS()

// ownGoroutines reports whether every task must run on a goroutine that its own caller
// has started, so that the queue is never used. That is so if a task may have hidden state
// to inherit, or if nobody could tell that the one before has left its thread locked.
func ownGoroutines() bool { return inheritsHiddenState || !osthread.Visible() }

// startOwn runs f, which holds a slot, on a new goroutine.
func (g *Group) startOwn(f func() error) { prim.Go(func() { g.work(f) }) }

// Package compat puts forage, ants, both errgroups and plain goroutines behind one
// small interface, so that one test, benchmark or server runs on each and they
// can be compared on your own tasks.
//
// Every kind reports forage's errors: [forage.ErrPoolOverload] for a refusal
// and [forage.ErrPoolClosed] after release.
//
// Importing this package imports ants, which starts two goroutines.
package compat

import (
	"context"
	"fmt"
	"time"

	xerrgroup "golang.org/x/sync/errgroup"

	"github.com/forage/forage/errgroup"
)

// A Pool runs tasks concurrently. Its methods may be called from any goroutine.
type Pool interface {
	// Submit starts task, first waiting for room if the pool is full. If it
	// returns an error, the task never runs.
	Submit(task func()) error

	// SubmitContext is Submit, but returns ctx.Err() if ctx is done. Only Forage
	// can give up a wait for room; the others look at ctx once, before they wait.
	SubmitContext(ctx context.Context, task func()) error

	// ReleaseContext refuses further tasks, and waits until the accepted ones
	// have ended or ctx is done. On a released pool it returns
	// forage.ErrPoolClosed without waiting.
	ReleaseContext(ctx context.Context) error
}

// Tunable is the rest of what forage and ants have in common. The pools of
// kinds Forage and Ants implement it. See [forage.Pool] for the methods.
type Tunable interface {
	Pool
	Tune(size int)
	Release()
	Reboot()
	IsClosed() bool
	Cap() int
	Free() int
	Running() int
	Waiting() int
}

// A Kind names an implementation of Pool.
type Kind string

// The kinds that New knows.
const (
	Forage         Kind = "forage"
	Ants           Kind = "ants"            // github.com/panjf2000/ants/v2
	Errgroup       Kind = "errgroup"        // golang.org/x/sync/errgroup, with SetLimit
	ForageErrgroup Kind = "forage/errgroup" // the same through forage's package errgroup
	Goroutines     Kind = "go"              // a go statement a task: never full, whatever the Size
)

// Config describes a pool. The zero value is an unlimited one.
type Config struct {
	// Size is the most tasks that run at once. Zero or less is unlimited.
	Size int

	// Nonblocking makes a full pool refuse a task instead of waiting for room.
	Nonblocking bool

	// MaxBlockingTasks, unless zero, is the most submitters that may wait; the
	// next one is refused. An errgroup has no such bound, so there it is an error.
	MaxBlockingTasks int

	// ExpiryDuration is how long an idle worker is kept, by the kinds that keep
	// any. Zero means their default.
	ExpiryDuration time.Duration

	// PanicHandler is given the value of a task's panic. Without one, Forage and
	// Ants log the panic, and the others crash the process.
	PanicHandler func(any)
}

// New returns an open pool of the given kind.
func New(kind Kind, config Config) (Pool, error) {
	switch kind {
	case Forage:
		return newForage(config)
	case Ants:
		return newAnts(config)
	case Errgroup:
		return newErrgroup(new(xerrgroup.Group), config)
	case ForageErrgroup:
		return newErrgroup(new(errgroup.Group), config)
	case Goroutines:
		return newGoroutines(config), nil
	}
	return nil, fmt.Errorf("compat: unknown kind of pool %q: want %s, %s, %s, %s or %s",
		kind, Forage, Ants, Errgroup, ForageErrgroup, Goroutines)
}

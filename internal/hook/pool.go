package hook

import "context"

// A Pool is what this project's other packages may ask of a pool, whose public type is
// P. NewPool or Sub must have made the pool.
type Pool[P any] interface {
	// Timed reports whether the pool has timings, and so a use for names.
	Timed() bool

	// Rename returns another handle to the pool, whose tasks have the given name.
	Rename(*Name) P

	// NewJob returns a job whose workers call work.
	NewJob(work func()) Job

	// Limit returns the least size of the pool and those above it, or -1 if none has one.
	Limit() int

	// StrictLimit reports whether the pool has WithStrictLimit.
	StrictLimit() bool

	// CallerLabels reports whether the pool has WithCallerLabels.
	CallerLabels() bool

	// Adaptive reports whether the pool or one above it has WithAdaptiveLimit.
	Adaptive() bool

	// Do is the pool's Do, for a function that tells how its call went.
	Do(ctx context.Context, f func(Outcome)) error

	// Acquire is the pool's Acquire for one slot, whose holder tells how its call went.
	// As in Do, ctx is that of the whole call, and not only of the wait.
	Acquire(ctx context.Context) (o Outcome, release func(), err error)
}

// An Outcome tells the adaptive limits above a running call how it went. Any goroutine
// may call its methods, any number of times. They do nothing once the slot is free.
type Outcome interface {
	// Overloaded says that the backend refused the call, or did not answer in time.
	Overloaded()

	// Streaming says that the call has begun its answer, and may now stay open for any
	// time. It keeps its slot, but its length says nothing of the backend's load.
	Streaming()
}

// A Handle is embedded in forage.Pool. It adds no exported name there.
type Handle[P any] struct{ pool Pool[P] }

// NewHandle returns a Handle for which PoolOf returns pool.
func NewHandle[P any](pool Pool[P]) Handle[P] { return Handle[P]{pool} }

func (h Handle[P]) hooked() Pool[P] { return h.pool }

// A Public is a *forage.Pool, which this package cannot import.
type Public[P any] interface {
	comparable
	hooked() Pool[P]
}

// PoolOf returns the hooks of p, or nil if NewPool or Sub did not make it.
func PoolOf[P Public[P]](p P) Pool[P] {
	var none P
	if p == none {
		return nil
	}
	return p.hooked()
}

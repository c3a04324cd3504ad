package hook

import "context"

// Slots is what packages keyed and stream need of a pool beyond its API. A key's tasks
// are accepted once, yet take a slot many times, and only the first may be refused.
type Slots interface {
	// Invite is SubmitContext for a task that may cease to be wanted. If it could
	// come to wait in a backlog, withdraw is not nil, and ends it unrun unless a
	// worker has it. Such tasks are taken in order.
	Invite(ctx context.Context, task func()) (withdraw func(), err error)

	// CallerLabels reports whether the pool has WithCallerLabels.
	CallerLabels() bool

	// Try is TrySubmit for a caller who will go on to wait: a failure is not
	// counted as a rejection.
	Try(task func()) error

	// Contended reports whether a slot is wanted: a submitter is blocked, a
	// backlog has tasks waiting, or the pool runs more tasks than its new size.
	Contended() bool

	// Requeue submits the rest of the calling task, which must be one of the
	// pool's and about to end. It neither blocks nor fails. The rest waits its turn
	// for a slot, whatever the options say and even if the pool is closed, and
	// the pool's Wait and ReleaseTimeout wait for it.
	Requeue(rest func())
}

// SlotsOf returns the Slots of a *forage.Pool, or nil if NewPool did not make it.
// Package forage sets it during initialization.
var SlotsOf func(pool any) Slots

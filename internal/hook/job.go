package hook

import (
	"context"
	"time"

	"github.com/forage/forage/internal/prim"
)

// A Job borrows a pool's slots for work that is divided into pieces, as Chromium's
// PostJob does. It says how many workers it could use. Each that the pool grants
// calls the job's function, which runs pieces and asks between them whether to stop.
//
// A job has at most one place in the pool's line, however many workers it wants. That
// place is not a blocked caller: it is not counted as waiting, bounded by the pool's
// options or shed, unless Block makes it one. Any goroutine may call the methods, and
// only Submit blocks.
type Job interface {
	// Request asks for n more workers. While the pool is released, the requests that have
	// no slot are suspended, and Reboot puts them back in line.
	Request(n int) Status

	// Pending returns the number of requests whose workers have not started.
	Pending() int64

	// OnIdle has f called, with no lock held, whenever a worker has freed its slot and
	// no other is running. It must come before the first Request, and the job must not
	// use Submit. While the job holds no slot, its requests then wait for Block.
	OnIdle(f func())

	// Block is for a job that has called OnIdle. If the job has requests and no slot,
	// Block gives up its place in line, if any, and submits one request as SubmitContext
	// would. If that has to wait, the result is a function that does the waiting, which
	// some goroutine must call at once. An error from either ends all of the job's
	// requests, and is left for Refuse. ctx must be done before Cancel is called.
	Block(ctx context.Context) (wait func() error, err error)

	// StartTurn returns the turn of a worker that begins now.
	StartTurn() Turn

	// ShouldYield reports whether a worker's turn is over and its slot or its P is
	// wanted, or the pool has shrunk. With timings every turn ends, because a worker
	// that stayed would look like a hung task. The same goes for an adaptive limit.
	ShouldYield(Turn) bool

	// Requeue asks for a worker in place of the caller, which must be one of the
	// job's and about to return, panic or exit. The pool's Wait sees no gap between
	// the two. If the job has no other request, this one is served even after Release.
	// Otherwise it is suspended with the other.
	//
	// The request is made once the caller's slot is free. Only a root pool with
	// neither timings nor labels has no way to tell when that is, and there it is
	// made at once.
	Requeue()

	// Cancel withdraws the requests that have not started, and ignores later ones.
	// One that a worker has seen may still call the job's function. A request that
	// had a slot counts as a completed task, and any other as nothing.
	Cancel()

	// GiveUp is for a job that will not wait any longer. If the job is in line, it is
	// cancelled and counted as one refusal, and the result is the pool's error.
	GiveUp() error

	// Submit submits task as SubmitContext would. Once it runs it is one of the job's
	// workers, and may call Requeue. An error is left for Refuse.
	Submit(ctx context.Context, task func()) error

	// Offer is Submit for a caller that holds a lock, and fails if the pool is full. If the
	// caller is far ahead of the workers, it must Park on pause once it has unlocked.
	Offer(task func()) (pause *prim.Parker, err error)

	// Hold makes the pool's Wait and ReleaseTimeout wait for a piece that runs without
	// a slot, until Unhold. It reports false, and holds nothing, if the pool is closed.
	Hold() bool
	Unhold()

	// Suspend is Hold for accepted work that will need a worker later, so it holds a
	// closed pool too. Only one of the job's workers may call it.
	Suspend()

	// Resume ends a hold, and asks for a worker as Requeue does.
	Resume()

	// Refuse counts an error of Submit, Offer or Block, and returns the error that
	// the user is to see.
	Refuse(error) error
}

// A Status is what became of a request.
type Status uint8

const (
	Pending Status = iota // it has a slot, or follows an earlier request
	InLine                // the pool is full
	Full                  // like InLine, but the pool would have refused a caller
	Closed                // it was not made, because the pool is closed or the job cancelled
)

// A Turn is when a worker began, by its pool's clock. The zero Turn is for a worker
// that has not read the clock: it ends as soon as the slot is wanted, and never for the P.
type Turn time.Duration

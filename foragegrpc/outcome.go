package foragegrpc

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/forage/forage"
)

// deadlineSkew is how much sooner than the server's timer a client's may be seen to fire.
// A client whose deadline passes resets the stream, and the server's context is cancelled
// if the reset wins that race.
const deadlineSkew = 10 * time.Millisecond

// overloaded reports whether work under ctx that ended with err is a sign of overload.
// What a handler returns to a client that has gone says nothing.
func overloaded(ctx context.Context, err error) bool {
	if ctx.Err() != nil {
		deadline, ok := ctx.Deadline()
		return ok && time.Until(deadline) < deadlineSkew
	}
	switch status.Code(err) {
	case codes.ResourceExhausted, codes.Unavailable, codes.DeadlineExceeded:
		return true
	}
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, forage.ErrPoolOverload)
}

package foragegrpc

import (
	"context"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/forage/forage"
)

func TestWhichErrorsAreOverload(t *testing.T) {
	for code := range codes.Unauthenticated + 1 {
		want := code == codes.ResourceExhausted || code == codes.Unavailable || code == codes.DeadlineExceeded
		assert.Equal(t, want, overloaded(t.Context(), status.Error(code, "")), code)
	}
	for err, want := range map[error]bool{context.DeadlineExceeded: true, forage.ErrPoolOverload: true, context.Canceled: false, io.EOF: false} {
		assert.Equal(t, want, overloaded(t.Context(), fmt.Errorf("backend: %w", err)), err)
	}
}

func TestCancellationIsOverloadOnlyAtTheDeadline(t *testing.T) {
	for after, want := range map[time.Duration]bool{0: false, 900 * time.Millisecond: false, 999 * time.Millisecond: true, time.Minute: true} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			time.Sleep(after)
			cancel()
			for _, err := range []error{nil, ctx.Err(), status.Error(codes.Unavailable, "")} {
				assert.Equal(t, want, overloaded(ctx, err), after)
			}
		})
	}
}

package foragehttp

import (
	"bufio"
	"context"
	"net"
	"net/http"

	"github.com/felixge/httpsnoop"

	"github.com/forage/forage/internal/hook"
)

// reportStatus tells an adaptive limit of the status with which a request under ctx was
// answered. Handlers often answer a client that has hung up with 503 or 504, which says
// nothing of the load.
func reportStatus(ctx context.Context, outcome hook.Outcome, status int) {
	switch status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		if ctx.Err() != context.Canceled {
			outcome.Overloaded()
		}
	}
}

// observe returns a ResponseWriter that has the methods of w, and reports to outcome how
// the request under ctx is answered.
func observe(ctx context.Context, outcome hook.Outcome, w http.ResponseWriter) http.ResponseWriter {
	return httpsnoop.Wrap(w, httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) {
				reportStatus(ctx, outcome, status)
				next(status)
			}
		},
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() {
				outcome.Streaming()
				next()
			}
		},
		FlushError: func(next httpsnoop.FlushErrorFunc) httpsnoop.FlushErrorFunc {
			return func() error {
				outcome.Streaming()
				return next()
			}
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) {
				outcome.Streaming()
				return next()
			}
		},
	})
}

package foragehttp

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"time"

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
	if u, ok := w.(unwrapper); ok && onlyUnwraps(w) {
		w = observedBelow{u, ctx, outcome}
	}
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

type unwrapper interface {
	http.ResponseWriter
	Unwrap() http.ResponseWriter
}

// An observedBelow is a middleware's ResponseWriter that leaves flushing and hijacking to
// the one that it wraps, where a ResponseController would do them unobserved.
type observedBelow struct {
	unwrapper
	ctx     context.Context
	outcome hook.Outcome
}

func (w observedBelow) Unwrap() http.ResponseWriter {
	return observe(w.ctx, w.outcome, w.unwrapper.Unwrap())
}

// onlyUnwraps reports whether w has none of the methods that a ResponseController looks for.
func onlyUnwraps(w http.ResponseWriter) bool {
	switch w.(type) {
	case http.Flusher, http.Hijacker, interface{ FlushError() error }, interface{ EnableFullDuplex() error },
		interface{ SetReadDeadline(time.Time) error }, interface{ SetWriteDeadline(time.Time) error }:
		return false
	}
	return true
}

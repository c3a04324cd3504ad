package foragehttp

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

// Transport returns a RoundTripper that sends each request through next while holding a
// slot of pool. The slot is freed when the response's body is closed or read to its end,
// or the request's context is done. So a caller that holds one response open while it sends
// another request can deadlock, as with any semaphore.
//
// A request that gets no slot is not sent, and fails with [forage.ErrPoolOverload],
// [forage.ErrPoolClosed] or its context's error. An adaptive limit takes a 429, 503 or 504,
// or a timeout, as a sign of overload. [forage.Pool.Longest] reports a request by its
// method, host and path.
//
// A nil pool means no limit, and a nil next is [http.DefaultTransport]. Transport panics if
// the pool is a zero Pool.
func Transport(pool *forage.Pool, next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	if pool == nil {
		return next
	}
	if hook.PoolOf(pool) == nil {
		panic("foragehttp: Transport called with a Pool that NewPool did not make")
	}
	return &transport{pool, next}
}

type transport struct {
	pool *forage.Pool
	next http.RoundTripper
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, pool := r.Context(), t.pool
	if r.URL != nil { // Otherwise next has an error for it.
		pool = named(pool, r, r.URL.Host)
	}
	outcome, release, err := hook.PoolOf(pool).Acquire(ctx)
	if err != nil {
		if r.Body != nil {
			r.Body.Close() // as a RoundTripper must
		}
		return nil, err
	}
	var body *heldBody
	defer func() {
		if body == nil {
			release()
		}
	}()
	resp, err := t.next.RoundTrip(r)
	if err != nil || resp == nil {
		reportError(outcome, err)
		return resp, err
	}
	reportStatus(ctx, outcome, resp.StatusCode)
	if !hasBody(r, resp) {
		return resp, nil
	}

	body = &heldBody{ReadCloser: resp.Body, outcome: outcome, release: release}
	if conn, ok := resp.Body.(io.Writer); ok && resp.StatusCode == http.StatusSwitchingProtocols {
		outcome.Streaming()
		resp.Body = heldConn{body, conn} // It outlives ctx.
		return resp, nil
	}
	if resp.ContentLength < 0 {
		outcome.Streaming()
	}
	stop := context.AfterFunc(ctx, release)
	body.release = func() {
		stop()
		release()
	}
	resp.Body = body
	return resp, nil
}

// CloseIdleConnections keeps the method of that name on [http.Client] working.
func (t *transport) CloseIdleConnections() {
	(&http.Client{Transport: t.next}).CloseIdleConnections()
}

// hasBody reports whether there is more of resp to come. Callers often do not close an empty body.
func hasBody(r *http.Request, resp *http.Response) bool {
	return resp.Body != nil && resp.Body != http.NoBody && r.Method != http.MethodHead &&
		!(resp.ProtoMajor == 2 && resp.ContentLength == 0)
}

// reportError tells an adaptive limit of an error that ended a request.
func reportError(outcome hook.Outcome, err error) {
	var netErr net.Error // context.DeadlineExceeded is one.
	if errors.As(err, &netErr) && netErr.Timeout() || errors.Is(err, forage.ErrPoolOverload) {
		outcome.Overloaded()
	}
}

// A heldBody is the body of a response that holds a slot.
type heldBody struct {
	io.ReadCloser
	outcome hook.Outcome
	release func() // may be called many times, from any goroutine
}

func (b *heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		reportError(b.outcome, err)
		b.release()
	}
	return n, err
}

func (b *heldBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// A heldConn is the body of a response that has switched protocols.
type heldConn struct {
	*heldBody
	io.Writer
}

// CloseWrite lets a ReverseProxy pass on a client's half-close.
func (c heldConn) CloseWrite() error {
	if conn, ok := c.Writer.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return http.ErrNotSupported
}

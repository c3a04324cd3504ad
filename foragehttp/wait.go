package foragehttp

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/forage/forage"
)

// bodyDelay is how long a request waits before anything is done about its body. The
// other uploads on an HTTP/2 connection may stall for that long. It is not zero, because
// the pool may call Done and then find a free slot.
const bodyDelay = 10 * time.Millisecond

// A wait is the context under which a request asks for a slot. It is the request's own,
// except that until stop it is also done if the request may wait no longer. The pool calls
// Done only for a caller that has no slot at hand, so a request that has one starts nothing.
type wait struct {
	context.Context // the request's
	w               http.ResponseWriter
	r               *http.Request

	mu      sync.Mutex
	stopped bool               // written by stop
	limited context.Context    // done when the wait must end; set by start, and cleared by stop
	cancel  context.CancelFunc // written by start
	body    *readAhead         // nil unless it is read ahead; written by start and stop
}

var waits = sync.Pool{New: func() any { return new(wait) }}

// newWait returns a wait for r. The caller must finish it.
func newWait(w http.ResponseWriter, r *http.Request) *wait {
	c := waits.Get().(*wait)
	c.Context, c.w, c.r = r.Context(), w, r
	return c
}

func (c *wait) Done() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return c.Context.Done()
	}
	if c.limited == nil {
		c.start()
	}
	return c.limited.Done()
}

// Err returns ErrPoolOverload for a request that may wait no longer, so that the
// pool counts it, and Refuse sees it, as any other refusal.
func (c *wait) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.limited != nil && c.limited.Err() != nil {
		return cmp.Or(c.Context.Err(), forage.ErrPoolOverload)
	}
	return c.Context.Err()
}

// start decides how long the request may wait, and whether its body is read meanwhile.
// The caller holds mu.
func (c *wait) start() {
	r := c.r
	server, _ := c.Value(http.ServerContextKey).(*http.Server)
	server = cmp.Or(server, new(http.Server))
	hasBody, multiplexed := r.ContentLength != 0 && r.Body != nil, r.ProtoMajor == 2
	small := r.ContentLength > 0 && r.ContentLength <= maxReadAhead
	crowds := hasBody && multiplexed && canFillWindow(server, r)
	read := crowds && r.ContentLength <= maxReadAhead || small && hidesHangUp(r)

	timeout := server.WriteTimeout // After that, no answer can be sent.
	if crowds && !read {
		timeout = shorter(timeout, bodyDelay)
	}
	if hasBody && !read && !(small && multiplexed) {
		timeout = shorter(timeout, server.ReadTimeout) // After that, the body cannot be read.
	}
	if timeout > 0 {
		c.limited, c.cancel = context.WithTimeout(c.Context, timeout)
	} else {
		c.limited, c.cancel = context.WithCancel(c.Context)
	}
	if read {
		c.body = startReadAhead(c.w, r, c.cancel)
	}
}

// shorter returns the shorter of two timeouts, where zero or less is none.
func shorter(a, b time.Duration) time.Duration {
	if a <= 0 || b > 0 && b < a {
		return b
	}
	return a
}

// stop is called when the request has a slot or has been refused. It returns the
// ResponseWriter with which to answer.
func (c *wait) stop() http.ResponseWriter {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	if c.limited != nil {
		c.cancel()
		c.limited = nil
	}
	if c.body == nil || !c.body.handOver() {
		c.body = nil
		return c.w
	}
	return c.body.writer()
}

// finish is called once the request has been answered. c must not be used again.
func (c *wait) finish() {
	body := c.body
	*c = wait{}
	waits.Put(c)
	if body != nil {
		body.finish()
	}
}

// hidesHangUp reports whether r is an HTTP/1 request whose unread body keeps the server
// from noticing that the client has gone, and may be read before the handler asks. Reading
// would invite the body of a client that expects "100 Continue". Nor can an HTTP/1 read be
// ended without cancelling the context, so it must not be inside a middleware's Body.
func hidesHangUp(r *http.Request) bool {
	return r.ProtoMajor == 1 && isServers(r.Body) &&
		r.Header.Get("Expect") == "" && r.Header.Get("Upgrade") == "" && r.Method != http.MethodConnect
}

// canFillWindow reports whether r's unread body can take more than one stream's share
// of its HTTP/2 connection's flow-control window. While no waiting request takes
// more, each admitted request has a share through which to read.
func canFillWindow(server *http.Server, r *http.Request) bool {
	var config http.HTTP2Config
	if server.HTTP2 != nil {
		config = *server.HTTP2
	}
	// These are net/http's least values and defaults.
	streams := setting(config.MaxConcurrentStreams, 1, 250)
	perConnection := setting(config.MaxReceiveBufferPerConnection, 1<<16-1, 1<<20)
	unread := setting(config.MaxReceiveBufferPerStream, 1, 1<<20)
	if r.ContentLength > 0 {
		unread = min(unread, r.ContentLength)
	}
	return unread*streams > perConnection
}

// setting returns what net/http makes of a field of HTTP2Config.
func setting(value, least, byDefault int) int64 {
	if value < least || value > math.MaxInt32 {
		return int64(byDefault)
	}
	return int64(value)
}

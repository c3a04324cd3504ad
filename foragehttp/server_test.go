package foragehttp_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/foragehttp"
)

// hangTimeout turns a hang into a failure.
const hangTimeout = 30 * time.Second

// A protocol is the major version of HTTP.
type protocol int

const http1, http2 protocol = 1, 2

func overBoth(t *testing.T, test func(t *testing.T, proto protocol)) {
	t.Run("HTTP1", func(t *testing.T) { test(t, http1) })
	t.Run("HTTP2", func(t *testing.T) { test(t, http2) })
}

type middleware func(*forage.Pool, http.Handler) http.Handler

func always(p *forage.Pool) func(*http.Request) *forage.Pool {
	return func(*http.Request) *forage.Pool { return p }
}

// inEveryForm runs a test on each way to make the middleware, over each protocol.
func inEveryForm(t *testing.T, test func(t *testing.T, proto protocol, limit middleware)) {
	for name, limit := range map[string]middleware{
		"Limit":   foragehttp.Limit,
		"LimitBy": func(p *forage.Pool, h http.Handler) http.Handler { return foragehttp.LimitBy(always(p), h) },
		"Wrap": func(p *forage.Pool, h http.Handler) http.Handler {
			return foragehttp.Limiter{Choose: always(p)}.Wrap(h)
		},
	} {
		t.Run(name, func(t *testing.T) {
			overBoth(t, func(t *testing.T, proto protocol) { test(t, proto, limit) })
		})
	}
}

// A server is a real one on loopback. Over HTTP/2 its client uses one connection.
type server struct {
	*httptest.Server
	t     *testing.T
	proto protocol
	ctx   context.Context // for the client's requests
}

func (p protocol) serve(t *testing.T, h http.Handler, configure ...func(*http.Server)) *server {
	return p.serveOn(t, httptest.NewUnstartedServer(h), configure)
}

// simulate is serve over pipes, for use in simulated time.
func (p protocol) simulate(t *testing.T, h http.Handler, configure ...func(*http.Server)) *server {
	l := &pipeListener{conns: make(chan net.Conn)}
	s := p.serveOn(t, &httptest.Server{Listener: l, Config: &http.Server{Handler: h}}, configure)
	s.Client().Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		l.conns <- far
		return near, nil
	}
	t.Cleanup(func() {
		s.CloseClientConnections()
		time.Sleep(hangTimeout) // for the server's timers
	})
	return s
}

type pipeListener struct {
	conns  chan net.Conn
	closed sync.Once
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func (l *pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *pipeListener) Close() error {
	l.closed.Do(func() { close(l.conns) })
	return nil
}

// dial opens a raw connection to a simulated server, and sends text.
func (s *server) dial(text string) net.Conn {
	conn, err := s.Client().Transport.(*http.Transport).DialContext(s.ctx, "", "")
	require.NoError(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	conn.SetDeadline(time.Now().Add(hangTimeout))
	go io.WriteString(conn, text)
	return conn
}

func (p protocol) serveOn(t *testing.T, s *httptest.Server, configure []func(*http.Server)) *server {
	var protocols http.Protocols
	protocols.SetHTTP1(p == http1)
	protocols.SetUnencryptedHTTP2(p == http2)
	s.Config.Protocols = &protocols
	for _, f := range configure {
		f(s.Config)
	}
	s.Start()
	t.Cleanup(s.Close)
	transport := s.Client().Transport.(*http.Transport)
	transport.Protocols, transport.ExpectContinueTimeout = &protocols, hangTimeout
	if p == http2 {
		transport.MaxConnsPerHost = 1
	}
	ctx, cancel := context.WithTimeout(t.Context(), hangTimeout)
	t.Cleanup(cancel)
	return &server{s, t, p, ctx}
}

// request returns a GET if body is nil, and otherwise a POST.
func (s *server) request(body io.Reader) *http.Request {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	r, err := http.NewRequestWithContext(s.ctx, method, s.URL, body)
	require.NoError(s.t, err)
	return r
}

type answer struct {
	*http.Response
	text string
	err  error
}

// start sends r, and returns a function that waits for the whole answer.
func (s *server) start(r *http.Request) func() answer {
	answers := s.send(r)
	return func() answer {
		s.t.Helper()
		a := <-answers
		require.NoError(s.t, a.err)
		require.EqualValues(s.t, s.proto, a.ProtoMajor)
		return a
	}
}

func (s *server) send(r *http.Request) <-chan answer {
	answers := make(chan answer, 1)
	go func() {
		resp, err := s.Client().Do(r)
		var text []byte
		if err == nil {
			text, err = io.ReadAll(resp.Body)
			resp.Body.Close()
		}
		answers <- answer{resp, string(text), err}
	}()
	return answers
}

func (s *server) get() answer { return s.start(s.request(nil))() }

// pipe returns a body of unknown length that the test writes.
func (s *server) pipe() (io.Reader, *io.PipeWriter) {
	r, w := io.Pipe()
	context.AfterFunc(s.ctx, func() { w.CloseWithError(s.ctx.Err()) })
	return r, w
}

func newPool(t *testing.T, size int, options ...forage.Option) *forage.Pool {
	p, err := forage.NewPool(size, options...)
	require.NoError(t, err)
	t.Cleanup(p.Release)
	return p
}

// hold takes a slot until release is called or the test ends.
func hold(t *testing.T, p *forage.Pool) (release func()) {
	ctx, release := context.WithCancel(t.Context())
	var started sync.WaitGroup
	started.Add(1)
	require.NoError(t, p.Submit(func() {
		started.Done()
		<-ctx.Done()
	}))
	started.Wait()
	return release
}

// until polls, for the pool signals no change in its line.
func until(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, hangTimeout, time.Millisecond, what)
}

func untilWaiting(t *testing.T, p *forage.Pool, n int) {
	t.Helper()
	until(t, "the line has the expected length", func() bool { return p.Waiting() == n })
}

// fullFor returns a pool whose only slot is held for d of simulated time.
func fullFor(t *testing.T, d time.Duration, options ...forage.Option) *forage.Pool {
	p := newPool(t, 1, options...)
	if d > 0 {
		time.AfterFunc(d, hold(t, p))
	}
	return p
}

// waitingOrNot runs a test in simulated time, with a pool that has room and with one that is
// full for a second. The same must hold for both.
func waitingOrNot(t *testing.T, test func(t *testing.T, p *forage.Pool)) {
	for _, d := range []time.Duration{0, time.Second} {
		t.Run("wait="+d.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, fullFor(t, d)) })
		})
	}
}

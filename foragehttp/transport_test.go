package foragehttp_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/foragehttp"
)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (s *server) limitedClient(p *forage.Pool) *http.Client {
	return &http.Client{Transport: foragehttp.Transport(p, s.Client().Transport)}
}

func TestTransportHoldsASlotUntilTheBodyEnds(t *testing.T) {
	for name, end := range map[string]func(body io.ReadCloser, cancel func()){
		"read":      func(body io.ReadCloser, _ func()) { io.ReadAll(body) },
		"closed":    func(body io.ReadCloser, _ func()) { body.Close() },
		"cancelled": func(_ io.ReadCloser, cancel func()) { cancel() },
	} {
		t.Run(name, func(t *testing.T) {
			overBoth(t, func(t *testing.T, proto protocol) {
				synctest.Test(t, func(t *testing.T) {
					p, s := newPool(t, 1, forage.WithTimings(true)), proto.simulate(t, echo)
					ctx, cancel := context.WithCancel(s.ctx)
					defer cancel()
					r := s.request(knownLength("hello")).WithContext(ctx)
					r.URL.Path, r.URL.RawQuery = "/a b", "token=secret"
					resp, err := s.limitedClient(p).Do(r)
					require.NoError(t, err)
					require.Len(t, p.Longest(2), 1)
					assert.Equal(t, "POST "+r.URL.Host+"/a%20b", p.Longest(1)[0].Func)
					end(resp.Body, cancel)
					synctest.Wait()
					assert.Empty(t, p.Longest(1))
					resp.Body.Close()
					assert.EqualValues(t, 1, p.Stats().Completed)
				})
			})
		})
	}
}

func TestTransportFreesTheSlotIfThereIsNoBody(t *testing.T) {
	overBoth(t, func(t *testing.T, proto protocol) {
		s := proto.serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/abort":
				panic(http.ErrAbortHandler)
			case "/redirect":
				http.Redirect(w, r, "/", http.StatusFound)
			case "/none":
				w.WriteHeader(http.StatusNoContent)
			case "/head":
				io.WriteString(w, "hello")
			}
		}))
		p := newPool(t, 1, forage.WithNonblocking(true))
		client := s.limitedClient(p)
		_, err := client.Get(s.URL + "/abort")
		assert.Error(t, err)
		_, err = client.Head(s.URL + "/head")
		assert.NoError(t, err)
		for _, path := range []string{"/redirect", "/none", "/"} {
			_, err = client.Get(s.URL + path)
			assert.NoError(t, err, path)
		}
		assert.PanicsWithValue(t, "boom", func() {
			foragehttp.Transport(p, roundTripFunc(func(*http.Request) (*http.Response, error) { panic("boom") })).RoundTrip(s.request(nil))
		})
		assert.NoError(t, p.Wait(s.ctx))
	})
}

type closeCounter struct {
	io.Reader
	closed int
}

func (c *closeCounter) Close() error {
	c.closed++
	return nil
}

func TestTransportRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		closed := newPool(t, 1)
		closed.Release()
		for p, want := range map[*forage.Pool]error{
			fullFor(t, time.Hour, forage.WithNonblocking(true)):                            forage.ErrPoolOverload,
			fullFor(t, time.Hour, forage.WithShedding(time.Millisecond, time.Millisecond)): forage.ErrPoolOverload,
			fullFor(t, time.Hour): context.DeadlineExceeded,
			closed:                forage.ErrPoolClosed,
		} {
			body := &closeCounter{Reader: knownLength("hello")}
			client := http.Client{Timeout: time.Second, Transport: foragehttp.Transport(p, roundTripFunc(func(*http.Request) (*http.Response, error) {
				t.Error("sent")
				return nil, io.EOF
			}))}
			_, err := client.Post("http://backend.test/", "text/plain", body)
			assert.ErrorIs(t, err, want)
			assert.Equal(t, 1, body.closed)
			assert.EqualValues(t, 1, p.Stats().Rejected)
		}
	})
}

func TestTransportPassesAnUpgradeThroughAProxy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := http1.simulate(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			conn, rw, err := w.(http.Hijacker).Hijack()
			if assert.NoError(t, err) {
				defer conn.Close()
				io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
				io.Copy(conn, rw.Reader)
			}
		}))
		in, out := newPool(t, 2, forage.WithAdaptiveLimit(1)), newPool(t, 2, forage.WithAdaptiveLimit(1))
		target, err := url.Parse(backend.URL)
		require.NoError(t, err)
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.Transport = backend.limitedClient(out).Transport
		conn := http1.simulate(t, foragehttp.Limit(in, proxy)).dial("GET / HTTP/1.1\r\nHost: test\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		answers := bufio.NewReader(conn)
		resp, err := http.ReadResponse(answers, nil)
		require.NoError(t, err)
		require.Equal(t, http.StatusSwitchingProtocols, resp.StatusCode)
		io.WriteString(conn, "hello\n")
		line, _ := answers.ReadString('\n')
		assert.Equal(t, "hello\n", line)
		assert.Equal(t, 1, out.Stats().Busy)
		conn.Close()
		assert.NoError(t, out.Wait(backend.ctx))
		assert.NoError(t, in.Wait(backend.ctx))
	})
}

// A backend takes 5 requests at once and fails the rest, and 20 clients keep asking it.
// Each way of saying so must lower the limit of the backend's sub, and no other.
func TestAdaptiveLimitHearsOfOverload(t *testing.T) {
	// The limit tells a refusal from a timeout by whether it is quicker than an answer.
	const refusal, answer, timeout = 20 * time.Millisecond, 50 * time.Millisecond, 80 * time.Millisecond
	for name, tc := range map[string]struct {
		status  int
		err     error
		failsIn time.Duration
		inbound bool
		lowers  bool
	}{
		"handler's 429":     {status: 429, failsIn: refusal, inbound: true, lowers: true},
		"handler's 404":     {status: 404, failsIn: refusal, inbound: true},
		"transport's 503":   {status: 503, failsIn: refusal, lowers: true},
		"transport's 404":   {status: 404, failsIn: refusal},
		"transport timeout": {err: os.ErrDeadlineExceeded, failsIn: timeout, lowers: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				root := newPool(t, 100)
				sub, err := root.Sub(64, forage.WithAdaptiveLimit(1))
				require.NoError(t, err)
				var working, good, bad atomic.Int64
				backend := func() (ok bool) {
					if working.Add(1) > 5 {
						working.Add(-1)
						time.Sleep(tc.failsIn)
						bad.Add(1)
						return false
					}
					time.Sleep(answer)
					working.Add(-1)
					good.Add(1)
					return true
				}
				h := byHost(sub, func(w http.ResponseWriter, _ *http.Request) {
					if !backend() {
						w.WriteHeader(tc.status)
					}
				})
				transport := foragehttp.Transport(sub, roundTripFunc(func(*http.Request) (*http.Response, error) {
					resp := &http.Response{StatusCode: http.StatusOK, ContentLength: 2, Body: io.NopCloser(strings.NewReader("hi"))}
					if backend() {
						return resp, nil
					}
					resp.StatusCode = tc.status
					return resp, tc.err
				}))
				var clients sync.WaitGroup
				end := time.Now().Add(20 * time.Second)
				for i := range 20 {
					clients.Go(func() {
						for time.Sleep(time.Duration(i) * time.Millisecond); time.Now().Before(end); {
							if tc.inbound {
								callAs(t.Context(), h, "tenant")
							} else if resp, err := transport.RoundTrip(httptest.NewRequest("GET", "/", nil)); err == nil {
								resp.Body.Close()
							}
						}
					})
				}
				clients.Wait()
				assert.Equal(t, tc.lowers, bad.Load() < good.Load(), "%d good, %d bad", good.Load(), bad.Load())
				assert.Equal(t, 100, root.Stats().Limit)
				assert.EqualValues(t, good.Load()+bad.Load(), root.Stats().Completed)
			})
		})
	}
}

type idleCloser struct {
	http.RoundTripper
	closed bool
}

func (c *idleCloser) CloseIdleConnections() { c.closed = true }

func TestTransportArguments(t *testing.T) {
	next := new(idleCloser)
	assert.Same(t, next, foragehttp.Transport(nil, next))
	assert.Same(t, http.DefaultTransport, foragehttp.Transport(nil, nil))
	(&http.Client{Transport: foragehttp.Transport(newPool(t, 1), next)}).CloseIdleConnections()
	assert.True(t, next.closed)
	assert.PanicsWithValue(t, "foragehttp: Transport called with a Pool that NewPool did not make", func() { foragehttp.Transport(new(forage.Pool), nil) })
}

package foragehttp_test

// These tests check that a request is the same whether or not it has waited.

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/foragehttp"
)

// The lengths with which a slow body is sent. Over HTTP/2, the known one is enough to be read ahead.
var lengths = map[string]int64{"known": 8 << 10, "unknown": -1}

// slowly returns a request that sends 8 KiB of pattern: three bytes now, and the rest after a pause.
func (s *server) slowly(length int64, pause time.Duration) *http.Request {
	body, w := s.pipe()
	go func() {
		io.WriteString(w, pattern(3))
		select {
		case <-time.After(pause):
			io.WriteString(w, pattern(8 << 10)[3:])
			w.Close()
		case <-s.ctx.Done():
		}
	}()
	r := s.request(body)
	r.ContentLength = length
	return r
}

func withEverySlowBody(t *testing.T, test func(t *testing.T, proto protocol, length int64, p *forage.Pool)) {
	overBoth(t, func(t *testing.T, proto protocol) {
		for name, length := range lengths {
			t.Run(name, func(t *testing.T) {
				waitingOrNot(t, func(t *testing.T, p *forage.Pool) { test(t, proto, length, p) })
			})
		}
	})
}

func TestSlowBodyKeepsItsBytesAndTrailers(t *testing.T) {
	for _, pause := range []time.Duration{time.Second / 2, 2 * time.Second} {
		withEverySlowBody(t, func(t *testing.T, proto protocol, length int64, p *forage.Pool) {
			s := proto.simulate(t, foragehttp.Limit(p, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				r = r.WithContext(r.Context())
				assert.Empty(t, r.Trailer.Get("Sum"))
				echo(w, r)
				io.WriteString(w, r.Trailer.Get("Sum"))
			})))
			r, want := s.slowly(length, pause), pattern(8<<10)
			if length < 0 {
				r.Trailer, want = http.Header{"Sum": {"42"}}, want+"42"
			}
			assert.True(t, s.start(r)().text == want)
		})
	}
}

func TestOuterMiddlewareFindsWhatTheHandlerLeft(t *testing.T) {
	withEverySlowBody(t, func(t *testing.T, proto protocol, length int64, p *forage.Pool) {
		mux := http.NewServeMux()
		mux.HandleFunc("POST /", func(_ http.ResponseWriter, r *http.Request) {
			io.CopyN(io.Discard, r.Body, 1)
			r.FormValue("any")
		})
		s := proto.simulate(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			start := time.Now()
			foragehttp.Limit(p, mux).ServeHTTP(w, r)
			assert.LessOrEqual(t, time.Since(start), time.Second)
			assert.NoError(t, r.Context().Err())
			assert.Equal(t, "POST /", r.Pattern)
			assert.NotNil(t, r.Form)
			echo(w, r)
		}))
		assert.True(t, s.start(s.slowly(length, 2*time.Second))().text == pattern(8 << 10)[1:])
	})
}

func TestFullDuplex(t *testing.T) {
	withEverySlowBody(t, func(t *testing.T, proto protocol, length int64, p *forage.Pool) {
		s := proto.simulate(t, foragehttp.Limit(p, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			control := http.NewResponseController(w)
			assert.NoError(t, control.EnableFullDuplex())
			io.WriteString(w, "ready\n")
			for lines := bufio.NewScanner(r.Body); control.Flush() == nil && lines.Scan(); {
				io.WriteString(w, lines.Text()+"\n")
			}
		})))
		body, w := s.pipe()
		r := s.request(body)
		r.ContentLength = length
		resp, err := s.Client().Do(r)
		require.NoError(t, err)
		defer resp.Body.Close()
		defer w.Close()
		lines, want := bufio.NewScanner(resp.Body), "ready"
		for _, next := range []string{"one", "two", "three"} {
			require.True(t, lines.Scan())
			assert.Equal(t, want, lines.Text())
			io.WriteString(w, next+"\n")
			want = next
		}
	})
}

type hidingWriter struct{ http.ResponseWriter }

// A reader is a Body that calls a function to read.
type reader func([]byte) (int, error)

func (f reader) Read(p []byte) (int, error) { return f(p) }
func (f reader) Close() error               { return nil }

// The client sends no more until it has the answer.
func TestEarlyAnswerIsNotWithheld(t *testing.T) {
	for _, tc := range []struct{ wrapsBody, hidesWriter, closes bool }{{}, {closes: true}, {wrapsBody: true}, {true, false, true}, {true, true, false}} {
		withEverySlowBody(t, func(t *testing.T, proto protocol, length int64, p *forage.Pool) {
			s := proto.simulate(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				var reading atomic.Bool
				if body := r.Body; tc.wrapsBody {
					r.Body = reader(func(p []byte) (int, error) {
						reading.Store(true)
						defer reading.Store(false)
						return body.Read(p)
					})
				}
				if proto == http1 {
					w.Header().Set("Connection", "close") // Otherwise net/http waits for the body.
				}
				if tc.hidesWriter {
					w = hidingWriter{w}
				}
				foragehttp.Limit(p, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if tc.closes && proto == http2 {
						assert.NoError(t, r.Body.Close())
					}
					w.WriteHeader(http.StatusUnauthorized)
				})).ServeHTTP(w, r)
				assert.NoError(t, r.Context().Err())
				assert.True(t, tc.hidesWriter || !reading.Load(), "the middleware's Body is still in use")
			}))
			start := time.Now()
			assert.Equal(t, http.StatusUnauthorized, s.start(s.slowly(length, time.Hour))().StatusCode)
			assert.Less(t, time.Since(start), 2*time.Second)
		})
	}
}

func TestBodyThatPanicsDoesSoInTheHandler(t *testing.T) {
	for value, end := range map[any]func(){"boom": func() { panic("boom") }, http.ErrAbortHandler: func() { panic(http.ErrAbortHandler) }, nil: runtime.Goexit} {
		overBoth(t, func(t *testing.T, proto protocol) {
			waitingOrNot(t, func(t *testing.T, p *forage.Pool) {
				r, got, recovered := proto.post(t.Context()), make([]byte, 5), make(chan any)
				r.Body = io.NopCloser(io.MultiReader(r.Body, reader(func([]byte) (int, error) { end(); return 0, nil })))
				go func() {
					defer func() { recovered <- recover() }()
					foragehttp.Limit(p, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
						io.ReadFull(r.Body, got)
						r.Body.Read(make([]byte, 1))
						t.Error("Read returned")
					})).ServeHTTP(nil, r)
				}()
				assert.Equal(t, value, <-recovered)
				assert.Equal(t, "hello", string(got))
				assert.NoError(t, p.Wait(t.Context()))
			})
		})
	}
}

func TestHijackerGetsTheBody(t *testing.T) {
	for _, tc := range []struct{ header, early, late string }{
		{"Content-Length: 5", "hello", ""},
		{"Content-Length: 5", "hello", " and more"},
		{"Content-Length: 5", "hel", "lo"},
		{"Content-Length: 9000", pattern(9000), "!"},
		{"Transfer-Encoding: chunked", "3\r\nhel\r\n", "0\r\n\r\n"},
	} {
		waitingOrNot(t, func(t *testing.T, p *forage.Pool) {
			want := tc.early + tc.late
			s := http1.simulate(t, foragehttp.Limit(p, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				conn, rw, err := w.(http.Hijacker).Hijack()
				if assert.NoError(t, err) {
					defer conn.Close()
					got := make([]byte, len(want))
					io.ReadFull(io.MultiReader(io.LimitReader(rw, int64(rw.Reader.Buffered())), conn), got)
					conn.Write(got)
				}
			})))
			conn := s.dial("POST / HTTP/1.1\r\nHost: test\r\n" + tc.header + "\r\n\r\n" + tc.early)
			if tc.late != "" {
				time.AfterFunc(2*time.Second, func() { io.WriteString(conn, tc.late) })
			}
			got, err := io.ReadAll(conn)
			assert.NoError(t, err)
			assert.True(t, want == string(got), "%s: got %.20q", tc.header, got)
		})
	}
}

// The headers have gone out by the time that the server ends the read, and with it the
// context of every later request on the connection.
func TestConnectionWithAnUnfinishedReadIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := http1.simulate(t, foragehttp.Limit(fullFor(t, time.Second), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			control := http.NewResponseController(w)
			assert.NoError(t, errors.Join(control.EnableFullDuplex(), control.Flush()))
		})))
		conn := s.dial("POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 5\r\n\r\n")
		answers := bufio.NewReader(conn)
		resp, err := http.ReadResponse(answers, nil)
		require.NoError(t, err)
		_, err = io.ReadAll(resp.Body)
		require.NoError(t, err)
		synctest.Wait()
		io.WriteString(conn, "helloGET / HTTP/1.1\r\nHost: test\r\n\r\n")
		_, err = http.ReadResponse(answers, nil)
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	})
}

func TestConnectionOutlivesAWait(t *testing.T) {
	withEverySlowBody(t, func(t *testing.T, proto protocol, length int64, p *forage.Pool) {
		var conns atomic.Int64
		s := proto.simulate(t, foragehttp.Limit(p, echo), func(s *http.Server) {
			s.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateNew {
					conns.Add(1)
				}
			}
		})
		s.start(s.slowly(length, 2*time.Second))()
		synctest.Wait()
		assert.Equal(t, http.StatusOK, s.get().StatusCode)
		assert.EqualValues(t, 1, conns.Load())
	})
}

func TestReadAheadKeepsErrors(t *testing.T) {
	broken := errors.New("broken")
	synctest.Test(t, func(t *testing.T) {
		r := http2.post(t.Context())
		r.Body = io.NopCloser(io.MultiReader(r.Body, iotest.ErrReader(broken)))
		foragehttp.Limit(fullFor(t, time.Second), http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			got, err := io.ReadAll(iotest.OneByteReader(r.Body))
			assert.Equal(t, "hello", string(got))
			assert.Equal(t, broken, err)
			assert.NoError(t, r.Body.Close())
			_, err = r.Body.Read(got)
			assert.Equal(t, http.ErrBodyReadAfterClose, err)
		})).ServeHTTP(nil, r)
	})
}

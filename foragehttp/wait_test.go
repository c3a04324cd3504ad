package foragehttp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/forage/forage"
	"github.com/forage/forage/foragehttp"
)

// small is the documented size of the largest body that is read ahead.
const small = 64 << 10

func knownLength(s string) io.Reader   { return strings.NewReader(s) }
func unknownLength(s string) io.Reader { return io.MultiReader(strings.NewReader(s)) }

func withBothLengths(t *testing.T, test func(t *testing.T, body func(string) io.Reader)) {
	t.Run("known", func(t *testing.T) { test(t, knownLength) })
	t.Run("unknown", func(t *testing.T) { test(t, unknownLength) })
}

// pattern returns n bytes in which a lost or repeated piece shows.
func pattern(n int) string { return strings.Repeat("abcdefghijklmnopqrstuvw", n/23+1)[:n] }

var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Write(body)
})

func roomyWindow(s *http.Server) {
	s.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: 48, MaxReceiveBufferPerStream: 64 << 10, MaxReceiveBufferPerConnection: 48 * 64 << 10}
}

// crowd sends n uploads to a pool of 2, whose handlers read nothing until all the others
// wait or have been refused. It returns how many were refused.
func crowd(t *testing.T, proto protocol, n int, text string, body func(string) io.Reader, configure ...func(*http.Server)) (refused int) {
	p, arrived := newPool(t, 2), make(chan struct{})
	s := proto.serve(t, foragehttp.Limit(p, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-arrived:
			got, _ := io.ReadAll(r.Body)
			assert.True(t, string(got) == text, "got %d bytes of %d", len(got), len(text))
		case <-r.Context().Done():
		}
	})), configure...)
	var waits []func() answer
	for range n {
		waits = append(waits, s.start(s.request(body(text))))
	}
	until(t, "all have arrived", func() bool { return int(p.Stats().Rejected)+p.Waiting() >= n-2 })
	time.Sleep(30 * time.Millisecond) // long enough for any refusal, which has no event if it does not come
	close(arrived)
	for _, wait := range waits {
		if a := wait(); a.StatusCode != http.StatusOK {
			assertRefused(t, a)
			refused++
		}
	}
	assert.EqualValues(t, refused, p.Stats().Rejected)
	return refused
}

func TestEveryUploadIsAnswered(t *testing.T) {
	large := pattern(2 << 20)
	withBothLengths(t, func(t *testing.T, body func(string) io.Reader) {
		assert.Zero(t, crowd(t, http1, 6, large, body))
		assert.LessOrEqual(t, crowd(t, http2, 16, large, body), 14)
		assert.Zero(t, crowd(t, http2, 6, large, body, roomyWindow))
	})
}

// Together these bodies are more than twice the connection's window.
func TestSmallUploadsAreNotRefused(t *testing.T) {
	overBoth(t, func(t *testing.T, proto protocol) {
		withBothLengths(t, func(t *testing.T, body func(string) io.Reader) {
			assert.Zero(t, crowd(t, proto, 40, pattern(small), body))
		})
	})
}

func TestWhichUploadsMayWait(t *testing.T) {
	for name, tc := range map[string]struct {
		config  http.HTTP2Config
		size    int
		refused bool
	}{
		"small":                  {size: small},
		"large":                  {size: small + 1, refused: true},
		"few streams":            {config: http.HTTP2Config{MaxConcurrentStreams: 4}, size: 256 << 10},
		"over a share":           {config: http.HTTP2Config{MaxConcurrentStreams: 4}, size: 256<<10 + 1, refused: true},
		"small stream windows":   {config: http.HTTP2Config{MaxConcurrentStreams: 16, MaxReceiveBufferPerStream: 64 << 10}, size: 2 << 20},
		"one stream too many":    {config: http.HTTP2Config{MaxConcurrentStreams: 17, MaxReceiveBufferPerStream: 64 << 10}, size: 2 << 20, refused: true},
		"invalid stream windows": {config: http.HTTP2Config{MaxReceiveBufferPerStream: -1}, size: 2 << 20, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPool(t, 1)
				time.AfterFunc(time.Minute, hold(t, p))
				a := http2.call(t.Context(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					r.Context().Value(http.ServerContextKey).(*http.Server).HTTP2 = &tc.config
					r.Body, r.ContentLength = io.NopCloser(knownLength(pattern(tc.size))), int64(tc.size)
					foragehttp.Limit(p, teapot).ServeHTTP(w, r)
				}))
				assert.Equal(t, tc.refused, a.StatusCode == http.StatusServiceUnavailable)
			})
		})
	}
}

func TestClientThatHasGoneLeavesTheLine(t *testing.T) {
	inEveryForm(t, func(t *testing.T, proto protocol, limit middleware) {
		p := newPool(t, 1)
		s := proto.serve(t, limit(p, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("served") })))
		hold(t, p)
		unfinished, w := s.pipe()
		go io.WriteString(w, "hel")
		bodies := []io.Reader{nil, knownLength("hello"), knownLength(pattern(small)), unfinished}
		if proto == http2 {
			bodies = append(bodies, unknownLength("hello"), unknownLength(pattern(small)))
		}
		for _, body := range bodies {
			ctx, leave := context.WithCancel(s.ctx)
			r := s.request(body).WithContext(ctx)
			if body == unfinished {
				r.ContentLength = small
			}
			s.send(r)
			untilWaiting(t, p, 1)
			leave()
			if body == unfinished {
				w.CloseWithError(context.Canceled) // The client would go on waiting for it.
			}
			untilWaiting(t, p, 0)
		}
	})
}

// The context under which the pool runs a request is what an adaptive limit judges it by.
func TestLargeUploadsDoNotLowerAnAdaptiveLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, 32, forage.WithAdaptiveLimit(1))
		h := foragehttp.Limit(p, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(50 * time.Millisecond) }))
		var served atomic.Int64
		var clients sync.WaitGroup
		end := time.Now().Add(10 * time.Second)
		for i := range 40 {
			clients.Go(func() {
				time.Sleep(time.Duration(i) * 50 * time.Millisecond / 32)
				for time.Now().Before(end) {
					w, r := httptest.NewRecorder(), http2.post(t.Context())
					r.ContentLength = 70 << 10
					h.ServeHTTP(w, r)
					if w.Code == http.StatusOK {
						served.Add(1)
					}
				}
			})
		}
		clients.Wait()
		assert.Greater(t, served.Load(), int64(32*200*8/10))
	})
}

func TestNobodyWaitsPastTheServersTimeouts(t *testing.T) {
	for name, tc := range map[string]struct {
		read, write time.Duration
		body        string
		want        time.Duration // when it leaves the line; at a minute, it is served
	}{
		"write":              {write: time.Second, want: time.Second},
		"write, with a body": {write: time.Second, read: time.Hour, body: pattern(2 * small), want: time.Second},
		"read":               {read: time.Second, write: time.Hour, body: pattern(2 * small), want: time.Second},
		"read, with no body": {read: time.Second, want: time.Minute},
		"read, small body":   {read: time.Second, body: "hello", want: time.Minute},
		"in time":            {read: time.Hour, write: time.Hour, body: pattern(2 * small), want: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			overBoth(t, func(t *testing.T, proto protocol) {
				synctest.Test(t, func(t *testing.T) {
					p, start, left, served := fullFor(t, time.Minute), time.Now(), make(chan time.Duration, 1), false
					limited := foragehttp.Limit(p, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
						got, _ := io.ReadAll(r.Body)
						served = assert.Len(t, got, len(tc.body))
					}))
					s := proto.simulate(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
						limited.ServeHTTP(w, r)
						left <- time.Since(start)
					}), roomyWindow, func(s *http.Server) { s.ReadTimeout, s.WriteTimeout = tc.read, tc.write })
					s.send(s.request(knownLength(tc.body)).WithContext(t.Context()))
					assert.Equal(t, tc.want, <-left)
					assert.Equal(t, tc.want == time.Minute, served)
				})
			})
		})
	}
}

// A meter counts the bytes that are read from a body.
type meter struct {
	io.ReadCloser
	bytes *atomic.Int64
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	m.bytes.Add(int64(n))
	return n, err
}

func TestReadAheadIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var bytes atomic.Int64
		large := pattern(4 * small)
		limiter := foragehttp.Limiter{Choose: always(fullFor(t, time.Minute)), Refuse: func(w http.ResponseWriter, r *http.Request, err error) {
			assert.Equal(t, forage.ErrPoolOverload, err)
			assert.EqualValues(t, small+1, bytes.Load())
			echo(w, r)
		}}
		a := http2.call(t.Context(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Body = meter{io.NopCloser(knownLength(large)), &bytes}
			limiter.Wrap(teapot).ServeHTTP(w, r)
		}))
		assert.True(t, a.text == large)
	})
}

func TestSomeBodiesAreLeftToTheHandler(t *testing.T) {
	for header, want := range map[string]bool{"Expect": false, "Upgrade": false, "Other": true} {
		synctest.Test(t, func(t *testing.T) {
			s := http1.simulate(t, foragehttp.Limit(fullFor(t, time.Minute), teapot))
			conn := s.dial("POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 5\r\n" + header + ": 100-continue\r\n\r\n")
			synctest.Wait()
			_, err := io.WriteString(conn, "hello") // A pipe has no buffer.
			assert.Equal(t, want, err == nil, header)
		})
	}
}

func TestExpectContinueAfterWaiting(t *testing.T) {
	overBoth(t, func(t *testing.T, proto protocol) {
		waitingOrNot(t, func(t *testing.T, p *forage.Pool) {
			s := proto.simulate(t, foragehttp.Limit(p, echo))
			r := s.request(knownLength(pattern(small)))
			r.Header.Set("Expect", "100-continue")
			assert.True(t, s.start(r)().text == pattern(small))
		})
	})
}

package foragehttp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/foragehttp"
)

var teapot = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })

func assertRefused(t *testing.T, a answer) {
	t.Helper()
	assert.Equal(t, http.StatusServiceUnavailable, a.StatusCode)
	assert.Equal(t, "1", a.Header.Get("Retry-After"))
	assert.Equal(t, "the server is busy; try again later\n", a.text)
}

// post returns a small request as a server would give it to a handler.
func (p protocol) post(ctx context.Context) *http.Request {
	ctx = context.WithValue(ctx, http.ServerContextKey, new(http.Server))
	r := httptest.NewRequestWithContext(ctx, "POST", "/", strings.NewReader("hello"))
	r.ProtoMajor, r.ContentLength = int(p), -1
	return r
}

// call uses no network, so that it works in simulated time.
func (p protocol) call(ctx context.Context, h http.Handler) answer {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, p.post(ctx))
	return answer{Response: w.Result(), text: w.Body.String()}
}

func TestFullPool(t *testing.T) {
	const held, never = time.Minute, time.Hour
	for name, tc := range map[string]struct {
		option         forage.Option
		deadline, want time.Duration
	}{
		"nonblocking": {forage.WithNonblocking(true), never, 0},
		"shedding":    {forage.WithShedding(0, 0), never, 100 * time.Millisecond},
		"deadline":    {forage.WithNonblocking(false), time.Second, time.Second},
		"backlog":     {forage.WithBacklog(1), time.Second, time.Second},
		"patient":     {forage.WithNonblocking(false), never, held},
	} {
		t.Run(name, func(t *testing.T) {
			inEveryForm(t, func(t *testing.T, proto protocol, limit middleware) {
				synctest.Test(t, func(t *testing.T) {
					p := newPool(t, 1, tc.option)
					go proto.call(t.Context(), limit(p, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(held) })))
					synctest.Wait()

					ctx, cancel := context.WithTimeout(t.Context(), tc.deadline)
					defer cancel()
					start := time.Now()
					a := proto.call(ctx, limit(p, teapot))
					assert.Equal(t, tc.want, time.Since(start))
					if tc.want == held {
						assert.Equal(t, http.StatusTeapot, a.StatusCode)
					} else {
						assertRefused(t, a)
					}

					require.NoError(t, p.Wait(t.Context()))
					assert.Equal(t, http.StatusTeapot, proto.call(t.Context(), limit(p, teapot)).StatusCode)
				})
			})
		})
	}
}

func TestRefusalReachesTheClient(t *testing.T) {
	inEveryForm(t, func(t *testing.T, proto protocol, limit middleware) {
		p := newPool(t, 1, forage.WithShedding(time.Millisecond, time.Millisecond))
		s := proto.serve(t, limit(p, teapot))
		release := hold(t, p)
		assertRefused(t, s.get())
		assertRefused(t, s.start(s.request(strings.NewReader("hello")))())
		release()
		require.NoError(t, p.Wait(s.ctx))
		assert.Equal(t, http.StatusTeapot, s.get().StatusCode)
	})
}

func TestRefuseIsToldWhy(t *testing.T) {
	overBoth(t, func(t *testing.T, proto protocol) {
		full, closed, slow := newPool(t, 1, forage.WithNonblocking(true)), newPool(t, 1), newPool(t, 1)
		hold(t, full)
		closed.Release()
		hold(t, slow)
		for want, p := range map[error]*forage.Pool{forage.ErrPoolOverload: full, forage.ErrPoolClosed: closed, context.DeadlineExceeded: slow} {
			limiter := foragehttp.Limiter{Choose: always(p), Refuse: func(w http.ResponseWriter, r *http.Request, err error) {
				assert.Equal(t, want, err)
				body, _ := io.ReadAll(r.Body)
				http.Error(w, string(body), http.StatusTooManyRequests)
			}}
			limited := limiter.Wrap(teapot)
			limiter.Refuse = nil // too late to matter
			s := proto.serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if p == slow {
					ctx, cancel := context.WithTimeout(r.Context(), time.Millisecond)
					defer cancel()
					r = r.WithContext(ctx)
				}
				limited.ServeHTTP(w, r)
			}))
			a := s.start(s.request(strings.NewReader("hello")))()
			assert.Equal(t, http.StatusTooManyRequests, a.StatusCode)
			assert.Equal(t, "hello\n", a.text)
			assert.Empty(t, a.Header.Get("Retry-After"))
		}
	})
}

func TestRequestThatNeedNotWaitIsUntouched(t *testing.T) {
	inEveryForm(t, func(t *testing.T, proto protocol, limit middleware) {
		synctest.Test(t, func(t *testing.T) {
			sub, err := newPool(t, 2).Sub(1)
			require.NoError(t, err)
			for _, p := range []*forage.Pool{sub, newPool(t, 1), newPool(t, 1, forage.WithBacklog(1)), newPool(t, 1, forage.WithTimings(true))} {
				for _, length := range []int64{-1, 5, 2 << 20} {
					w, r := httptest.NewRecorder(), proto.post(t.Context())
					body := r.Body
					r.ContentLength = length
					limit(p, http.HandlerFunc(func(gotW http.ResponseWriter, gotR *http.Request) {
						time.Sleep(time.Second) // Nothing may start on the body later either.
						assert.Same(t, w, gotW)
						assert.Same(t, r, gotR)
						assert.True(t, body == gotR.Body)
						assert.Empty(t, w.Header())
						echo(w, r)
					})).ServeHTTP(w, r)
					assert.Equal(t, "hello", w.Body.String())
				}
			}
		})
	})
}

func TestRequestThatNeedNotWaitAllocatesNothing(t *testing.T) {
	inEveryForm(t, func(t *testing.T, proto protocol, limit middleware) {
		h := limit(newPool(t, 1), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		for _, r := range []*http.Request{httptest.NewRequest("GET", "/", nil), proto.post(t.Context())} {
			assert.Zero(t, testing.AllocsPerRun(100, func() { h.ServeHTTP(nil, r) }), r.Method)
		}
	})
}

// HTTP/2 has no hijacking.
func TestHijackAfterWaiting(t *testing.T) {
	p := newPool(t, 1)
	s := http1.serve(t, foragehttp.Limit(p, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, rw, err := w.(http.Hijacker).Hijack()
		if assert.NoError(t, err) {
			defer conn.Close()
			io.WriteString(conn, "HTTP/1.1 299 Raw\r\nContent-Length: 5\r\n\r\n")
			io.CopyN(conn, rw, 5)
		}
	})))
	release := hold(t, p)
	r := s.request(strings.NewReader("hello"))
	r.Header.Set("Upgrade", "raw")
	wait := s.start(r)
	untilWaiting(t, p, 1)
	release()
	a := wait()
	assert.Equal(t, "299 Raw", a.Status)
	assert.Equal(t, "hello", a.text)
}

func TestPanicPassesThroughAndFreesTheSlot(t *testing.T) {
	inEveryForm(t, func(t *testing.T, proto protocol, limit middleware) {
		p := newPool(t, 1, forage.WithNonblocking(true))
		for _, value := range []any{"boom", http.ErrAbortHandler} {
			h := limit(p, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(value) }))
			s := proto.serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				assert.PanicsWithValue(t, value, func() { h.ServeHTTP(w, r) })
				limit(p, teapot).ServeHTTP(w, r)
			}))
			assert.Equal(t, http.StatusTeapot, s.start(s.request(strings.NewReader("hello")))().StatusCode)
		}
	})
}

func TestDoneContextIsRefusedUnlessThePoolIsNil(t *testing.T) {
	inEveryForm(t, func(t *testing.T, proto protocol, limit middleware) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		assertRefused(t, proto.call(ctx, limit(newPool(t, 1), teapot)))
		assert.Equal(t, http.StatusTeapot, proto.call(ctx, limit(nil, teapot)).StatusCode)
	})
}

func TestLimitByChoosesForEachRequest(t *testing.T) {
	overBoth(t, func(t *testing.T, proto protocol) {
		open, closed := newPool(t, 1), newPool(t, 1)
		closed.Release()
		choices := make(chan *forage.Pool, 1)
		s := proto.serve(t, foragehttp.LimitBy(func(*http.Request) *forage.Pool { return <-choices }, teapot))
		choices <- open
		assert.Equal(t, http.StatusTeapot, s.get().StatusCode)
		choices <- closed
		assertRefused(t, s.get())
		choices <- nil
		assert.Equal(t, http.StatusTeapot, s.get().StatusCode)
		assert.EqualValues(t, 1, open.Stats().Completed)
	})
}

func TestMisuseNamesItsCause(t *testing.T) {
	none := func(*http.Request) *forage.Pool { return nil }
	for _, h := range []http.Handler{nil, http.HandlerFunc(nil)} {
		assert.PanicsWithValue(t, "foragehttp: Limit called with a nil handler", func() { foragehttp.Limit(nil, h) })
		assert.PanicsWithValue(t, "foragehttp: LimitBy called with a nil handler", func() { foragehttp.LimitBy(none, h) })
		assert.PanicsWithValue(t, "foragehttp: Wrap called with a nil handler", func() { foragehttp.Limiter{Choose: none}.Wrap(h) })
	}
	assert.PanicsWithValue(t, "foragehttp: Wrap called on a Limiter with a nil Choose", func() { foragehttp.Limiter{}.Wrap(teapot) })
	assert.PanicsWithValue(t, "foragehttp: LimitBy called with a nil choose function", func() { foragehttp.LimitBy(nil, teapot) })
	assert.PanicsWithValue(t, "foragehttp: Limit called with a Pool that NewPool did not make", func() { foragehttp.Limit(new(forage.Pool), teapot) })
	assert.PanicsWithValue(t, "foragehttp: choose returned a Pool that NewPool did not make", func() {
		foragehttp.LimitBy(func(*http.Request) *forage.Pool { return new(forage.Pool) }, teapot).ServeHTTP(nil, nil)
	})
}

func TestLongestNamesTheRequest(t *testing.T) {
	inEveryForm(t, func(t *testing.T, proto protocol, limit middleware) {
		p := newPool(t, 1, forage.WithTimings(true))
		s := proto.serve(t, limit(p, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			io.WriteString(w, p.Longest(1)[0].Func)
		})))
		long := strings.Repeat("X", 5000)
		for _, tc := range []struct{ method, target, want string }{
			{"PUT", "/users/7?token=secret", "PUT /users/7"},
			{"GET", "/a%0Ab%09%1B%3Cp%3E%ff", "GET /a%0Ab%09%1B%3Cp%3E%ff"},
			{long, "/" + long, long[:200] + "... /" + long[:199] + "..."},
		} {
			r, err := http.NewRequestWithContext(s.ctx, tc.method, s.URL+tc.target, nil)
			require.NoError(t, err)
			assert.Equal(t, tc.want, s.start(r)().text)
		}
	})
}

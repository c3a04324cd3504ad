package foragehttp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/foragehttp"
)

type middleware func(*forage.Pool, http.Handler) http.Handler

// onBoth runs a test on Limit, and on a LimitBy that always makes the same choice.
func onBoth(t *testing.T, test func(t *testing.T, limit middleware)) {
	t.Run("Limit", func(t *testing.T) { test(t, foragehttp.Limit) })
	t.Run("LimitBy", func(t *testing.T) {
		test(t, func(p *forage.Pool, next http.Handler) http.Handler {
			return foragehttp.LimitBy(func(*http.Request) *forage.Pool { return p }, next)
		})
	})
}

func oneSlot(t *testing.T, options ...forage.Option) *forage.Pool {
	p, err := forage.NewPool(1, options...)
	require.NoError(t, err)
	t.Cleanup(p.Release)
	return p
}

func get(ctx context.Context, h http.Handler) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, "GET", "/", nil))
	return w
}

var teapot = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })

func assertRefused(t *testing.T, w *httptest.ResponseRecorder) {
	t.Helper()
	assert.Equal(t, http.StatusServiceUnavailable, w.Code)
	assert.Equal(t, "1", w.Header().Get("Retry-After"))
	assert.Equal(t, "the server is busy; try again later\n", w.Body.String())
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
		"patient":     {forage.WithNonblocking(false), never, held},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, limit middleware) {
				synctest.Test(t, func(t *testing.T) {
					p := oneSlot(t, tc.option)
					go get(t.Context(), limit(p, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(held) })))
					synctest.Wait()

					ctx, cancel := context.WithTimeout(t.Context(), tc.deadline)
					defer cancel()
					start := time.Now()
					w := get(ctx, limit(p, teapot))
					assert.Equal(t, tc.want, time.Since(start))
					if tc.want == held {
						assert.Equal(t, http.StatusTeapot, w.Code)
					} else {
						assertRefused(t, w)
					}

					require.NoError(t, p.Wait(t.Context()))
					assert.Equal(t, http.StatusTeapot, get(t.Context(), limit(p, teapot)).Code)
				})
			})
		})
	}
}

func TestClientThatHasGoneLeavesTheLine(t *testing.T) {
	onBoth(t, func(t *testing.T, limit middleware) {
		p := oneSlot(t)
		limited, answered := limit(p, teapot), make(chan *httptest.ResponseRecorder, 1)
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			answered <- get(r.Context(), limited)
		}))
		defer server.Close()

		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		req, err := http.NewRequestWithContext(ctx, "GET", server.URL, nil)
		require.NoError(t, err)
		require.NoError(t, p.Do(t.Context(), func() {
			go server.Client().Do(req)
			for p.Waiting() == 0 { // the pool signals no such event
				runtime.Gosched()
			}
			leave()
			assertRefused(t, <-answered)
			assert.Zero(t, p.Waiting())
		}))
		assertRefused(t, get(ctx, limited)) // though the slot is free
	})
}

func TestWriterAndRequestAreUntouched(t *testing.T) {
	onBoth(t, func(t *testing.T, limit middleware) {
		w, r := httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil)
		limit(oneSlot(t), http.HandlerFunc(func(gotW http.ResponseWriter, gotR *http.Request) {
			assert.Same(t, w, gotW)
			assert.Same(t, r, gotR)
			gotW.(http.Flusher).Flush()
		})).ServeHTTP(w, r)
		assert.True(t, w.Flushed)
		assert.Empty(t, w.Header())
	})
}

func TestHijack(t *testing.T) {
	server := httptest.NewServer(foragehttp.Limit(oneSlot(t), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := w.(http.Hijacker).Hijack(); assert.NoError(t, err) {
			defer conn.Close()
			io.WriteString(conn, "HTTP/1.1 299 Raw\r\nContent-Length: 0\r\n\r\n")
		}
	})))
	defer server.Close()
	resp, err := server.Client().Get(server.URL)
	require.NoError(t, err)
	defer resp.Body.Close()
	assert.Equal(t, "299 Raw", resp.Status)
}

func TestPanicPassesThroughAndFreesTheSlot(t *testing.T) {
	onBoth(t, func(t *testing.T, limit middleware) {
		p := oneSlot(t, forage.WithNonblocking(true))
		for _, value := range []any{"boom", http.ErrAbortHandler} {
			h := limit(p, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(value) }))
			assert.PanicsWithValue(t, value, func() { get(t.Context(), h) })
			assert.Equal(t, http.StatusTeapot, get(t.Context(), limit(p, teapot)).Code)
		}
	})
}

func TestNilPoolIsNoLimit(t *testing.T) {
	onBoth(t, func(t *testing.T, limit middleware) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel() // any pool would refuse
		assert.Equal(t, http.StatusTeapot, get(ctx, limit(nil, teapot)).Code)
	})
}

func TestLimitByChoosesForEachRequest(t *testing.T) {
	open, closed := oneSlot(t), oneSlot(t)
	closed.Release()
	choices := []*forage.Pool{open, closed, nil}
	h := foragehttp.LimitBy(func(*http.Request) (p *forage.Pool) {
		p, choices = choices[0], choices[1:]
		return p
	}, teapot)
	assert.Equal(t, http.StatusTeapot, get(t.Context(), h).Code)
	assertRefused(t, get(t.Context(), h))
	assert.Equal(t, http.StatusTeapot, get(t.Context(), h).Code)
	assert.EqualValues(t, 1, open.Stats().Completed)
}

func TestMisuseNamesItsCause(t *testing.T) {
	none := func(*http.Request) *forage.Pool { return nil }
	for _, h := range []http.Handler{nil, http.HandlerFunc(nil)} {
		assert.PanicsWithValue(t, "foragehttp: Limit called with a nil handler", func() { foragehttp.Limit(nil, h) })
		assert.PanicsWithValue(t, "foragehttp: LimitBy called with a nil handler", func() { foragehttp.LimitBy(none, h) })
	}
	assert.PanicsWithValue(t, "foragehttp: LimitBy called with a nil choose function", func() { foragehttp.LimitBy(nil, teapot) })
	assert.PanicsWithValue(t, "foragehttp: Limit called with a Pool that NewPool did not make", func() { foragehttp.Limit(new(forage.Pool), teapot) })
	assert.PanicsWithValue(t, "foragehttp: choose returned a Pool that NewPool did not make", func() {
		foragehttp.LimitBy(func(*http.Request) *forage.Pool { return new(forage.Pool) }, teapot).ServeHTTP(nil, nil)
	})
}

// A mirror answers with the name under which its pool knows it.
type mirror struct{ pool *forage.Pool }

func (m *mirror) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	io.WriteString(w, m.pool.Longest(1)[0].Func)
}

func (m *mirror) asFunc(w http.ResponseWriter, r *http.Request) { m.ServeHTTP(w, r) }

func TestLongestNamesTheHandler(t *testing.T) {
	onBoth(t, func(t *testing.T, limit middleware) {
		m := &mirror{oneSlot(t, forage.WithTimings(true))}
		assert.Contains(t, get(t.Context(), limit(m.pool, m)).Body.String(), "(*mirror).ServeHTTP")
		assert.Contains(t, get(t.Context(), limit(m.pool, http.HandlerFunc(m.asFunc))).Body.String(), "(*mirror).asFunc")
	})
}

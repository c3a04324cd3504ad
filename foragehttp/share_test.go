package foragehttp_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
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

func byHost(p *forage.Pool, h http.HandlerFunc) http.Handler {
	return foragehttp.Limiter{Choose: always(p), Key: func(r *http.Request) string { return r.Host }}.Wrap(h)
}

func callAs(ctx context.Context, h http.Handler, key string) (status int) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, "GET", "http://"+key+"/", nil))
	return w.Code
}

// The loud key has eight times the clients, and spreads them over eight handlers.
func TestKeysShareEqually(t *testing.T) {
	for name, options := range map[string][]forage.Option{
		"plain":    nil,
		"shedding": {forage.WithShedding(0, 0)},
		"adaptive": {forage.WithAdaptiveLimit(2), forage.WithShedding(0, 0), forage.WithTimings(true)},
	} {
		for _, onSub := range []bool{false, true} {
			t.Run(name+"/sub="+strconv.FormatBool(onSub), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					p := newPool(t, 4, options...)
					if onSub {
						var err error
						p, err = newPool(t, 100).Sub(4, options...)
						require.NoError(t, err)
					}
					served := map[string]*atomic.Int64{"loud": {}, "quiet": {}}
					var refused, running atomic.Int64
					var clients sync.WaitGroup
					end := time.Now().Add(2 * time.Second)
					for route := range 9 {
						key := map[bool]string{true: "quiet", false: "loud"}[route == 0]
						h := byHost(p, func(http.ResponseWriter, *http.Request) {
							assert.LessOrEqual(t, running.Add(1), int64(4))
							time.Sleep(10 * time.Millisecond)
							running.Add(-1)
							served[key].Add(1)
						})
						for range 4 {
							clients.Go(func() {
								for time.Now().Before(end) {
									if callAs(t.Context(), h, key) != http.StatusOK {
										refused.Add(1)
										time.Sleep(time.Millisecond)
									}
								}
							})
						}
					}
					clients.Wait()
					loud, quiet := served["loud"].Load(), served["quiet"].Load()
					assert.InEpsilon(t, loud, quiet, 0.2)
					assert.EqualValues(t, loud+quiet, p.Stats().Completed)
					assert.EqualValues(t, refused.Load(), p.Stats().Rejected)
				})
			})
		}
	}
}

func TestKeysFollowReleaseAndReboot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, 1)
		h := byHost(p, func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second) })
		statuses := make(chan int)
		for _, key := range []string{"a", "a", "b"} {
			go func() { statuses <- callAs(t.Context(), h, key) }()
			synctest.Wait()
		}
		assert.Equal(t, 2, p.Waiting())
		p.Release()
		for _, key := range []string{"a", "new"} {
			assert.Equal(t, http.StatusServiceUnavailable, callAs(t.Context(), h, key))
		}
		assert.Equal(t, []int{503, 503, 200}, []int{<-statuses, <-statuses, <-statuses})
		assert.EqualValues(t, 4, p.Stats().RejectedClosed)
		p.Reboot()
		assert.Equal(t, http.StatusOK, callAs(t.Context(), h, "a"))
	})
}

func TestKeyOnTheDeepestPoolNamesTheCause(t *testing.T) {
	p := newPool(t, 1)
	for range 64 {
		p, _ = p.Sub(0)
	}
	assert.PanicsWithValue(t, "foragehttp: the chosen pool has no room for a key's sub-pool: forage: sub-pools nest at most 64 deep", func() {
		callAs(t.Context(), byHost(p, teapot), "a")
	})
}

func TestMaxBlockingTasksBoundsEachKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fullFor(t, time.Second, forage.WithMaxBlockingTasks(1))
		h := byHost(p, teapot)
		go callAs(t.Context(), h, "loud")
		synctest.Wait()
		assert.Equal(t, http.StatusServiceUnavailable, callAs(t.Context(), h, "loud"))
		assert.Equal(t, http.StatusTeapot, callAs(t.Context(), h, "quiet"))
	})
}

func TestKeyWithNoRequestTakesNoMemory(t *testing.T) {
	const keys = 50_000
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	p := newPool(t, 4)
	h := byHost(p, func(http.ResponseWriter, *http.Request) {})
	r, before := httptest.NewRequest("GET", "/", nil), heap()
	for i := range keys {
		r.Host = strconv.Itoa(i)
		h.ServeHTTP(nil, r)
	}
	assert.Less(t, heap()-before, int64(128<<10))
	assert.EqualValues(t, keys, p.Stats().Completed)
	runtime.KeepAlive(h)
}

package foragehttp

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

// A Limiter serves each request while holding a slot of a pool. Its functions are
// called on the request's goroutine, and so from many at once.
type Limiter struct {
	// Choose returns the pool for a request: by tenant, route or priority. It is
	// called once a request, and must not be nil. A request for which it returns
	// nil has no limit, which suits health checks.
	Choose func(*http.Request) *forage.Pool

	// Key, if not nil, says whose request it is, such as a tenant's or an address's. While
	// the chosen pool is full, the keys that wait get equal slot time, also across handlers.
	// A key has a [forage.Pool.Sub] for as long as it has a request, and otherwise takes no
	// memory. So shedding and [forage.WithMaxBlockingTasks] judge each key's own line.
	Key func(*http.Request) string

	// Refuse answers a request that got no slot. The error is
	// [forage.ErrPoolOverload], [forage.ErrPoolClosed] or that of the request's
	// context. A done context does not prove that the client has gone, so Refuse
	// should always write a status, or net/http sends 200.
	//
	// If Refuse is nil, the answer is 503 with "Retry-After: 1".
	Refuse func(http.ResponseWriter, *http.Request, error)
}

// Wrap returns a handler that calls next while holding a slot of the chosen pool.
// If the pool refuses a request or is closed, or the request's context is done
// first, it calls Refuse instead. Later changes to l do not affect the handler.
//
// An adaptive limit takes a 429, 503 or 504 from next as a sign of overload. Only under
// such a limit is the ResponseWriter wrapped, and [http.Flusher], [http.Hijacker] and
// [http.ResponseController] still work.
//
// next's panics, [http.ErrAbortHandler] too, free the slot and go on to the server.
// [forage.Pool.Longest] reports a request by its method and escaped path, such as
// "GET /users/7", without the query. It cuts each at 200 bytes.
//
// Wrap panics if Choose or next is nil, and its handler if Choose returns a zero Pool,
// or with Key one that is nested too deeply to have a sub-pool.
func (l Limiter) Wrap(next http.Handler) http.Handler {
	if l.Choose == nil {
		panic("foragehttp: Wrap called on a Limiter with a nil Choose")
	}
	if isNil(next) {
		panic("foragehttp: Wrap called with a nil handler")
	}
	if l.Refuse == nil {
		l.Refuse = unavailable
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { l.serve(next, w, r) })
}

// Limit is [Limiter.Wrap] with one pool for all requests, and 503 with
// "Retry-After: 1" for those that get no slot. A nil pool means no limit. Limit
// panics if next is nil, or if the pool is a zero Pool.
func Limit(pool *forage.Pool, next http.Handler) http.Handler {
	if isNil(next) {
		panic("foragehttp: Limit called with a nil handler")
	}
	if pool == nil {
		return next
	}
	if hook.PoolOf(pool) == nil {
		panic("foragehttp: Limit called with a Pool that NewPool did not make")
	}
	return Limiter{Choose: func(*http.Request) *forage.Pool { return pool }}.Wrap(next)
}

// LimitBy is short for Limiter{Choose: choose}.Wrap(next).
func LimitBy(choose func(*http.Request) *forage.Pool, next http.Handler) http.Handler {
	if choose == nil {
		panic("foragehttp: LimitBy called with a nil choose function")
	}
	if isNil(next) {
		panic("foragehttp: LimitBy called with a nil handler")
	}
	return Limiter{Choose: choose}.Wrap(next)
}

func (l *Limiter) serve(next http.Handler, w http.ResponseWriter, r *http.Request) {
	pool := l.Choose(r)
	if pool == nil {
		next.ServeHTTP(w, r)
		return
	}
	if hook.PoolOf(pool) == nil {
		panic("foragehttp: choose returned a Pool that NewPool did not make")
	}
	if l.Key != nil {
		switch share, err := joinShare(pool, l.Key(r)); err {
		case nil:
			defer share.leave()
			pool = share.sub
		case forage.ErrPoolClosed: // The pool refuses the request below, and counts that.
		default:
			panic("foragehttp: the chosen pool has no room for a key's sub-pool: " + err.Error())
		}
	}
	pool = named(pool, r, "")

	wait := newWait(w, r)
	defer wait.finish()
	var err error
	if hooks := hook.PoolOf(pool); hooks.Adaptive() {
		err = hooks.Do(wait, func(o hook.Outcome) { next.ServeHTTP(observe(r.Context(), o, wait.stop()), r) })
	} else {
		err = pool.Do(wait, func() { next.ServeHTTP(wait.stop(), r) })
	}
	if err != nil {
		l.Refuse(wait.stop(), r, err)
	}
}

// named returns a handle to pool under which Longest reports r, with host before its path.
// The client chose the text, so it is escaped and cut to fit on one line.
func named(pool *forage.Pool, r *http.Request, host string) *forage.Pool {
	if !hook.PoolOf(pool).Timed() {
		return pool
	}
	return hook.AsText(pool, cut(url.PathEscape(cmp.Or(r.Method, http.MethodGet)))+" "+cut(host+r.URL.EscapedPath()))
}

func cut(s string) string {
	const most = 200
	if len(s) > most {
		return s[:most] + "..."
	}
	return s
}

func unavailable(w http.ResponseWriter, _ *http.Request, _ error) {
	w.Header().Set("Retry-After", "1")
	http.Error(w, "the server is busy; try again later", http.StatusServiceUnavailable)
}

func isNil(h http.Handler) bool {
	f, isFunc := h.(http.HandlerFunc)
	return h == nil || isFunc && f == nil
}

package foragehttp

import (
	"net/http"
	"reflect"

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
// next gets the very Request that came in, unless its body was read while it
// waited. Its panics, [http.ErrAbortHandler] too, free the slot and go on to the
// server. [forage.Pool.Longest] reports a request under next's name.
//
// Wrap panics if Choose or next is nil, and its handler if Choose returns a zero Pool.
func (l Limiter) Wrap(next http.Handler) http.Handler {
	if l.Choose == nil {
		panic("foragehttp: Wrap called on a Limiter with a nil Choose")
	}
	if isNil(next) {
		panic("foragehttp: Wrap called with a nil handler")
	}
	entry := entryOf(next)
	return l.handler(next, func(pool *forage.Pool) *forage.Pool {
		if *pool == (forage.Pool{}) {
			panic("foragehttp: choose returned a Pool that NewPool did not make")
		}
		return hook.As(pool, entry)
	})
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
	if *pool == (forage.Pool{}) {
		panic("foragehttp: Limit called with a Pool that NewPool did not make")
	}
	named := hook.As(pool, entryOf(next)) // once, since it allocates if the pool has timings
	l := Limiter{Choose: func(*http.Request) *forage.Pool { return pool }}
	return l.handler(next, func(*forage.Pool) *forage.Pool { return named })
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

// handler is Wrap after its checks. named returns the handle to a chosen pool under
// which Longest reports next.
func (l Limiter) handler(next http.Handler, named func(*forage.Pool) *forage.Pool) http.Handler {
	if l.Refuse == nil {
		l.Refuse = unavailable
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pool := l.Choose(r)
		if pool == nil {
			next.ServeHTTP(w, r)
			return
		}
		l.serve(named(pool), next, w, r)
	})
}

func (l Limiter) serve(pool *forage.Pool, next http.Handler, w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	var u *upload
	if r.ContentLength != 0 {
		u = newUpload(r)
		defer u.finish(w)
		ctx = u
	}
	var err error
	if hooks := hook.PoolOf(pool); hooks.Adaptive() {
		err = hooks.Do(ctx, func(o hook.Outcome) { next.ServeHTTP(observe(r.Context(), o, w), u.or(r)) })
	} else {
		err = pool.Do(ctx, func() { next.ServeHTTP(w, u.or(r)) })
	}
	if err != nil {
		l.Refuse(w, u.or(r), err)
	}
}

// or returns the request for the handler: r if u is nil.
func (u *upload) or(r *http.Request) *http.Request {
	if u == nil {
		return r
	}
	return u.stopWaiting()
}

func unavailable(w http.ResponseWriter, _ *http.Request, _ error) {
	w.Header().Set("Retry-After", "1")
	http.Error(w, "the server is busy; try again later", http.StatusServiceUnavailable)
}

func isNil(h http.Handler) bool {
	f, isFunc := h.(http.HandlerFunc)
	return h == nil || isFunc && f == nil
}

// entryOf returns what hook.As reads of a function: a pointer to the address of its
// code. The method value h.ServeHTTP would name the interface, not the user's type.
func entryOf(h http.Handler) *uintptr {
	f := reflect.ValueOf(h)
	if _, isFunc := h.(http.HandlerFunc); !isFunc {
		method, _ := f.Type().MethodByName("ServeHTTP")
		f = method.Func
	}
	code := f.Pointer()
	return &code
}

package adaptive_test

import (
	"context"
	"math"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/foragehttp"
)

const (
	ms      = time.Millisecond
	ceiling = 512
)

// readmePool returns the pool of the README's first example.
func readmePool(t *testing.T) *forage.Pool {
	return newPool(t, ceiling, forage.WithAdaptiveLimit(4), forage.WithShedding(0, 0))
}

func newPool(t *testing.T, size int, options ...forage.Option) *forage.Pool {
	p, err := forage.NewPool(size, options...)
	require.NoError(t, err)
	t.Cleanup(p.Release)
	return p
}

// A response keeps the status of an answer.
type response struct{ status int }

func (*response) Header() http.Header         { return http.Header{} }
func (*response) Write(b []byte) (int, error) { return len(b), nil }
func (*response) Flush()                      {}
func (w *response) WriteHeader(status int)    { w.status = status }

// A handler returns the status of its answer. It may flush w, and does not write to it.
type handler func(ctx context.Context, w http.Flusher) (status int)

// viaHTTP serves one request through package foragehttp, and returns its status.
func viaHTTP(ctx context.Context, p *forage.Pool, h handler) int {
	var answer response
	foragehttp.Limit(p, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(h(r.Context(), w.(http.Flusher)))
	})).ServeHTTP(&answer, new(http.Request).WithContext(ctx))
	return answer.status
}

// viaCall is viaHTTP for a server whose handlers return errors. The pool sees no flush.
func viaCall(ctx context.Context, p *forage.Pool, h handler) int {
	status := http.StatusServiceUnavailable
	_ = p.Call(ctx, func(ctx context.Context) error { // The status has all that the error says.
		switch status = h(ctx, new(response)); status {
		case http.StatusTooManyRequests, http.StatusServiceUnavailable:
			return forage.ErrPoolOverload
		case http.StatusGatewayTimeout:
			return context.DeadlineExceeded
		}
		return ctx.Err()
	})
	return status
}

// sleep reports whether d passed before ctx was done.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// hangUpAfter returns the context of a request whose client leaves after d.
func hangUpAfter(d time.Duration) (ctx context.Context, stop func() bool) {
	ctx, cancel := context.WithCancel(context.Background())
	return ctx, time.AfterFunc(d, cancel).Stop
}

// The kinds of client.
const (
	patient = iota
	impatient
	barred
	streaming
	kinds
)

// A run is a service at work behind one pool.
type run struct {
	*service
	serve   func(context.Context, *forage.Pool, handler) int
	pools   [kinds]*forage.Pool
	began   time.Time
	clients sync.WaitGroup

	mu       sync.Mutex // guards the rest
	backend  backend
	answered float64
}

// answers returns how many of the patient clients' requests get a good answer in time.
func (s service) answers(t *testing.T, seed uint64, open func(*testing.T) *forage.Pool) float64 {
	r := &run{service: &s, serve: viaHTTP, backend: backend{service: &s}}
	if s.RPC {
		r.serve = viaCall
	}
	synctest.Test(t, func(t *testing.T) {
		root := open(t)
		for kind := range r.pools {
			r.pools[kind] = root
			if s.Tenants {
				var err error
				r.pools[kind], err = root.Sub(0)
				require.NoError(t, err)
			}
		}
		r.began = time.Now()
		r.openStreams()
		r.send(seed, patient, s.Demand)
		r.send(seed, impatient, s.Demand*s.Impatient)
		r.send(seed, barred, s.Demand*s.Barred)
		r.clients.Wait()
	})
	return r.answered
}

func (r *run) now() time.Duration { return time.Since(r.began) }

func (r *run) openStreams() {
	for range r.Streams {
		r.clients.Go(func() {
			r.serve(context.Background(), r.pools[streaming], func(_ context.Context, w http.Flusher) int {
				w.Flush()
				time.Sleep(r.calls(runLength+patience) - r.now())
				return http.StatusOK
			})
		})
	}
	synctest.Wait()
}

// send starts the clients of one kind, who make so many requests in a mean call time.
func (r *run) send(seed uint64, kind int, rate float64) {
	end := r.calls(runLength)
	if r.Arrivals == "loop" {
		// Twice as many clients each think for a call time between requests.
		for client := range uint64(math.Round(2 * rate)) {
			random := rand.New(rand.NewPCG(seed, kinds*(1+client)+uint64(kind)))
			r.clients.Go(func() {
				for time.Sleep(r.calls(random.ExpFloat64())); r.now() < end; time.Sleep(r.calls(random.ExpFloat64())) {
					r.request(kind, r.work(random))
				}
			})
		}
		return
	}
	burst, random := 1, rand.New(rand.NewPCG(seed, 1+uint64(kind)))
	if r.Arrivals == "bursts" {
		burst = 20
	}
	r.clients.Go(func() {
		idle := make(chan time.Duration) // Goroutines are reused, since growing their stacks is slow.
		defer close(idle)
		for i := 0; rate > 0; i++ {
			gap := time.Microsecond // It fixes the order within a burst.
			if i%burst == 0 {
				gap += r.calls(random.ExpFloat64() * float64(burst) / rate)
			}
			if time.Sleep(gap); r.now() >= end {
				return
			}
			work := r.work(random)
			select {
			case idle <- work:
			default:
				r.clients.Go(func() {
					for more := true; more; work, more = <-idle {
						r.request(kind, work)
					}
				})
			}
		}
	})
}

func (r *run) request(kind int, work time.Duration) {
	arrived, wait := r.now(), r.calls(patience)
	if kind == impatient {
		wait = r.Call / 5
	}
	ctx, leave := context.Background(), time.Duration(0)
	switch {
	case r.Deadline == "request" && (kind != impatient || r.RPC):
		timed, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		ctx, leave = timed, arrived+wait
	case r.Deadline == "client" || kind == impatient:
		dropped, stop := hangUpAfter(wait)
		defer stop()
		ctx, leave = dropped, arrived+wait
	}
	status := r.serve(ctx, r.pools[kind], func(ctx context.Context, _ http.Flusher) int {
		// A few microseconds of its own keep the request from racing those admitted with it.
		time.Sleep(1 + arrived%9973)
		if kind == barred {
			time.Sleep(r.refusalTime())
			return []int{http.StatusTooManyRequests, http.StatusServiceUnavailable}[work%2]
		}
		return r.callBackend(ctx, work, leave)
	})
	if kind == patient && status == http.StatusOK && r.now()-arrived <= wait {
		r.mu.Lock()
		r.answered += r.worth(work)
		r.mu.Unlock()
	}
}

// callBackend is the handler of a request whose ctx is done at leave. If that is 0, the
// handler keeps a deadline of its own.
func (r *run) callBackend(ctx context.Context, work, leave time.Duration) (status int) {
	now := r.now()
	if leave == 0 {
		leave = now + r.calls(patience)
	}
	r.mu.Lock()
	ready, served := r.backend.call(now, work, leave)
	r.mu.Unlock()
	switch {
	case ready < leave && served:
		status = http.StatusOK
	case ready < leave:
		status = http.StatusTooManyRequests
	case ctx.Done() == nil:
		status = http.StatusGatewayTimeout
	default:
		if <-ctx.Done(); ctx.Err() == context.Canceled {
			return http.StatusBadGateway
		}
		return http.StatusGatewayTimeout
	}
	time.Sleep(min(ready, leave) - now)
	return status
}

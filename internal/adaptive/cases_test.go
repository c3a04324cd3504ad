package adaptive_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// offer sends random arrivals for so long, and returns the share that got a status of 200.
func offer(perSecond float64, length time.Duration, request func() (status int)) float64 {
	var clients sync.WaitGroup
	var sent, answered atomic.Int64
	random := rand.New(rand.NewPCG(uint64(perSecond), uint64(length)))
	for end := time.Now().Add(length); time.Now().Before(end); sent.Add(1) {
		clients.Go(func() {
			if request() == http.StatusOK {
				answered.Add(1)
			}
		})
		time.Sleep(time.Duration(random.ExpFloat64() / perSecond * float64(time.Second)))
	}
	clients.Wait()
	return float64(answered.Load()) / float64(sent.Load())
}

// takes returns the handler of a backend that has no bottleneck.
func takes(d time.Duration) handler {
	return func(ctx context.Context, _ http.Flusher) int {
		if !sleep(ctx, d) {
			return http.StatusBadGateway
		}
		return http.StatusOK
	}
}

// client returns a request to p whose client hangs up if it has to wait for so long.
func client(p *forage.Pool, wait time.Duration, h handler) func() int {
	return func() int {
		ctx, stop := hangUpAfter(wait)
		defer stop()
		return viaHTTP(ctx, p, h)
	}
}

// keepOpen starts n requests that last as long as the test.
func keepOpen(t *testing.T, p *forage.Pool, n int, flush bool) {
	for range n {
		go viaHTTP(t.Context(), p, func(ctx context.Context, w http.Flusher) int {
			if flush {
				w.Flush()
			}
			<-ctx.Done()
			return http.StatusOK
		})
	}
	synctest.Wait()
}

func TestClientsWhoHangUpHarmNobody(t *testing.T) {
	for name, subSize := range map[string]int{"in the same pool": 0, "in a sub of one": 1} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := readmePool(t)
				sub, err := p.Sub(subSize)
				require.NoError(t, err)
				var impatient sync.WaitGroup
				impatient.Go(func() { offer(80, 10*time.Second, client(sub, 20*ms, takes(50*ms))) })
				assert.Equal(t, 1.0, offer(320, 10*time.Second, client(p, time.Second, takes(50*ms))))
				assert.Equal(t, ceiling, p.Stats().Limit)
				impatient.Wait()
			})
		})
	}
}

// A full pool gives the tenant who hangs up its fair share, so the limit must leave room for that.
func TestLimitAllowsForTheSlotsOfAbandonedCalls(t *testing.T) {
	s := service{
		Slots: 24, WhenFull: "queues", Call: 200 * ms, Lengths: "log-normal", Demand: 64,
		Arrivals: "loop", Event: "none", Deadline: "handler", Impatient: 0.6, Tenants: true,
	}
	var got, fixed float64
	for seed := range uint64(3) {
		got += s.answers(t, seed, readmePool)
		fixed += s.answers(t, seed, atCeiling)
	}
	assert.GreaterOrEqual(t, got/fixed, 0.95)
}

// The clients who leave after 500 ms get no answer while the backend is slow.
func TestOpenStreamsDoNotPreventRecovery(t *testing.T) {
	for _, flush := range []bool{true, false} {
		for _, wait := range []time.Duration{500 * ms, time.Minute} {
			synctest.Test(t, func(t *testing.T) {
				p := readmePool(t)
				keepOpen(t, p, 40, flush)
				require.Equal(t, 1.0, offer(100, 5*time.Second, client(p, wait, takes(100*ms))))
				offer(100, 20*time.Second, client(p, wait, takes(time.Second)))
				assert.Equal(t, wait < time.Second, p.Stats().Limit < ceiling, "flush %v, wait %v", flush, wait)
				offer(100, time.Second, client(p, wait, takes(100*ms)))
				assert.GreaterOrEqual(t, offer(100, 5*time.Second, client(p, wait, takes(100*ms))), 0.99, "flush %v, wait %v", flush, wait)
			})
		}
	}
}

func TestNobodyIsRefusedAtTheStart(t *testing.T) {
	for name, c := range map[string]struct {
		perSecond    float64
		call, length time.Duration
		watches      int
	}{
		"calls of 500 ms": {600, 500 * ms, 5 * time.Second, 0},
		"calls of 10 s":   {30, 10 * time.Second, 2 * time.Minute, 0},
		"open watches":    {100, 100 * ms, 30 * time.Second, 300},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := readmePool(t)
				keepOpen(t, p, c.watches, false)
				assert.Equal(t, 1.0, offer(c.perSecond, c.length, client(p, 8*c.call, takes(c.call))))
			})
		})
	}
}

// The backend has 8 slots, finishes abandoned work, and slows from 10 ms to 100.
func TestTimeoutsInsideTheHandlerLowerTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const perSecond, possible, timeout = 400, 80, 500 * ms
		p := readmePool(t)
		r := &run{began: time.Now(), backend: backend{service: &service{Slots: 8, WhenFull: "deaf"}}}
		phase := func(length, work time.Duration) float64 {
			return offer(perSecond, length, func() int {
				return viaHTTP(context.Background(), p, func(ctx context.Context, _ http.Flusher) int {
					return r.callBackend(ctx, work, r.now()+timeout)
				})
			})
		}
		require.Equal(t, 1.0, phase(2*time.Second, 10*ms))
		phase(10*time.Second, 100*ms)
		assert.Greater(t, perSecond*phase(20*time.Second, 100*ms), 0.9*possible)
	})
}

// The upstream takes 20 calls at once, and is offered ten times as many.
func TestRefusalsLowerTheLimit(t *testing.T) {
	for name, serve := range map[string]func(context.Context, *forage.Pool, handler) int{"HTTP": viaHTTP, "Call": viaCall} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const slots, work, perSecond = 20, 500 * ms, 400
				p, taken := readmePool(t), make(chan struct{}, slots)
				var refused, served atomic.Int64
				upstream := func(context.Context, http.Flusher) int {
					select {
					case taken <- struct{}{}:
						time.Sleep(work)
						<-taken
						served.Add(1)
						return http.StatusOK
					default:
						time.Sleep(5 * ms)
						refused.Add(1)
						return http.StatusTooManyRequests
					}
				}
				offer(perSecond, time.Minute, func() int { return serve(context.Background(), p, upstream) })
				t.Logf("%d served, %d refused", served.Load(), refused.Load())
				assert.Greater(t, float64(served.Load()), 0.95*float64(slots*time.Minute/work))
				assert.Less(t, refused.Load(), 2*served.Load(), "a pool fixed at the ceiling sends nine for each")
			})
		})
	}
}

func TestFloodDoesNotShedATopPrioritySub(t *testing.T) {
	for name, options := range map[string][]forage.Option{"fixed": nil, "adaptive": {forage.WithAdaptiveLimit(4)}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const length = 2 * time.Minute
				p := newPool(t, 16, append(options, forage.WithShedding(0, 0))...)
				top, err := p.Sub(0, forage.WithPriority(1))
				require.NoError(t, err)
				var flood sync.WaitGroup
				flood.Go(func() { assert.Less(t, offer(64, length, client(p, time.Minute, takes(500*ms))), 0.6) })
				time.Sleep(time.Second)
				assert.Equal(t, 1.0, offer(0.4, length, client(top, time.Minute, takes(500*ms))))
				flood.Wait()
			})
		})
	}
}

func TestRefusalsWhateverTheLoadLeaveTheLimitAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := readmePool(t)
		var barred sync.WaitGroup
		barred.Go(func() {
			offer(300, 10*time.Second, client(p, time.Second, func(context.Context, http.Flusher) int {
				time.Sleep(ms)
				return http.StatusTooManyRequests
			}))
		})
		assert.Equal(t, 1.0, offer(200, 10*time.Second, client(p, time.Second, takes(100*ms))))
		barred.Wait()
	})
}

// Calls of 100 ms come 20 at a time, and for 3 s none is answered.
func TestLimitIsBackSoonAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const call, burst = 100 * ms, 20
		p := readmePool(t)
		var sent, answered atomic.Int64
		var clients sync.WaitGroup
		bursts := func(length time.Duration, h handler, score int64) {
			random := rand.New(rand.NewPCG(1, uint64(length)))
			for end := time.Now().Add(length); time.Now().Before(end); {
				for range burst {
					sent.Add(score)
					clients.Go(func() {
						if client(p, 8*call, h)() == http.StatusOK {
							answered.Add(score)
						}
					})
				}
				time.Sleep(time.Duration(random.ExpFloat64() * float64(call) / 3))
			}
		}
		recovery := time.Now().Add(6 * time.Second)
		hangs := func(ctx context.Context, w http.Flusher) int { return takes(max(0, time.Until(recovery))+call)(ctx, w) }
		bursts(3*time.Second, takes(call), 0)
		bursts(3*time.Second, hangs, 0)
		require.Less(t, p.Stats().Limit, burst)
		bursts(5*call, takes(call), 0)
		bursts(20*call, takes(call), 1)
		clients.Wait()
		assert.Greater(t, float64(answered.Load()), 0.95*float64(sent.Load()))
	})
}

// With no answer, the pool never learns how long one takes.
func TestLimitFallsIfNothingIsEverAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := readmePool(t)
		offer(100, 5*time.Second, client(p, 200*ms, takes(time.Hour)))
		assert.Equal(t, 4, p.Stats().Limit)
	})
}

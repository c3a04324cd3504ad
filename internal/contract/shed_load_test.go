package contract

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

var shedSweep = flag.Bool("shed.sweep", false, "make TestSheddingSweep try more pools, and print its table")

const milli = time.Millisecond

// A service answers requests whose lengths are uniform within half of task.
type service struct {
	size           int
	task, deadline time.Duration
}

// A goodput is what became of the requests in a spell of load.
type goodput struct {
	share   float64       // of the slots' time, spent on requests answered in time
	median  time.Duration // of those requests' latency
	refused int
}

// offer sends Poisson arrivals at load times the capacity, for long enough to fill
// the pool n times. The first target and interval, before which no line can stand, are
// left out of the share and the median.
func (s service) offer(enter func(context.Context, func()) error, load float64, n int) (g goodput) {
	rnd := rand.New(rand.NewPCG(1, uint64(load*10)))
	from := time.Now().Add(105*milli + 2*s.task)
	to := from.Add(time.Duration(n) * s.task)
	var mu sync.Mutex
	var wg sync.WaitGroup
	var useful time.Duration
	latencies := []time.Duration{}
	for time.Now().Before(to) {
		time.Sleep(time.Duration(rnd.ExpFloat64() * float64(s.task) / load / float64(s.size)))
		length, arrived := s.task/2+time.Duration(rnd.Int64N(int64(s.task))), time.Now()
		serve := func() {
			defer wg.Done()
			time.Sleep(length)
			mu.Lock()
			defer mu.Unlock()
			if now := time.Now(); now.Sub(arrived) <= s.deadline && now.After(from) && now.Before(to) {
				useful, latencies = useful+length, append(latencies, now.Sub(arrived))
			}
		}
		wg.Add(1)
		go func() {
			ctx, cancel := context.WithTimeout(context.Background(), s.deadline)
			defer cancel()
			if enter(ctx, serve) != nil {
				mu.Lock()
				g.refused++
				mu.Unlock()
				wg.Done()
			}
		}()
	}
	wg.Wait()
	if slices.Sort(latencies); len(latencies) > 0 {
		g.median = latencies[len(latencies)/2]
	}
	g.share = float64(useful) / float64(to.Sub(from)) / float64(s.size)
	return g
}

func (s service) requireKeepsServing(t *testing.T, g goodput) {
	t.Helper()
	assert.GreaterOrEqual(t, g.share, 0.95)
	assert.Less(t, g.median, 2*s.task)
	assert.Positive(t, g.refused)
}

func TestSheddingKeepsServingAndThenRecovers(t *testing.T) {
	services := []service{{8, 5 * milli, time.Second}, {16, 10 * milli, 100 * milli}, {16, 10 * milli, 30 * milli}, {64, 20 * milli, 250 * milli}}
	for _, s := range services[:min(scaled(10), len(services))] {
		for _, load := range []float64{1.2, 2, 10} {
			t.Run(fmt.Sprint(s.size, "/", s.task, "/", s.deadline, "/", load), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					p := newLimiter(t, s.size, forage.WithShedding(0, 0))
					s.requireKeepsServing(t, s.offer(p.Do, load, max(int(6000/load)/s.size, 30)))
					require.Zero(t, s.offer(p.Do, 0.8, 1000/s.size).refused)
				})
			})
		}
	}
}

func TestSheddingIsWhatKeepsAPoolServing(t *testing.T) {
	if testing.Short() || raceBuild {
		t.Skip("too many requests for a slow build")
	}
	s := service{16, 10 * milli, 100 * milli}
	synctest.Test(t, func(t *testing.T) {
		require.Less(t, s.offer(newLimiter(t, s.size).Do, 2, 100).share, 0.5)
	})
	eachKind(t, func(t *testing.T, k kind) {
		shape := alone(s.size)
		if k.multi {
			shape.members, shape.size = 2, s.size/2
		}
		s.requireKeepsServing(t, s.offer(k.openShape(t, shape, forage.WithShedding(0, 0)).SubmitContext, 2, 60))
	})
	eachLimiter(t, func(t *testing.T, open limiterMaker) {
		s.requireKeepsServing(t, s.offer(open(t, s.size, forage.WithShedding(0, 0)).Do, 2, 60))
	})
	synctest.Test(t, func(t *testing.T) {
		p := newLimiter(t, s.size, forage.WithShedding(0, 0), forage.WithBacklog(4))
		s.requireKeepsServing(t, s.offer(p.Do, 2, 60))
	})
}

// With few callers in each, the subs' own lines have no order to reverse.
func TestSheddingKeepsServingManySubs(t *testing.T) {
	if testing.Short() || raceBuild {
		t.Skip("too many requests for a slow build")
	}
	s := service{16, 10 * milli, 100 * milli}
	for _, tenants := range []int{300, 100_000} {
		for _, load := range []float64{1.2, 2, 10} {
			t.Run(fmt.Sprint(tenants, "/", load), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					p := newLimiter(t, s.size, forage.WithShedding(0, 0))
					var mu sync.Mutex
					subs, rnd := map[int]*forage.Pool{}, rand.New(rand.NewPCG(1, 2))
					enter := func(ctx context.Context, f func()) (err error) {
						mu.Lock()
						who := rnd.IntN(tenants)
						if subs[who] == nil {
							subs[who], err = p.Sub(0)
						}
						sub := subs[who]
						mu.Unlock()
						assert.NoError(t, err)
						return sub.Do(ctx, f)
					}
					s.requireKeepsServing(t, s.offer(enter, load, int(400/load)))
					require.Zero(t, s.offer(enter, 0.8, 60).refused)
				})
			})
		}
	}
}

// A line that never empties is never a newcomer.
func TestSheddingLeavesALoudLineASlotAmongNewcomers(t *testing.T) {
	for _, own := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			p := newLimiter(t, 1, forage.WithShedding(0, 0))
			newSub := func() *forage.Pool {
				sub, err := p.Sub(0)
				require.NoError(t, err)
				return sub
			}
			loud := p.Do
			if !own {
				loud = newSub().Do
			}
			var served [2]int // the newcomers, and the loud one
			var wg sync.WaitGroup
			call := func(do func(context.Context, func()) error, who int) {
				wg.Go(func() { _ = do(t.Context(), func() { served[who]++; time.Sleep(10 * milli) }) })
			}
			for i := range 1000 {
				if call(loud, 1); i%3 == 0 {
					call(newSub().Do, 0)
				}
				time.Sleep(2 * milli)
			}
			wg.Wait()
			assert.Greater(t, min(served[0], served[1]), 30, "of 200 slots: %v", served)
		})
	}
}

// The sweep holds the default target and interval to a floor of goodput at each load,
// down to pools so small that they idle between refusals. The floors for a load of 1.2
// are those that need a line to remember that it stood.
func TestSheddingSweep(t *testing.T) {
	type row struct {
		service
		floors [3]float64
	}
	rows := []row{{service{4, 10 * milli, 30 * milli}, [3]float64{0.89, 0.98, 0.99}}}
	if *shedSweep {
		for _, size := range []int{1, 4, 16, 64} {
			least := map[int][3]float64{1: {0.70, 0.84, 0.98}, 4: {0.86, 0.95, 0.99}, 16: {0.95, 0.98, 0.99}, 64: {0.98, 0.99, 0.99}}[size]
			for _, c := range [][2]time.Duration{{1, 20}, {1, 100}, {10, 30}, {10, 50}, {10, 100}, {10, 1000}, {100, 1000}} {
				rows = append(rows, row{service{size, c[0] * milli, c[1] * milli}, least})
			}
		}
	} else if testing.Short() || raceBuild {
		t.Skip("too many requests for a slow build")
	}
	for _, r := range rows {
		text := fmt.Sprintf("size %2d task %5v deadline %5v", r.size, r.task, r.deadline)
		for i, load := range []float64{1.2, 2, 10} {
			var g goodput
			synctest.Test(t, func(t *testing.T) {
				g = r.offer(newLimiter(t, r.size, forage.WithShedding(0, 0)).Do, load, max(int(8000/load)/r.size, 50))
			})
			text += fmt.Sprintf(" | %vx %5.1f%% median %4.1f", load, 100*g.share, float64(g.median)/float64(r.task))
			assert.GreaterOrEqual(t, g.share, r.floors[i], text)
		}
		t.Log(text)
	}
}

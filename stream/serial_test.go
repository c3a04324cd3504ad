package stream_test

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage/forage"
	"github.com/forage/forage/stream"
)

// A script says what the source, f and the consumer do at each item.
type script struct {
	Size, Backlog, Occupied int
	N, BreakAt              int
	Source, Call, Consumer  map[int]time.Duration // pauses
	Fails                   map[int]bool          // true for Goexit, false for an error
}

var scripts = rapid.Custom(func(t *rapid.T) script {
	s := script{
		Size:    rapid.SampledFrom([]int{2, 1, 3, 8, 100, 0}).Draw(t, "size"),
		Backlog: rapid.SampledFrom([]int{0, 0, 4}).Draw(t, "backlog"),
		N:       rapid.SampledFrom([]int{300, 0, 1, 5, 63, 64, 65, 128, 3000}).Draw(t, "n"),
	}
	s.Occupied = rapid.IntRange(0, min(s.Size, 3)).Draw(t, "occupied")
	s.BreakAt = s.N - rapid.IntRange(-s.N, s.N).Draw(t, "left at break")
	index := rapid.Map(rapid.Uint32(), func(u uint32) int { return int(u * 2654435761 % uint32(s.N+1)) })
	pauses := rapid.MapOf(index, rapid.SampledFrom([]time.Duration{0, time.Microsecond, time.Millisecond, time.Second}))
	s.Source, s.Call, s.Consumer = pauses.Draw(t, "source"), pauses.Draw(t, "call"), pauses.Draw(t, "consumer")
	s.Fails = rapid.MapOfN(index, rapid.Bool(), 0, 2).Draw(t, "fails")
	return s
})

func pause(pauses map[int]time.Duration, i int) {
	if d, ok := pauses[i]; ok {
		runtime.Gosched()
		time.Sleep(d)
	}
}

func (s script) source(yield func(int) bool) {
	upTo(s.N)(func(i int) bool { pause(s.Source, i); return yield(i) })
}

func (s script) call(ctx context.Context, i int) (int, error) {
	pause(s.Call, i)
	if exit, fails := s.Fails[i]; exit {
		runtime.Goexit()
	} else if fails {
		return 0, fmt.Errorf("item %d", i)
	}
	return i * i, ctx.Err()
}

func (s script) serial(yield func(int, error) bool) {
	for i := range s.source {
		if v, err := s.call(context.Background(), i); !yield(v, err) || err != nil {
			return
		}
	}
}

type transcript struct {
	values   []int
	errors   []error
	returned bool
}

func (s script) consume(results func(func(int, error) bool)) (log transcript) {
	panicked, returned := ending(func() {
		for v, err := range results {
			pause(s.Consumer, len(log.values))
			if log.values = append(log.values, v); err != nil {
				log.errors = append(log.errors, err)
			}
			if len(log.values) > s.BreakAt {
				break
			}
		}
	})
	if panicked != nil {
		panic(panicked)
	}
	log.returned = returned
	return log
}

// forScripts runs check in a bubble for each script, with f wrapped to count the
// calls of each item.
func forScripts(t *testing.T, check func(*rapid.T, script, *forage.Pool, func(context.Context, int) (int, error), []atomic.Int32)) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, func(rt *rapid.T) {
		s := scripts.Draw(rt, "script")
		synctest.Test(t, func(t *testing.T) {
			p := newPool(t, s.Size, forage.WithBacklog(s.Backlog))
			for range s.Occupied {
				occupy(t, p)
			}
			var calls gauge
			counts := make([]atomic.Int32, s.N)
			check(rt, s, p, calls.watch(func(ctx context.Context, i int) (int, error) {
				assert.EqualValues(rt, 1, counts[i].Add(1), "calls of item %d", i)
				return s.call(ctx, i)
			}), counts)
			atEnd := calls.read()
			time.Sleep(time.Minute)
			assert.Zero(rt, atEnd.now)
			assert.Equal(rt, atEnd, calls.read())
			if s.Size > 0 {
				assert.LessOrEqual(rt, atEnd.peak, min(s.Size, s.Size-s.Occupied+1))
			}
		})
	})
}

func TestMapMatchesTheSerialLoop(t *testing.T) {
	forScripts(t, func(rt *rapid.T, s script, p *forage.Pool, f func(context.Context, int) (int, error), _ []atomic.Int32) {
		assert.Equal(rt, s.consume(s.serial), s.consume(stream.Map(context.Background(), p, s.source, f)))
	})
}

func TestForEachRunsEveryItemOrReportsARealFailure(t *testing.T) {
	forScripts(t, func(rt *rapid.T, s script, p *forage.Pool, f func(context.Context, int) (int, error), counts []atomic.Int32) {
		var err error
		panicked, returned := ending(func() { err = forms["ForEach"](context.Background(), p, s.source, f) })
		assert.Nil(rt, panicked)
		var possible []string
		skipped := 0
		for i := range counts {
			if exit, fails := s.Fails[i]; counts[i].Load() == 0 {
				skipped++
			} else if exit {
				possible = append(possible, "false <nil>")
			} else if fails {
				possible = append(possible, fmt.Sprint("true item ", i))
			}
		}
		if possible == nil {
			assert.Zero(rt, skipped)
			possible = []string{"true <nil>"}
		}
		assert.Contains(rt, possible, fmt.Sprintf("%v %v", returned, err))
	})
}

// A bubble's clock stands still while anything runs. Here turns end at any moment.
func TestOrderInRealTime(t *testing.T) {
	for _, size := range []int{1, 2, 50} {
		next := 0
		for v, err := range stream.Map(t.Context(), newPool(t, size), upTo(50_000), same) {
			if err != nil || v != next {
				require.Failf(t, "wrong result", "got %d, %v in place of %d", v, err, next)
			}
			next++
		}
		assert.Equal(t, 50_000, next)
	}
}

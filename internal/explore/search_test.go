package explore_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/explore"
)

// together runs each part on a goroutine of its own and waits for them all.
func together(parts ...func()) {
	done := explore.NewLatch(len(parts))
	for _, part := range parts {
		explore.Go(func() { defer done.Arrive(); part() })
	}
	done.Wait()
}

func lostUpdate() {
	var n explore.Int[int64]
	inc := func() { n.Store(n.Load() + 1) }
	together(inc, inc)
	explore.Assert(n.Load() == 2, "lost an update")
}

// staircase fails only if two goroutines take turns at each of n steps.
func staircase(n int64) func() {
	return func() {
		var v explore.Int[int64]
		climb := func(from int64) func() {
			return func() {
				for i := from; i < n+2; i += 2 {
					v.CompareAndSwap(i, i+1)
				}
			}
		}
		together(climb(0), climb(1))
		explore.Assert(v.Load() != n+2, "reached the top")
	}
}

func earlyPublish() {
	var published explore.Bool
	var data int
	together(func() { published.Store(true); data = 1 }, func() {
		explore.Assert(!published.Load() || data == 1, "published too early")
	})
}

var faulty = []struct {
	name        string
	cfg         explore.Config
	preemptions int
	message     string
	main        func()
}{
	{name: "lost update", preemptions: 1, message: "lost an update", main: lostUpdate},
	{name: "two preemptions", preemptions: 2, message: "reached the top", main: staircase(2)},
	{name: "plain store", cfg: explore.Config{AfterWrites: true}, preemptions: 1, message: "too early", main: earlyPublish},
	{name: "lock order", preemptions: 1, message: "deadlock", main: func() {
		var a, b explore.Mutex
		both := func(x, y *explore.Mutex) func() {
			return func() { x.Lock(); defer x.Unlock(); y.Lock(); defer y.Unlock() }
		}
		together(both(&a, &b), both(&b, &a))
	}},
	{name: "lost wake-up", preemptions: 1, message: "deadlock", main: func() {
		var work, asleep explore.Bool
		p := explore.NewParker()
		together(func() {
			if !work.Load() {
				asleep.Store(true)
				p.Park()
			}
		}, func() {
			if work.Store(true); asleep.Load() {
				p.Unpark()
			}
		})
	}},
	{name: "goroutine left behind", message: "deadlock", main: func() { explore.Go(explore.NewParker().Park) }},
	{name: "endless loop", message: "livelock", main: func() {
		for {
			explore.Yield()
		}
	}},
	{name: "spin without yielding", message: "livelock", main: func() {
		var flag explore.Bool
		explore.Go(func() { flag.Store(true) })
		for !flag.Load() {
		}
	}},
	{name: "panic", message: "panic: boom", main: func() { explore.Go(func() { panic("boom") }) }},
	{name: "lock while pinned", message: "Lock while pinned", main: func() { explore.Pin(); new(explore.Mutex).Lock() }},
	{name: "park while pinned", message: "Park while pinned", main: func() { explore.Pin(); explore.NewParker().Park() }},
	{name: "yield while pinned", message: "Yield while pinned", main: func() { explore.Pin(); explore.Yield() }},
	{name: "end while pinned", message: "ended while pinned", main: func() { explore.Pin() }},
	{name: "double wake-up", message: "already pending", main: func() { p := explore.NewParker(); p.Unpark(); p.Unpark() }},
	{name: "change of P", preemptions: 1, message: "moved", main: func() {
		first := explore.Pin()
		explore.Unpin(first)
		second := explore.Pin()
		explore.Unpin(second)
		explore.Assert(first == second, "moved")
	}},
	{name: "Rand", preemptions: 1, message: "drew 2", main: func() { explore.Assert(explore.Rand(3) != 2, "drew 2") }},
	{name: "Choose", message: "chose 2", main: func() { explore.Assert(explore.Choose(3) != 2, "chose 2") }},
	{name: "select takes either", message: "took done", main: func() {
		ctx, cancel := explore.WithCancel()
		p := explore.NewParker()
		p.Unpark()
		cancel()
		explore.Assert(p.ParkUntil(ctx.Done()), "took done")
	}},
	{name: "timer beats Stop", cfg: explore.Config{Timers: true}, preemptions: 1, message: "too late", main: func() {
		explore.Assert(explore.AfterFunc(time.Hour, func() {}).Stop(), "too late")
	}},
}

func TestFindsFaultWithFewestPreemptions(t *testing.T) {
	for _, tc := range faulty {
		t.Run(tc.name, func(t *testing.T) {
			tc.cfg.Bound = 3
			res := explore.Search(tc.cfg, tc.main)
			require.NotNil(t, res.Failure)
			assert.Contains(t, res.Failure.Message, tc.message)
			assert.Equal(t, tc.preemptions-1, res.Exhausted)

			again, err := explore.Replay(tc.cfg, res.Failure.Schedule, tc.main)
			require.NoError(t, err)
			require.NotNil(t, again)
			assert.Contains(t, again.Message, tc.message)
			assert.Equal(t, res.Failure.Schedule, again.Schedule)
		})
	}
}

var sound = map[string]func(){
	"mutex": func() {
		var mu explore.Mutex
		var n explore.Int[int64]
		inc := func() { mu.Lock(); n.Store(n.Load() + 1); mu.Unlock() }
		together(inc, inc, inc)
		explore.Assert(n.Load() == 3, "lost an update")
	},
	"a P has one owner": func() {
		var owners [3]explore.Int[int64]
		own := func() {
			id := explore.Pin()
			explore.Assert(owners[id].Add(1) == 1, "shared a P")
			owners[id].Add(-1)
			explore.Unpin(id)
		}
		together(own, own, own)
	},
	"two yielders let a third through": func() {
		var flag explore.Bool
		spin := func() {
			for !flag.Load() {
				explore.Yield()
			}
		}
		together(spin, spin, func() { flag.Load(); flag.Store(true) })
	},
	"Goexit and recovered panics": func() {
		together(runtime.Goexit, runtime.Goexit, func() {
			defer func() { explore.Assert(recover() == "boom", "no panic") }()
			panic("boom")
		})
	},
	"cancellation wakes": func() {
		ctx, cancel := explore.WithCancel()
		together(cancel, func() {
			explore.Await(ctx.Done())
			explore.Assert(ctx.Err() != nil, "done before the error")
		})
	},
	"a timer is stopped or runs": func() {
		var ran explore.Bool
		timer := explore.AfterFunc(time.Second, func() {
			explore.Assert(explore.Now() == time.Second, "fired early")
			ran.Store(true)
		})
		explore.Fire()
		stopped := timer.Stop()
		explore.Settle()
		explore.Assert(stopped != ran.Load(), "stopped and ran, or neither")
	},
	"a cache starts each run empty": func() {
		a, b := new(int), new(int)
		explore.Assert(cache.Get() == nil, "kept a value")
		cache.Put(a)
		cache.Put(b)
		explore.Assert(cache.Get() == b, "not the last value")
	},
	"Calmly does not branch": func() { explore.Calmly(lostUpdate) },
}

var cache explore.Cache[int]

func TestPassesSoundPrograms(t *testing.T) {
	for name, main := range sound {
		t.Run(name, func(t *testing.T) {
			res := explore.Search(explore.Config{Timers: true, Bound: 2, Random: 200}, main)
			require.Nil(t, res.Failure)
			assert.Equal(t, 2, res.Exhausted)
			assert.Equal(t, 200, res.Random)
		})
	}
}

func TestRandomPhaseGoesDeeper(t *testing.T) {
	for _, main := range []func(){staircase(3), earlyPublish} {
		cfg := explore.Config{Bound: 2, Random: 20_000}
		res := explore.Search(cfg, main)
		require.NotNil(t, res.Failure)
		assert.Equal(t, 2, res.Exhausted)
		assert.Equal(t, res, explore.Search(cfg, main), "the same seed gives the same search")

		again, err := explore.Replay(cfg, res.Failure.Schedule, main)
		require.NoError(t, err)
		assert.Equal(t, res.Failure, again)
	}
}

func TestMaxRunsIsReported(t *testing.T) {
	res := explore.Search(explore.Config{Bound: 3, MaxRuns: 1}, staircase(8))
	assert.Equal(t, 1, res.Exhausted)
}

func TestTraceNamesThePreemption(t *testing.T) {
	f := explore.Search(explore.Config{Bound: 1}, lostUpdate).Failure
	require.NotNil(t, f)
	assert.Regexp(t, `PREEMPTED before Store < \S+ search_test.go:\d+`, f.Trace)
	assert.Less(t, strings.Count(f.Trace, "\n"), strings.Count(f.Steps, "\n"))
}

func TestTraceNamesTheChoice(t *testing.T) {
	f := explore.Search(explore.Config{Bound: 1}, func() { explore.Assert(explore.Rand(3) != 2, "drew 2") }).Failure
	require.NotNil(t, f)
	assert.Contains(t, f.Trace, "DIVERTED to P or number 2")
}

func TestReplayOfAnotherSchedule(t *testing.T) {
	f, err := explore.Replay(explore.Config{}, "s", lostUpdate)
	require.NoError(t, err)
	assert.Nil(t, f)

	for _, text := range []string{"", "x-1.1", "s-1", "s-2.1-1.1", "s-1.z"} {
		_, err := explore.Replay(explore.Config{}, text, lostUpdate)
		assert.Error(t, err, "%q", text)
	}
	for _, text := range []string{"s-1.9", "s-1.99", "s-999.1"} {
		f, err := explore.Replay(explore.Config{}, text, lostUpdate)
		require.NoError(t, err)
		require.NotNil(t, f, text)
		assert.Contains(t, f.Message, "does not fit")
	}
}

package contract

import (
	"context"
	"math"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

// cutLimit has one call of Do answered, and then six in a row time out. That takes the
// adaptive limits of p and the pools above it to their floors.
func cutLimit(t *testing.T, p *forage.Pool) {
	t.Helper()
	stopAnswering(t, p, func(ctx context.Context, p *forage.Pool, f func()) error { return p.Do(ctx, f) })
}

// stopAnswering is cutLimit for another way to make the calls that time out.
func stopAnswering(t *testing.T, p *forage.Pool, call func(context.Context, *forage.Pool, func()) error) {
	t.Helper()
	require.NoError(t, p.Do(t.Context(), func() { time.Sleep(time.Millisecond) }))
	for range 6 {
		ctx, cancel := context.WithCancel(context.Background())
		time.AfterFunc(100*time.Millisecond, cancel)
		require.NoError(t, call(ctx, p, func() { <-ctx.Done() }))
		<-ctx.Done()
		synctest.Wait()
	}
}

// roomIn returns how many more tasks p takes now.
func roomIn(p *forage.Pool) (n int) {
	finish := make(chan struct{})
	defer synctest.Wait()
	defer close(finish)
	for p.TrySubmit(func() { <-finish }) == nil {
		n++
	}
	return n
}

// onRootAndSub runs test in a bubble on a pool, and on a sub of an unlimited one.
func onRootAndSub(t *testing.T, size int, test func(*testing.T, *forage.Pool), options ...forage.Option) {
	t.Run("root", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			p, _ := openPool(t, size, options...)
			test(t, p)
		})
	})
	t.Run("sub", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			root, _ := openPool(t, 0)
			p, err := root.Sub(size, options...)
			require.NoError(t, err)
			test(t, p)
		})
	})
}

func TestAdaptiveLimitRefusesBadOptions(t *testing.T) {
	root, _ := openPool(t, 100)
	for _, c := range []struct {
		size, floor int
		want        string
	}{
		{8, 0, "given 0, but a floor is from 1 to the size, 8"},
		{8, math.MinInt, "a floor is from 1"},
		{8, 9, "given 9, but a floor is from 1 to the size, 8"},
		{0, 1, "needs a size for its ceiling, but the size is 0"},
		{-1, 1, "needs a size for its ceiling, but the size is -1"},
	} {
		for _, k := range kinds {
			_, err := k.build(alone(c.size), forage.WithAdaptiveLimit(c.floor))
			assert.ErrorContains(t, err, c.want, k.name)
		}
		_, err := root.Sub(c.size, forage.WithAdaptiveLimit(c.floor))
		assert.ErrorContains(t, err, c.want, "Sub")
	}
}

func TestStatsLimit(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 3, forage.WithBacklog(5))
		assert.Equal(t, 3, p.Stats().Limit)
		p.Tune(7)
		assert.Equal(t, 7, p.Stats().Limit)
		assert.Equal(t, -1, k.open(t, 0).Stats().Limit)
		assert.Equal(t, math.MaxInt, k.open(t, math.MaxInt, forage.WithAdaptiveLimit(1)).Stats().Limit)
		assert.Equal(t, 100, k.open(t, 100, forage.WithAdaptiveLimit(80)).Stats().Limit)
	})
	eachMulti(t, func(t *testing.T, k kind) {
		of3 := func(size int, options ...forage.Option) int {
			return k.openShape(t, shape{3, size, forage.RoundRobin}, options...).Stats().Limit
		}
		assert.Equal(t, []int{15, -1, math.MaxInt, 300}, []int{of3(5), of3(0), of3(math.MaxInt), of3(100, forage.WithAdaptiveLimit(1))})
	})
}

func TestAdaptiveLimitHasTuneForItsCeiling(t *testing.T) {
	onRootAndSub(t, 100, func(t *testing.T, p *forage.Pool) {
		want := func(ceiling, limit int) {
			t.Helper()
			require.Equal(t, []int{ceiling, limit, limit}, []int{p.Cap(), p.Stats().Limit, roomIn(p)})
		}
		cutLimit(t, p)
		want(100, 5)
		p.Tune(200)
		want(200, 5)
		p.Tune(2)
		want(2, 2)
		p.Tune(50)
		want(50, 5)
		p.Release()
		p.Reboot()
		want(50, 5)
	}, forage.WithAdaptiveLimit(5))
}

func TestAdaptiveLimitsHearOfTheTasksOfTheirSubs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, _ := openPool(t, 50, forage.WithAdaptiveLimit(3))
		plain, err := root.Sub(40)
		require.NoError(t, err)
		leaf, err := plain.Sub(30, forage.WithAdaptiveLimit(2))
		require.NoError(t, err)
		cutLimit(t, leaf)
		assert.Equal(t, []int{3, 40, 2}, []int{root.Stats().Limit, plain.Stats().Limit, leaf.Stats().Limit})
		assert.Equal(t, []int{3, 3, 2}, []int{roomIn(root), roomIn(plain), roomIn(leaf)})
	})
}

func TestAdaptiveLimitAtItsCeilingFollowsTune(t *testing.T) {
	onRootAndSub(t, 10, func(t *testing.T, p *forage.Pool) {
		for _, size := range []int{3, 40} {
			p.Tune(size)
			assert.Equal(t, []int{size, size}, []int{p.Stats().Limit, roomIn(p)})
		}
	}, forage.WithAdaptiveLimit(5))
}

// A call that streams leaves the adaptive count, but not that of the size.
func TestAdaptiveLimitMakesRoomForStreams(t *testing.T) {
	onRootAndSub(t, 4, func(t *testing.T, p *forage.Pool) {
		cutLimit(t, p)
		var releases []func()
		for _, room := range []int{2, 2, 1, 0} {
			outcome, release, err := hook.PoolOf(p).Acquire(t.Context())
			require.NoError(t, err)
			outcome.Streaming()
			outcome.Streaming()
			require.Equal(t, room, roomIn(p))
			releases = append(releases, release, outcome.Streaming, outcome.Overloaded)
		}
		for _, release := range releases {
			release()
		}
		assert.Equal(t, 2, roomIn(p))
	}, forage.WithAdaptiveLimit(2))
}

func TestOutcomesMayRaceWithTheEnd(t *testing.T) {
	onRootAndSub(t, 50, func(t *testing.T, p *forage.Pool) {
		cutLimit(t, p)
		var late sync.WaitGroup
		for range 300 {
			require.NoError(t, hook.PoolOf(p).Do(t.Context(), func(outcome hook.Outcome) {
				late.Go(outcome.Streaming)
				late.Go(outcome.Overloaded)
				runtime.Gosched()
			}))
		}
		late.Wait()
		assert.Equal(t, []int{2, 2}, []int{p.Stats().Limit, roomIn(p)})
	}, forage.WithAdaptiveLimit(2))
}

// Most of the calls that start in one instant are untimed, which must not hide a later outage.
func TestAdaptiveLimitFallsAfterAFloodOfShortCalls(t *testing.T) {
	onRootAndSub(t, 100, func(t *testing.T, p *forage.Pool) {
		for range 5000 {
			require.NoError(t, p.Do(t.Context(), func() {}))
		}
		for i := 0; i < 40 && p.Stats().Limit == 100; i++ {
			cutLimit(t, p)
		}
		assert.Equal(t, 1, p.Stats().Limit)
	}, forage.WithAdaptiveLimit(1))
}

func TestAdaptiveLimitJudgesOnlyContextsThatCoverTheWork(t *testing.T) {
	for name, c := range map[string]struct {
		run  func(context.Context, *forage.Pool, func()) error
		want int
	}{
		"Do":            {func(ctx context.Context, p *forage.Pool, f func()) error { return p.Do(ctx, f) }, 1},
		"Async":         {viaAsync, 1},
		"Acquire":       {viaAcquire(1), 8},
		"SubmitContext": {func(ctx context.Context, p *forage.Pool, f func()) error { return p.SubmitContext(ctx, f) }, 8},
	} {
		t.Run(name, func(t *testing.T) {
			onRootAndSub(t, 8, func(t *testing.T, p *forage.Pool) {
				stopAnswering(t, p, c.run)
				assert.Equal(t, c.want, p.Stats().Limit)
			}, forage.WithAdaptiveLimit(1))
		})
	}
}

// If nothing ends for a second, the limit doubles and leaves out the tasks that hang. It
// would rise by more if a task that had ended abnormally were still counted.
func TestAdaptiveLimitRisesPastTasksThatHang(t *testing.T) {
	onRootAndSub(t, 50, func(t *testing.T, p *forage.Pool) {
		for _, end := range []func(){func() { panic("on purpose") }, runtime.Goexit} {
			for range 3 {
				require.NoError(t, p.Submit(end))
				go func() {
					defer func() { _ = recover() }()
					_ = p.Do(context.Background(), end)
				}()
				time.Sleep(time.Millisecond)
			}
		}
		for i := 0; i < 10 && p.Stats().Limit > 1; i++ {
			cutLimit(t, p)
		}
		hang := make(chan struct{})
		defer close(hang)
		require.NoError(t, p.Submit(func() { <-hang }))
		synctest.Wait()
		require.Equal(t, forage.ErrPoolOverload, p.TrySubmit(nil))
		time.Sleep(time.Minute)
		require.Equal(t, 1, p.Stats().Limit, "nothing moves the limit while nobody calls")
		require.NoError(t, p.Do(context.Background(), func() {}))
		assert.Equal(t, 2+1, p.Stats().Limit)
	}, forage.WithAdaptiveLimit(1), forage.WithPanicHandler(func(any) {}))
}

// Callers wait all the time, but for another pool's limit.
func TestAdaptiveLimitGrowsOnlyIfItIsInTheWay(t *testing.T) {
	adaptive := []forage.Option{forage.WithAdaptiveLimit(8)}
	for name, c := range map[string]struct {
		rootSize, subSize int
		root, sub         []forage.Option
	}{
		"above a narrow sub":  {500, 4, adaptive, nil},
		"below a narrow root": {4, 500, nil, adaptive},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				root, _ := openPool(t, c.rootSize, c.root...)
				sub, err := root.Sub(c.subSize, c.sub...)
				require.NoError(t, err)
				cutLimit(t, sub)
				var callers sync.WaitGroup
				for range 20 {
					callers.Go(func() {
						for range 50 {
							assert.NoError(t, sub.Do(context.Background(), func() { time.Sleep(10 * time.Millisecond) }))
						}
					})
				}
				callers.Wait()
				assert.ElementsMatch(t, []int{4, 8}, []int{root.Stats().Limit, sub.Stats().Limit})
			})
		})
	}
}

package stream_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/stream"
)

// The times in this file are synctest's, which count only sleeps.

func TestPoolFillsAtOnceWhenItemsTurnSlow(t *testing.T) {
	for name, slow := range map[string]func(int) bool{
		"all that follow": func(i int) bool { return i >= 5000 },
		"a few in a row":  func(i int) bool { return i >= 5000 && i < 5016 },
	} {
		t.Run(name, func(t *testing.T) {
			bothForms(t, func(t *testing.T, run form) {
				var calls gauge
				p, sleep := newPool(t, 16), calls.watch(sleeping(time.Second))
				go func() {
					synctest.Wait()
					assert.Equal(t, 16, calls.read().now)
				}()
				require.NoError(t, run(t.Context(), p, upTo(5500), func(ctx context.Context, i int) (int, error) {
					if slow(i) {
						return sleep(ctx, i)
					}
					return i, nil
				}))
				assert.Equal(t, 16, calls.read().peak)
			})
		})
	}
}

func TestUnevenItemsKeepThePoolBusy(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		start := time.Now()
		require.NoError(t, run(t.Context(), newPool(t, 8), upTo(2000), func(_ context.Context, i int) (int, error) {
			if time.Sleep(10 * time.Millisecond); i%10 == 0 {
				time.Sleep(100 * time.Millisecond)
			}
			return i, nil
		}))
		const neverIdle = 2000 * 20 * time.Millisecond / 8
		assert.InEpsilon(t, neverIdle, time.Since(start), 0.03)
	})
}

func TestWidth(t *testing.T) {
	for _, c := range []struct {
		name        string
		size, width int
		option      forage.Option
	}{
		{"one", 1, 1, forage.WithBacklog(0)},
		{"backlog", 3, 3, forage.WithBacklog(100)},
		{"nonblocking", 3, 3, forage.WithNonblocking(true)},
		{"unlimited", 0, 1024, forage.WithBacklog(0)},
		{"huge", math.MaxInt, 1100, forage.WithBacklog(0)},
	} {
		t.Run(c.name, func(t *testing.T) {
			bothForms(t, func(t *testing.T, run form) {
				var calls gauge
				n, start := min(10*c.width, 1100), time.Now()
				require.NoError(t, run(t.Context(), newPool(t, c.size, c.option), upTo(n), calls.watch(sleeping(time.Second))))
				assert.Equal(t, reading{peak: c.width, total: n}, calls.read())
				assert.InDelta(t, (n+c.width-1)/c.width, time.Since(start).Seconds(), 0.1)
			})
		})
	}
}

func TestTune(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		var calls gauge
		p := newPool(t, 1)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			time.Sleep(time.Second / 2)
			for _, size := range []int{40, 2, 5} {
				p.Tune(size)
				time.Sleep(time.Second)
				assert.Equal(t, size, calls.read().now)
			}
		}()
		assert.Equal(t, context.Canceled, run(ctx, p, endless, calls.watch(sleeping(time.Second))))
	})
}

func TestOtherUsersGetTheirTurn(t *testing.T) {
	for _, backlog := range []int{0, 10} {
		t.Run(fmt.Sprint("backlog ", backlog), func(t *testing.T) {
			bothForms(t, func(t *testing.T, run form) {
				p := newPool(t, 2, forage.WithBacklog(backlog))
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				go func() {
					time.Sleep(10 * time.Millisecond)
					start := time.Now()
					assert.NoError(t, p.Submit(func() {
						assert.Less(t, time.Since(start), 5*time.Millisecond)
						cancel()
					}))
				}()
				assert.Equal(t, context.Canceled, run(ctx, p, endless, sleeping(100*time.Microsecond)))
			})
		})
	}
}

func TestFallbackWorkerRunsOnlyWhileThereIsNoSlot(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		var calls gauge
		p := newPool(t, 4)
		free := []func(){occupy(t, p), occupy(t, p), occupy(t, p), occupy(t, p)}
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			synctest.Wait()
			assert.Equal(t, 1, calls.read().now, "without delay")
			time.Sleep(time.Second / 2)
			for i, free := range free {
				assert.Zero(t, p.Waiting(), "a place in line is not a blocked submitter")
				free()
				time.Sleep(2*time.Second + time.Millisecond)
				assert.Equal(t, i+1, calls.read().now)
			}
		}()
		assert.Equal(t, context.Canceled, run(ctx, p, endless, calls.watch(sleeping(time.Second))))
		assert.Equal(t, 4, calls.read().peak)
	})
}

func TestChainedAndNestedFromATask(t *testing.T) {
	for _, size := range []int{1, 2} {
		for _, backlog := range []int{0, 5} {
			bubble(t, fmt.Sprint("size ", size, " backlog ", backlog), func(t *testing.T) {
				p := newPool(t, size, forage.WithBacklog(backlog))
				inner := func(yield func(int) bool) {
					for v, err := range stream.Map(t.Context(), p, upTo(200), same) {
						if !assert.NoError(t, err) || !yield(v) {
							return
						}
					}
				}
				outer := stream.Map(t.Context(), p, inner, func(ctx context.Context, i int) (int, error) {
					return i, forms["ForEach"](ctx, p, upTo(3), same)
				})
				check := func() {
					got, err := collect(outer)
					assert.NoError(t, err)
					assert.Equal(t, slices.Collect(upTo(200)), got)
				}
				check()
				require.NoError(t, p.Submit(check))
				require.NoError(t, p.Wait(t.Context()))
			})
		}
	}
}

func TestSlotIsLostToATaskThatWaitsForTheStream(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		p := newPool(t, 1)
		go func() {
			time.Sleep(time.Second / 2)
			occupy(t, p)
		}()
		assert.NoError(t, run(t.Context(), p, upTo(5), sleeping(time.Second)))
	})
}

func TestClosedOrRefusingPool(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		var calls gauge
		p := newPool(t, 1, forage.WithNonblocking(true))
		occupy(t, p)
		assert.Equal(t, forage.ErrPoolOverload, run(t.Context(), p, endless, calls.watch(same)))
		p.Release()
		assert.Equal(t, forage.ErrPoolClosed, run(t.Context(), p, endless, calls.watch(same)))
		assert.Zero(t, calls.read().total)
	})
}

func TestStreamsInARowAreNotRefusedForTheirOwnSlots(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		p := newPool(t, 1, forage.WithNonblocking(true))
		for range 200 {
			require.NoError(t, run(t.Context(), p, upTo(20), same))
		}
		time.AfterFunc(100*time.Microsecond, occupy(t, p))
		assert.NoError(t, run(t.Context(), p, upTo(20), same), "a slot that is about to be freed")
	})
}

func TestReleaseMidwaySkipsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls gauge
		p := newPool(t, 4)
		time.AfterFunc(2500*time.Millisecond, p.Release)
		got, err := collect(stream.Map(t.Context(), p, endless, calls.watch(sleeping(time.Second))))
		assert.Equal(t, forage.ErrPoolClosed, err)
		assert.Equal(t, slices.Collect(upTo(12)), got)
		assert.Equal(t, 12, calls.read().total)
	})
}

func TestShortItemsShareTasks(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		p := newPool(t, 2)
		require.NoError(t, run(t.Context(), p, upTo(5000), sleeping(10*time.Microsecond)))
		assert.Less(t, p.Stats().Submitted, uint64(500))
	})
}

func TestAFinishedStreamLeavesNothingInABacklog(t *testing.T) {
	bothForms(t, func(t *testing.T, run form) {
		p := newPool(t, 1, forage.WithBacklog(2))
		occupy(t, p)
		synctest.Wait()
		sub, err := p.Sub(0)
		require.NoError(t, err)
		for _, on := range []*forage.Pool{p, sub, p, sub} {
			require.NoError(t, run(t.Context(), on, upTo(3), same))
			assert.Zero(t, p.Stats().Queued)
		}
		assert.NoError(t, sub.ReleaseTimeout(time.Second))
		assert.NoError(t, p.TrySubmit(nil))
	})
}

package contract

import (
	"context"
	"encoding/json"
	"expvar"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

var withTimings = forage.WithTimings(true)

// An opener makes a pool as kind.open does.
type opener func(t *testing.T, size int, options ...forage.Option) *subject

// subOf returns a sub-pool of parent, which must be a Pool.
func subOf(t *testing.T, parent *subject, size int, options ...forage.Option) *subject {
	t.Helper()
	s, err := ofSubmitter(parent.controls.(*forage.Pool).Sub(size, options...))
	require.NoError(t, err)
	return s
}

// eachKindAndSub is eachKind, and then the same for a sub-pool of a plain pool.
func eachKindAndSub(t *testing.T, test func(*testing.T, opener)) {
	eachKind(t, func(t *testing.T, k kind) { test(t, k.open) })
	t.Run("Sub", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			test(t, func(t *testing.T, size int, options ...forage.Option) *subject {
				return subOf(t, kinds[0].open(t, 100), size, options...)
			})
		})
	})
}

func lasting(d time.Duration) func() { return func() { time.Sleep(d) } }

// requireSeconds requires that h holds just these numbers of seconds, given in order.
func requireSeconds(t *testing.T, h forage.Histogram, seconds ...float64) {
	t.Helper()
	require.EqualValues(t, len(seconds), h.Count, "%v", h)
	var sum float64
	for i, want := range seconds {
		sum += want
		require.InDelta(t, want, h.Quantile(float64(i+1)/float64(len(seconds))).Seconds(), want/20, "%v", h)
	}
	require.Equal(t, time.Duration(sum*1e9), h.Sum)
}

func TestTimingsAreOffByDefault(t *testing.T) {
	eachKindAndSub(t, func(t *testing.T, open opener) {
		for _, p := range []*subject{open(t, 2), open(t, 2, withTimings, forage.WithTimings(false))} {
			g := occupy(t, p, 2)
			time.Sleep(time.Second)
			g.let(1)
			s := p.Stats()
			requireSeconds(t, s.WaitTime)
			requireSeconds(t, s.RunTime)
			require.Zero(t, s.Oldest)
		}
	})
}

func TestTimingsWaitIncludesBlocking(t *testing.T) {
	eachKindAndSub(t, func(t *testing.T, open opener) {
		p := open(t, 1, withTimings)
		require.NoError(t, p.TrySubmit(lasting(2*time.Second)))
		require.NoError(t, p.Submit(lasting(3*time.Second)))
		require.NoError(t, p.SubmitContext(t.Context(), lasting(time.Hour)))
		time.Sleep(time.Second)
		s := p.Stats()
		requireSeconds(t, s.WaitTime, 0, 2, 3)
		requireSeconds(t, s.RunTime, 2, 3)
		require.Equal(t, time.Second, s.Oldest)

		time.Sleep(2 * time.Hour)
		requireSeconds(t, p.Stats().RunTime, 2, 3, 3600)
		require.Zero(t, p.Stats().Oldest)
	})
}

func TestTimingsWaitIncludesTheBacklog(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, withTimings, forage.WithBacklog(2))
		for range 4 { // the last is blocked for a second, and then queued for two
			require.NoError(t, p.Submit(lasting(time.Second)))
		}
		drain(t, p)
		requireSeconds(t, p.Stats().WaitTime, 0, 1, 2, 3)
		requireSeconds(t, p.Stats().RunTime, 1, 1, 1, 1)
	})
}

func TestTimingsOfABatchBeginWithTheCall(t *testing.T) {
	eachKindAndSub(t, func(t *testing.T, open opener) {
		p, task := open(t, 1, withTimings), lasting(time.Second)
		_, err := p.SubmitBatch(t.Context(), []func(){task, task, task})
		require.NoError(t, err)
		drain(t, p)
		requireSeconds(t, p.Stats().WaitTime, 0, 1, 2)
	})
}

// A worker may take one task's end for the next one's start, but not after a pause.
func TestTimingsLeaveOutAWorkersIdleTime(t *testing.T) {
	eachKindAndSub(t, func(t *testing.T, open opener) {
		p := open(t, 1, withTimings)
		for range 2 {
			require.NoError(t, p.Submit(lasting(time.Second)))
			time.Sleep(1500 * time.Millisecond)
		}
		requireSeconds(t, p.Stats().WaitTime, 0, 0)
		requireSeconds(t, p.Stats().RunTime, 1, 1)
	})
}

func TestTimingsOfTasksThatPanicOrExit(t *testing.T) {
	eachKindAndSub(t, func(t *testing.T, open opener) {
		p := open(t, 1, withTimings, forage.WithPanicHandler(func(any) {}))
		for _, end := range []func(){explode, runtime.Goexit, nothing} {
			require.NoError(t, p.Submit(func() {
				time.Sleep(2 * time.Second)
				end()
			}))
		}
		time.Sleep(time.Minute)
		s := p.Stats()
		requireSeconds(t, s.WaitTime, 0, 2, 2)
		requireSeconds(t, s.RunTime, 2, 2, 2)
		require.Zero(t, s.Oldest)
	})
}

func TestTimingsOfDo(t *testing.T) {
	for _, backlog := range []int{0, 1} {
		synctest.Test(t, func(t *testing.T) {
			root := kinds[0].open(t, 1, withTimings, forage.WithBacklog(backlog))
			sub := subOf(t, root, 5)
			for _, p := range []*subject{sub, root} {
				for _, end := range []func(){nothing, explode, runtime.Goexit} {
					before := p.Stats()
					require.NoError(t, p.Submit(lasting(time.Second)))
					synctest.Wait()
					ending(func() {
						assert.NoError(t, p.controls.(*forage.Pool).Do(t.Context(), func() {
							time.Sleep(3 * time.Second)
							assert.Equal(t, 3*time.Second, p.Stats().Oldest)
							end()
						}))
					})
					s := p.Stats()
					requireSeconds(t, s.WaitTime.Sub(before.WaitTime), 0, 1)
					requireSeconds(t, s.RunTime.Sub(before.RunTime), 1, 3)
					require.Zero(t, s.Oldest)
				}
			}
		})
	}
}

func TestTimingsOfASubCountAboveItAndNotBeside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := kinds[0].open(t, 10, withTimings)
		left, right := subOf(t, root, 5), subOf(t, root, 5)
		leaf := subOf(t, left, 5)
		for i, p := range []*subject{root, left, right, leaf} {
			require.NoError(t, p.Submit(lasting(time.Second<<i)))
		}
		drain(t, root)
		requireSeconds(t, root.Stats().RunTime, 1, 2, 4, 8)
		requireSeconds(t, left.Stats().RunTime, 2, 8)
		requireSeconds(t, right.Stats().RunTime, 4)
		requireSeconds(t, leaf.Stats().RunTime, 8)
	})
}

func TestTimingsAreSummedOverAMultiPool(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		p := k.openShape(t, shape{3, 1, forage.RoundRobin}, withTimings)
		for _, d := range []time.Duration{9, 20, 2} {
			require.NoError(t, p.Submit(lasting(d*time.Second)))
			time.Sleep(time.Second)
		}
		require.Equal(t, 3*time.Second, p.Stats().Oldest)
		drain(t, p)
		requireSeconds(t, p.Stats().WaitTime, 0, 0, 0)
		requireSeconds(t, p.Stats().RunTime, 2, 9, 20)
	})
}

func TestTimingsGoOnAcrossRebootAndSubtract(t *testing.T) {
	eachKindAndSub(t, func(t *testing.T, open opener) {
		p := open(t, 2, withTimings)
		require.NoError(t, p.Submit(lasting(time.Second)))
		require.NoError(t, p.ReleaseTimeout(time.Minute))
		before := p.Stats().RunTime
		p.Reboot()
		require.NoError(t, p.Submit(lasting(5*time.Second)))
		drain(t, p)
		after := p.Stats().RunTime
		requireSeconds(t, after, 1, 5)
		requireSeconds(t, after.Sub(before), 5)
		require.True(t, after.Sub(after) == forage.Histogram{})
	})
}

func TestTimingsInExpvar(t *testing.T) {
	eachKindAndSub(t, func(t *testing.T, open opener) {
		p := open(t, 1, withTimings, forage.WithName("a \"name\""))
		require.NoError(t, p.Submit(lasting(time.Second)))
		drain(t, p)
		text := []byte(expvar.Func(func() any { return p.Stats() }).String())
		require.Less(t, len(text), 2000, "empty buckets are left out")

		var plain struct {
			Name    string
			RunTime struct{ Count, Sum, P99 float64 }
		}
		require.NoError(t, json.Unmarshal(text, &plain))
		require.Equal(t, "a \"name\"", plain.Name)
		require.Equal(t, []float64{1, 1e9}, []float64{plain.RunTime.Count, plain.RunTime.Sum})
		require.InEpsilon(t, 1e9, plain.RunTime.P99, 0.05)

		var back forage.Stats
		require.NoError(t, json.Unmarshal(text, &back))
		require.True(t, back.RunTime == p.Stats().RunTime && back.WaitTime == p.Stats().WaitTime)
	})
}

func TestRefusalsByReason(t *testing.T) {
	eachKindAndSub(t, func(t *testing.T, open opener) {
		p := open(t, 1, withTimings, forage.WithShedding(0, 0))
		occupy(t, p, 1)
		same(t, forage.ErrPoolOverload, p.TrySubmit(never(t)))
		for range 2 {
			same(t, forage.ErrPoolOverload, p.Submit(never(t)))
		}
		same(t, context.Canceled, p.SubmitContext(cancelled(), never(t)))
		_, err := p.SubmitBatch(cancelled(), []func(){never(t), never(t)})
		same(t, context.Canceled, err)
		brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		same(t, context.DeadlineExceeded, p.SubmitContext(brief, never(t)))
		blocked := beginSubmit(p, never(t))
		p.Release()
		blocked.requireReturned(t, forage.ErrPoolClosed)
		for range 3 {
			same(t, forage.ErrPoolClosed, p.Submit(never(t)))
		}
		require.Equal(t, [...]uint64{1, 2, 3, 4, 10}, refusalsOf(p))
		requireSeconds(t, p.Stats().WaitTime, 0)
	})
}

func TestRefusalsOfDoCountInEveryPoolAbove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := kinds[0].open(t, 1)
		strict, shedding := subOf(t, root, 1, forage.WithNonblocking(true)), subOf(t, root, 1, forage.WithShedding(0, 0))
		do := func(ctx context.Context, p *subject) error { return p.controls.(*forage.Pool).Do(ctx, never(t)) }
		occupy(t, root, 1)
		same(t, forage.ErrPoolOverload, do(t.Context(), strict))
		same(t, forage.ErrPoolOverload, do(t.Context(), shedding))
		same(t, context.Canceled, do(cancelled(), shedding))
		strict.Release()
		same(t, forage.ErrPoolClosed, do(t.Context(), strict))
		require.Equal(t, [...]uint64{1, 0, 0, 1, 2}, refusalsOf(strict))
		require.Equal(t, [...]uint64{0, 1, 1, 0, 2}, refusalsOf(shedding))
		require.Equal(t, [...]uint64{1, 1, 1, 1, 4}, refusalsOf(root))
	})
}

// refusalsOf returns the counts of full, shed, cancelled, closed and all.
func refusalsOf(p *subject) [5]uint64 {
	s := p.Stats()
	return [...]uint64{s.RejectedFull, s.RejectedShed, s.RejectedCancelled, s.RejectedClosed, s.Rejected}
}

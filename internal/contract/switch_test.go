package contract

// Programs that work on ants must work here, and misuse must be named.

import (
	"context"
	"math"
	"os"
	"os/exec"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestMainMayEndInAnEmptySelect(t *testing.T) {
	const marker = "FORAGE_TEST_SELECT"
	if os.Getenv(marker) != "" {
		pool, err := forage.NewPool(1, forage.WithExpiryDuration(time.Millisecond))
		require.NoError(t, err)
		require.NoError(t, pool.Submit(func() { os.Stdout.WriteString("!") }))
		select {}
	}
	if testing.Short() {
		t.Skip("an emulated binary cannot start itself")
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=0")
	child.Env = append(os.Environ(), marker+"=1")
	out, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	_, err = out.Read(make([]byte, 1))
	require.NoError(t, err)
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	select {
	case err := <-ended:
		t.Fatalf("the program ended: %v", err)
	case <-time.After(300 * time.Millisecond): // That nothing happens is not an event.
	}
}

func TestZeroMultiPoolAnswersAsInAnts(t *testing.T) {
	type multiPool interface {
		controls
		RunningByIndex(int) (int, error)
	}
	for _, m := range []multiPool{new(forage.MultiPool), new(forage.MultiPoolWithFunc), new(forage.MultiPoolWithFuncGeneric[int])} {
		m.Tune(3)
		m.Reboot()
		assert.Equal(t, []int{0, 0, 0, 0}, []int{m.Cap(), m.Free(), m.Running(), m.Waiting()})
		assert.False(t, m.IsClosed())
		assert.Zero(t, m.Stats())
		_, err := m.RunningByIndex(0)
		same(t, forage.ErrInvalidPoolIndex, err)
		assert.NoError(t, m.Wait(t.Context()))
		assert.NoError(t, m.ReleaseTimeout(time.Second))
	}
	same(t, forage.ErrInvalidMultiPoolSize, new(forage.MultiPool).Submit(never(t)))
	_, err := new(forage.MultiPoolWithFunc).InvokeBatch(t.Context(), []any{1})
	same(t, forage.ErrInvalidMultiPoolSize, err)
}

func TestMultiPoolRefusesTooManyMembersAtOnce(t *testing.T) {
	eachMulti(t, func(t *testing.T, k kind) {
		for _, members := range []int{1<<18 + 1, math.MaxInt} {
			_, err := k.build(shape{members, 1, forage.RoundRobin})
			same(t, forage.ErrInvalidMultiPoolSize, err)
		}
	})
}

func TestOptionsMayBeChangedLater(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		var options *forage.Options
		p := k.open(t, 1, func(o *forage.Options) { options = o })
		var panics journal[any]
		options.Nonblocking, options.PanicHandler, options.ExpiryDuration = true, panics.add, -1
		require.NoError(t, p.Submit(func() { panic("boom") }))
		drain(t, p)
		assert.Equal(t, []any{"boom"}, panics.list())
		occupy(t, p, 1)
		same(t, forage.ErrPoolOverload, p.Submit(never(t)))
	})
}

func TestFutureNamesItsMisuse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, pool := range []*forage.Pool{nil, new(forage.Pool)} {
			assert.ErrorContains(t, failure(t, forage.Async(t.Context(), pool, answer)), "nil pool")
		}
		for _, future := range []*forage.Future[int]{nil, new(forage.Future[int])} {
			<-future.Done()
			_, err := future.Wait(t.Context())
			assert.ErrorContains(t, err, "Async did not return")
		}
	})
}

func TestStatsCountAPanicInsideAsync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, _ := openPool(t, 1)
		require.Error(t, failure(t, forage.Async(t.Context(), pool, answerAfter(func() { panic("boom") }))))
		assert.EqualValues(t, 1, pool.Stats().Panicked)
	})
}

func TestCancelledFuturesLeaveTheBacklog(t *testing.T) {
	for _, size := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			pool, p := openPool(t, size, forage.WithBacklog(3))
			g := occupy(t, p, size)
			first := forage.Async(t.Context(), pool, answer)
			for range 100 {
				ctx, cancel := context.WithCancel(t.Context())
				dead := forage.Async(ctx, pool, answerAfter(never(t)))
				require.Equal(t, 2, pool.Stats().Queued)
				cancel()
				same(t, context.Canceled, failure(t, dead))
			}
			requireBacklog := func() { require.NoError(t, pool.TrySubmit(nothing)) }
			requireBacklog()
			requireBacklog()
			g.open()
			_, err := first.Wait(t.Context())
			require.NoError(t, err)
			requireRoom(t, p, size+3)
		})
	}
}

// A late access to what the caller may reuse is a report under -race.
func TestCallerMayReuseItsMemoryOnceACallHasReturned(t *testing.T) {
	for _, backlog := range []int{0, 2} {
		pool, _ := openPool(t, 2, forage.WithBacklog(backlog))
		var done sync.WaitGroup
		batch := make([]func(), 5)
		for range scaled(5000) {
			future := forage.Async(t.Context(), pool, answer)
			value, err := future.Wait(t.Context())
			require.NoError(t, err)
			require.Equal(t, 42, value)
			*future = forage.Future[int]{}

			for i := range batch {
				batch[i] = done.Done
			}
			done.Add(len(batch))
			_, err = pool.SubmitBatch(t.Context(), batch)
			require.NoError(t, err)
			clear(batch)
			done.Wait()
		}
	}
}

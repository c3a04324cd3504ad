package contract

// The behaviour of ants: sizes, types, options and errors.

import (
	"math"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestSizeZeroOrLessIsUnlimited(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, size := range []int{0, -1, -7, math.MinInt} {
			p := k.open(t, size, forage.WithNonblocking(true))
			require.Equal(t, 300, occupy(t, p, 300).held())
			assert.Equal(t, -1, p.Cap())
			assert.Equal(t, -1, p.Free())
			assert.Equal(t, 300, p.Running())

			_, err := k.build(alone(size), forage.WithPreAlloc(true))
			same(t, forage.ErrInvalidPreAllocSize, err)
		}
	})
}

func TestSizeIsNotCutTo32Bits(t *testing.T) {
	if strconv.IntSize == 32 {
		t.Skip("an int has 32 bits")
	}
	eachKind(t, func(t *testing.T, k kind) {
		for _, wide := range []int64{1 << 31, 1 << 32, 1<<32 + 1, math.MaxInt64} {
			size := int(wide)
			tuned := k.open(t, 1)
			tuned.Tune(size)
			for _, p := range []*subject{k.open(t, size), tuned} {
				require.Equal(t, 5, occupy(t, p, 5).held())
				assert.Equal(t, size, p.Cap())
				assert.Equal(t, size-5, p.Free())
			}
		}
	})
}

// Handles may be compared, and be keys of maps.
var _ map[struct {
	a forage.Pool
	b forage.PoolWithFunc
	c forage.PoolWithFuncGeneric[func()]
	d forage.MultiPool
	e forage.MultiPoolWithFunc
	f forage.MultiPoolWithFuncGeneric[func()]
}]bool

func TestTypesAreHandlesThatMayBeCopied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, k := range kinds[:3] {
			original := k.open(t, 1)
			var twin *subject
			switch p := original.controls.(type) {
			case *forage.Pool:
				twin, _ = ofSubmitter(&struct{ forage.Pool }{*p}, nil)
			case *forage.PoolWithFunc:
				twin, _ = ofAny(&struct{ forage.PoolWithFunc }{*p}, nil)
			case *forage.PoolWithFuncGeneric[func()]:
				handle := *p
				twin, _ = ofGeneric(&handle, nil)
			}
			occupy(t, twin, 1)
			same(t, forage.ErrPoolOverload, original.TrySubmit(never(t)))
			original.Tune(5)
			assert.Equal(t, 5, twin.Cap())
			twin.Release()
			assert.True(t, original.IsClosed())
		}
	})
}

func TestOptionsSetTheirFields(t *testing.T) {
	logger := new(logbook)
	var handled any
	var o forage.Options
	for _, option := range []forage.Option{
		forage.WithExpiryDuration(time.Minute),
		forage.WithPreAlloc(true),
		forage.WithMaxBlockingTasks(7),
		forage.WithNonblocking(true),
		forage.WithPanicHandler(func(v any) { handled = v }),
		forage.WithLogger(logger),
		forage.WithDisablePurge(true),
	} {
		option(&o)
	}
	o.PanicHandler("boom")
	assert.Equal(t, "boom", handled)
	o.PanicHandler = nil
	assert.Equal(t, forage.Options{
		ExpiryDuration: time.Minute, PreAlloc: true, MaxBlockingTasks: 7,
		Nonblocking: true, Logger: logger, DisablePurge: true,
	}, o)
}

func TestWithOptionsReplacesEarlierOptions(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1,
			forage.WithNonblocking(true), forage.WithPreAlloc(true), forage.WithBacklog(5),
			forage.WithOptions(forage.Options{MaxBlockingTasks: 1}),
			forage.WithDisablePurge(true))
		p.Tune(2) // PreAlloc is gone
		g := occupy(t, p, 2)
		beginSubmit(p, nothing).requireBlocked(t) // and so are Nonblocking and the backlog
		same(t, forage.ErrPoolOverload, p.Submit(never(t)))
		g.open()
		time.Sleep(time.Hour)
		require.Equal(t, 2, p.Running(), "a later option counts")
	})
}

func TestErrorsKeepTheirMessages(t *testing.T) {
	for err, message := range map[error]string{
		forage.ErrLackPoolFunc:                 "must provide function for pool",
		forage.ErrInvalidPoolExpiry:            "invalid expiry for pool",
		forage.ErrPoolClosed:                   "this pool has been closed",
		forage.ErrPoolOverload:                 "too many goroutines blocked on submit or Nonblocking is set",
		forage.ErrInvalidPreAllocSize:          "can not set up a negative capacity under PreAlloc mode",
		forage.ErrTimeout:                      "operation timed out",
		forage.ErrInvalidPoolIndex:             "invalid pool index",
		forage.ErrInvalidLoadBalancingStrategy: "invalid load-balancing strategy",
		forage.ErrInvalidMultiPoolSize:         "invalid size for multiple pool",
	} {
		assert.EqualError(t, err, message)
	}
}

func TestConstantsKeepTheirValues(t *testing.T) {
	assert.Equal(t, math.MaxInt32, forage.DefaultAntsPoolSize)
	assert.Equal(t, time.Second, forage.DefaultCleanIntervalTime)
	assert.Equal(t, []int{0, 1}, []int{forage.OPENED, forage.CLOSED})
	assert.Equal(t, []int{2, 4}, []int{int(forage.RoundRobin), int(forage.LeastTasks)})
}

func TestErrorsForANegativeExpiry(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		_, err := k.build(alone(1), forage.WithExpiryDuration(-1))
		same(t, forage.ErrInvalidPoolExpiry, err)
		// Without purging the expiry is never read.
		requireRoom(t, k.open(t, 1, forage.WithExpiryDuration(-1), forage.WithDisablePurge(true)), 1)
	})
}

func TestErrorsForAMissingFunction(t *testing.T) {
	_, err := forage.NewPoolWithFunc(1, nil)
	same(t, forage.ErrLackPoolFunc, err)
	_, err = forage.NewPoolWithFuncGeneric[int](1, nil)
	same(t, forage.ErrLackPoolFunc, err)
	_, err = forage.NewMultiPoolWithFunc(2, 1, nil, forage.RoundRobin)
	same(t, forage.ErrLackPoolFunc, err)
	_, err = forage.NewMultiPoolWithFuncGeneric[int](2, 1, nil, forage.RoundRobin)
	same(t, forage.ErrLackPoolFunc, err)
}

// delivered passes args to a pool by each of the four forms, and returns what
// its function got.
func delivered[T any](t *testing.T, open func(func(T)) (invoker[T], error), args ...T) []T {
	var got journal[T]
	p, err := open(got.add)
	require.NoError(t, err)
	for _, arg := range args {
		require.NoError(t, p.Invoke(arg))
		require.NoError(t, p.TryInvoke(arg))
		require.NoError(t, p.InvokeContext(t.Context(), arg))
	}
	_, err = p.InvokeBatch(t.Context(), args)
	require.NoError(t, err)
	require.NoError(t, p.ReleaseTimeout(patience))
	return got.list()
}

func generic[T any](f func(T)) (invoker[T], error) { return forage.NewPoolWithFuncGeneric(10, f) }

func TestZeroAndNilArgumentsAreDelivered(t *testing.T) {
	assert.Equal(t, make([]int, 4), delivered(t, generic, 0))
	assert.Equal(t, make([]string, 4), delivered(t, generic, ""))
	assert.Equal(t, make([]struct{}, 4), delivered(t, generic, struct{}{}))
	assert.Equal(t, make([]*int, 4), delivered(t, generic, (*int)(nil)))
	assert.Equal(t, make([]error, 4), delivered(t, generic, error(nil)))
	assert.Len(t, delivered(t, generic, (func())(nil)), 4)
	for _, open := range []func(func(any)) (invoker[any], error){
		func(f func(any)) (invoker[any], error) { return forage.NewPoolWithFunc(10, f) },
		func(f func(any)) (invoker[any], error) {
			return forage.NewMultiPoolWithFunc(2, 10, f, forage.RoundRobin)
		},
		func(f func(any)) (invoker[any], error) {
			return forage.NewMultiPoolWithFuncGeneric(2, 10, f, forage.LeastTasks)
		},
	} {
		assert.Equal(t, make([]any, 4), delivered(t, open, nil))
	}
}

// An argument of many words also shows a copy that tears.
func TestArgumentIsCopiedAtInvoke(t *testing.T) {
	for _, size := range []int{2, -1} {
		sums := make([]int, scaled(20_000))
		p, err := forage.NewPoolWithFuncGeneric(size, func(arg [9]int) {
			for _, v := range arg {
				sums[arg[0]] += v - arg[0] + 1
			}
		})
		require.NoError(t, err)
		var arg [9]int
		for range sums {
			require.NoError(t, p.Invoke(arg))
			for i := range arg {
				arg[i]++
			}
		}
		require.NoError(t, p.ReleaseTimeout(patience))
		for i, sum := range sums {
			require.Equal(t, len(arg), sum, "argument %d", i)
		}
	}
}

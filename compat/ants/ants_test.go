// The tests of this module never import it. A user's go mod tidy loads them
// under the path of ants, and would then find one module under two paths.

package ants

import (
	"context"
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// A pool made through this package is a forage pool, additions included.
func Example() {
	pool, err := NewPool(4)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	ctx := context.Background()
	fmt.Println(forage.Async(ctx, pool, func(context.Context) (int, error) { return 42, nil }).Wait(ctx))
	// Output: 42 <nil>
}

func TestErrorsAreThoseOfForage(t *testing.T) {
	for _, pair := range [][2]error{
		{forage.ErrInvalidLoadBalancingStrategy, ErrInvalidLoadBalancingStrategy},
		{forage.ErrInvalidMultiPoolSize, ErrInvalidMultiPoolSize},
		{forage.ErrInvalidPoolExpiry, ErrInvalidPoolExpiry},
		{forage.ErrInvalidPoolIndex, ErrInvalidPoolIndex},
		{forage.ErrInvalidPreAllocSize, ErrInvalidPreAllocSize},
		{forage.ErrLackPoolFunc, ErrLackPoolFunc},
		{forage.ErrPoolClosed, ErrPoolClosed},
		{forage.ErrPoolOverload, ErrPoolOverload},
		{forage.ErrTimeout, ErrTimeout},
	} {
		assert.Same(t, pair[0], pair[1])
	}
}

func TestOptionsReachTheirFields(t *testing.T) {
	set := func(option Option) (o Options) { option(&o); return o }
	assert.Equal(t, Options{DisablePurge: true}, set(WithDisablePurge(true)))
	assert.Equal(t, Options{ExpiryDuration: time.Hour}, set(WithExpiryDuration(time.Hour)))
	assert.Equal(t, Options{Logger: log.Default()}, set(WithLogger(log.Default())))
	assert.Equal(t, Options{MaxBlockingTasks: 3}, set(WithMaxBlockingTasks(3)))
	assert.Equal(t, Options{Nonblocking: true}, set(WithNonblocking(true)))
	assert.Equal(t, Options{PreAlloc: true}, set(WithPreAlloc(true)))
	assert.Equal(t, Options{PreAlloc: true}, set(WithOptions(Options{PreAlloc: true})))
	assert.NotNil(t, set(WithPanicHandler(func(any) {})).PanicHandler)
}

func TestConstructorsPassTheirArguments(t *testing.T) {
	type sized interface{ Cap() int }
	f, g := func(any) {}, func(int) {}
	for size, construct := range map[int]func(Option) (sized, error){
		1:     func(o Option) (sized, error) { return NewPool(1, o) },
		2:     func(o Option) (sized, error) { return NewPoolWithFunc(2, f, o) },
		3:     func(o Option) (sized, error) { return NewPoolWithFuncGeneric(3, g, o) },
		-4:    func(o Option) (sized, error) { return NewMultiPool(4, -1, RoundRobin, o) },
		-5:    func(o Option) (sized, error) { return NewMultiPoolWithFunc(5, -1, f, LeastTasks, o) },
		-6:    func(o Option) (sized, error) { return NewMultiPoolWithFuncGeneric(6, -1, g, RoundRobin, o) },
		2 * 7: func(o Option) (sized, error) { return NewMultiPool(2, 7, RoundRobin, o) },
	} {
		p, err := construct(WithNonblocking(true))
		require.NoError(t, err)
		assert.Equal(t, size, p.Cap())
		_, err = construct(WithExpiryDuration(-1))
		assert.ErrorIs(t, err, ErrInvalidPoolExpiry)
	}
}

func TestDefaultPoolIsThatOfForage(t *testing.T) {
	gate := make(chan struct{})
	require.NoError(t, Submit(func() { <-gate }))
	assert.Equal(t, 1, forage.Running())
	assert.Equal(t, []int{DefaultAntsPoolSize, 1, DefaultAntsPoolSize - 1}, []int{Cap(), Running(), Free()})
	close(gate)

	for _, release := range []func() error{
		func() error { Release(); return nil },
		func() error { return ReleaseTimeout(time.Minute) },
		func() error { return ReleaseContext(t.Context()) },
		func() error { return forage.ReleaseContext(t.Context()) },
	} {
		require.NoError(t, release())
		assert.Same(t, ErrPoolClosed, Submit(func() {}))
		Reboot()
	}
}

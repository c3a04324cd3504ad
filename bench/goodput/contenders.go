package main

import (
	"context"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"github.com/panjf2000/ants/v2"
	"golang.org/x/sync/semaphore"

	"github.com/forage/forage"
)

// A limiter runs work and returns nil, or returns why it did not.
type limiter func(ctx context.Context, work func()) error

// A contender makes a limiter with size slots. Its release is called once every
// call has returned.
type contender struct {
	name string
	open func(size int) (do limiter, release func())
}

var contenders = []contender{
	{"forage, shedding", openForage(forage.WithShedding(0, 0))},
	{"forage, no shedding", openForage()},
	{"x/sync's semaphore", openSemaphore},
	{"ants", openAnts()},
	{"ants, nonblocking", openAnts(ants.WithNonblocking(true))},
	{"pond", openPond},
	{"failsafe-go", openFailsafe},
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func openForage(options ...forage.Option) func(int) (limiter, func()) {
	return func(size int) (limiter, func()) {
		p, err := forage.NewPool(size, options...)
		check(err)
		return p.Do, p.Release
	}
}

func openSemaphore(size int) (limiter, func()) {
	slots := semaphore.NewWeighted(int64(size))
	return func(ctx context.Context, work func()) error {
		if err := slots.Acquire(ctx, 1); err != nil {
			return err
		}
		defer slots.Release(1)
		work()
		return nil
	}, func() {}
}

// unlessLate is how a careful user treats a pool that cannot give up a wait: the
// task does nothing if its caller has gone.
func unlessLate(ctx context.Context, work func()) error {
	err := ctx.Err()
	if err == nil {
		work()
	}
	return err
}

func openAnts(options ...ants.Option) func(int) (limiter, func()) {
	return func(size int) (limiter, func()) {
		p, err := ants.NewPool(size, options...)
		check(err)
		return func(ctx context.Context, work func()) error {
			done := make(chan error, 1)
			if err := p.Submit(func() { done <- unlessLate(ctx, work) }); err != nil {
				return err
			}
			return <-done
		}, func() { check(p.ReleaseTimeout(time.Minute)) }
	}
}

// openPond never stops its pool, whose workers end when the queue is empty. Stop runs
// on a global pool, which cannot be shared between runs in simulated time.
func openPond(size int) (limiter, func()) {
	p := pond.NewPool(size)
	return func(ctx context.Context, work func()) error {
		return p.SubmitErr(func() error { return unlessLate(ctx, work) }).Wait()
	}, func() {}
}

// openFailsafe starts the adaptive limit at the true capacity, and lets it go no
// higher, since work here does not slow down when there is too much of it. The
// queue has the factors that the library gives its prioritized limiter by default.
func openFailsafe(size int) (limiter, func()) {
	l := adaptivelimiter.NewBuilder[struct{}]().WithLimits(1, uint(size), uint(size)).WithQueueing(2, 3).Build()
	return func(ctx context.Context, work func()) error {
		permit, err := l.AcquirePermit(ctx)
		if err != nil {
			return err
		}
		defer permit.Record()
		work()
		return nil
	}, func() {}
}

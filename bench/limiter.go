package main

import (
	"context"
	"math/rand/v2"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/cpu"

	"github.com/forage/forage"
)

// limiterRows are those of the features suite for Do and Acquire.
var limiterRows = []row{
	doRow("do-1000", "1,000", wide), doRow("do-16", "16", 16), doRow("do-procs", "GOMAXPROCS", narrow),
	feature("do-adaptive", "1 caller of an empty function, under an adaptive limit",
		duel{"Do", "fixed limit", limited(1, wide, byDo(forage.WithAdaptiveLimit(1))), limited(1, wide, byDo())}),
	acquireRow("acquire-1000", "1 slot of 1,000", wide, 1),
	acquireRow("acquire-16", "1 slot of 16", 16, 1),
	acquireRow("acquire-mixed-1000", "1 to 8 slots of 1,000", wide, 8),
	acquireRow("acquire-mixed-16", "1 to 8 slots of 16", 16, 8),
}

func doRow(name, text string, limit int) row {
	do := limited(64, limit, byDo())
	return feature(name, "64 callers of an empty function, under a limit of "+text,
		duel{"Do", "semaphore", do, limited(64, limit, bySemaphore(func() int { return 1 }))},
		duel{"Do", "channel", do, limited(64, limit, byChannel)})
}

func acquireRow(name, slots string, limit, most int) row {
	weight := func() int { return 1 + rand.IntN(most) }
	return feature(name, "64 callers that each take "+slots,
		duel{"Acquire", "semaphore", limited(64, limit, byAcquire(weight)), limited(64, limit, bySemaphore(weight))})
}

// A limiter returns a way to call functions, at most limit of them at once.
type limiter func(limit int) (do func(f func()), release func())

// limited times calls of an empty function, shared among some callers.
func limited(callers, limit int, open limiter) side {
	return perTask(func(n int) (func(), func()) {
		do, release := open(sizeOf(limit))
		return func() {
			together(callers, func(i int) {
				share := (n + i) / callers // The shares add up to n.
				var ran struct {
					n int
					_ cpu.CacheLinePad
				}
				f := func() { ran.n++ }
				for range share {
					do(f)
				}
				expect(ran.n, share)
			})
		}, release
	})
}

func byDo(options ...forage.Option) limiter {
	return func(limit int) (func(func()), func()) {
		p, release := newForage(limit, options...)
		return func(f func()) { check(p.Do(context.Background(), f)) }, release
	}
}

func byAcquire(weight func() int) limiter {
	return func(limit int) (func(func()), func()) {
		p, release := newForage(limit)
		return func(f func()) {
			defer must(p.Acquire(context.Background(), weight()))()
			f()
		}, release
	}
}

func bySemaphore(weight func() int) limiter {
	return func(limit int) (func(func()), func()) {
		slots := semaphore.NewWeighted(int64(limit))
		return func(f func()) {
			n := int64(weight())
			check(slots.Acquire(context.Background(), n))
			defer slots.Release(n)
			f()
		}, func() {}
	}
}

func byChannel(limit int) (func(func()), func()) {
	slots := make(chan struct{}, limit)
	return func(f func()) {
		slots <- struct{}{}
		defer func() { <-slots }()
		f()
	}, func() {}
}

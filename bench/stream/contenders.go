package main

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/destel/rill"
	conc "github.com/sourcegraph/conc/stream"

	"github.com/forage/forage"
	"github.com/forage/forage/stream"
)

// A contender passes f(i) to emit for each i in [0, n), in order, with up to size
// calls of f at once. Setting up and tearing down are part of its time.
type contender func(size, n int, f func(int) int, emit func(int)) error

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

func withForage(size, n int, f func(int) int, emit func(int)) error {
	pool, err := forage.NewPool(size)
	if err != nil {
		return err
	}
	for v, err := range stream.Map(context.Background(), pool, upTo(n), func(_ context.Context, i int) (int, error) { return f(i), nil }) {
		if err != nil {
			pool.Release()
			return err
		}
		emit(v)
	}
	return pool.ReleaseTimeout(time.Minute)
}

func withConc(size, n int, f func(int) int, emit func(int)) error {
	s := conc.New().WithMaxGoroutines(size)
	for i := range upTo(n) {
		s.Go(func() conc.Callback {
			v := f(i)
			return func() { emit(v) }
		})
	}
	s.Wait()
	return nil
}

func withRill(size, n int, f func(int) int, emit func(int)) error {
	results := rill.OrderedMap(rill.FromSeq(upTo(n), nil), size, func(i int) (int, error) { return f(i), nil })
	for r := range results {
		if r.Error != nil {
			rill.Discard(results)
			return r.Error
		}
		emit(r.Value)
	}
	return nil
}

func serial(_, n int, f func(int) int, emit func(int)) error {
	for i := range upTo(n) {
		emit(f(i))
	}
	return nil
}

// neverIdle keeps size goroutines busy, and holds every result until the end.
func neverIdle(size, n int, f func(int) int, emit func(int)) error {
	results := make([]int, n)
	var next atomic.Int64
	var wg sync.WaitGroup
	for range size {
		wg.Go(func() {
			for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
				results[i] = f(i)
			}
		})
	}
	wg.Wait()
	for _, v := range results {
		emit(v)
	}
	return nil
}

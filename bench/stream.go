package main

import (
	"context"
	"iter"
	"time"

	"github.com/destel/rill"
	conc "github.com/sourcegraph/conc/stream"

	"github.com/forage/forage/bench/internal/work"
	"github.com/forage/forage/stream"
)

// The stream suite sets stream.Map against conc's stream, rill's OrderedMap and the serial loop.

var streamRows = []row{
	streamRow("empty", "empty items, 100 at once", 100, 0, 0),
	streamRow("empty-narrow", "empty items, GOMAXPROCS at once", narrow, 0, 0),
	streamRow("1us", "items of 1 µs, 100 at once", 100, time.Microsecond, 0),
	streamRow("1us-narrow", "items of 1 µs, GOMAXPROCS at once", narrow, time.Microsecond, 0),
	streamRow("10ms", "items that sleep 10 ms, 100 at once", 100, 0, 10*time.Millisecond),
}

// A mapper passes f of each item to emit, in order, with up to size calls of f at once.
// Setting up and tearing down are part of its time.
type mapper func(size int, items iter.Seq[int], f func(int) int, emit func(int))

func streamRow(name, about string, size int, compute, sleep time.Duration) row {
	through := func(run mapper) side {
		t := exactly(1500, func(n int) (func(), func()) {
			steps, next := work.StepsIn(compute), 0
			items := func(yield func(int) bool) {
				for i := 0; i < n && yield(i); i++ {
				}
			}
			f := func(i int) int { work.Compute(steps); time.Sleep(sleep); return i }
			return func() { run(sizeOf(size), items, f, func(v int) { expect(v, next); next++ }) }, func() { expect(next, n) }
		})
		t.fixed = sleep > 0 // The start and the end then weigh the same on every side.
		return t.timed
	}
	ours := through(mapByForage)
	duels := []duel{{"Map", "conc", ours, through(mapByConc)}, {"Map", "rill", ours, through(mapByRill)}}
	if sleep == 0 {
		duels = append(duels, duel{"Map", "serial", ours, through(mapSerially)})
	}
	return row{name: "stream-" + name, about: about, duels: duels}
}

func mapByForage(size int, items iter.Seq[int], f func(int) int, emit func(int)) {
	p, release := newForage(size)
	defer release()
	for v, err := range stream.Map(context.Background(), p, items, func(_ context.Context, i int) (int, error) { return f(i), nil }) {
		emit(must(v, err))
	}
}

func mapByConc(size int, items iter.Seq[int], f func(int) int, emit func(int)) {
	s := conc.New().WithMaxGoroutines(size)
	for i := range items {
		s.Go(func() conc.Callback {
			v := f(i)
			return func() { emit(v) }
		})
	}
	s.Wait()
}

func mapByRill(size int, items iter.Seq[int], f func(int) int, emit func(int)) {
	for r := range rill.OrderedMap(rill.FromSeq(items, nil), size, func(i int) (int, error) { return f(i), nil }) {
		emit(must(r.Value, r.Error))
	}
}

func mapSerially(_ int, items iter.Seq[int], f func(int) int, emit func(int)) {
	for i := range items {
		emit(f(i))
	}
}

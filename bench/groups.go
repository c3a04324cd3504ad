package main

import (
	"time"

	xerrgroup "golang.org/x/sync/errgroup"

	"github.com/forage/forage/errgroup"
)

// In the groups suite one goroutine makes a group, gives it the same task many times, waits and repeats.

var groupRows = []row{
	groupRow("tiny-100k", "100,000 empty tasks under a limit of 1,000", 100_000, wide, func() {}),
	groupRow("deep-stack", "20,000 tasks that use 16 KiB of stack, under that limit", 20_000, wide, func() { recurse(16) }),
	groupRow("narrow", "10,000 empty tasks under a limit of GOMAXPROCS", 10_000, narrow, func() {}),
	groupRow("sleep-1ms", "10,000 tasks that sleep 1 ms", 10_000, unlimited, func() { time.Sleep(nap) }),
	groupRow("fresh-8", "8 empty tasks", 8, unlimited, func() {}),
	groupRow("fresh-1", "1 empty task", 1, unlimited, func() {}),
}

func groupRow(name, about string, tasks, limit int, body func()) row {
	task := func() error { body(); return nil }
	// The source opens what the groups share, and returns the making of one.
	through := func(source func(limit int) (fresh func() group, release func())) side {
		return func(scale float64) (func() score, func()) {
			fresh, release := source(sizeOf(limit))
			each := max(shrunk(tasks, scale), min(tasks, 1000))
			turn, _ := trial{tasks: 1, setUp: func(groups int) (func() int, func()) {
				return func() int {
					for range groups {
						g := fresh()
						for range each {
							g.Go(task)
						}
						check(g.Wait())
					}
					return groups * each
				}, func() {}
			}}.timed(scale)
			return turn, release
		}
	}
	alone := func(open func(int) group) side {
		return through(func(limit int) (func() group, func()) { return func() group { return open(limit) }, func() {} })
	}
	pooled := through(func(limit int) (func() group, func()) {
		p, release := newForage(limit)
		return func() group { return groupOn(p) }, release
	})
	original := alone(newGroup[xerrgroup.Group])
	return row{name: "groups-" + name, about: "groups of " + about,
		duels: []duel{{"errgroup", "x/sync", alone(newGroup[errgroup.Group]), original}, {"SetPool", "x/sync", pooled, original}}}
}

package main

import (
	"context"
	"slices"

	"github.com/panjf2000/ants/v2"
	xerrgroup "golang.org/x/sync/errgroup"

	"github.com/forage/forage"
	"github.com/forage/forage/errgroup"
)

// A fan is a way to run one piece of work many times at once.
type fan struct {
	renew   func()      // begins a round: a pool is kept, a group is made anew
	run     func(n int) // starts n tasks and waits for them
	release func()
}

// A fanner makes a fan for work.
type fanner func(work func()) fan

// A call is a column of the ordinary table.
type call struct {
	column, original string
	ours, theirs     fanner
}

func (c call) String() string { return c.column }

const members = 4 // of the multi-pool in calls

var calls = []call{
	{"Submit", "ants", submitting(foragePool), submitting(antsPool)},
	{"PoolWithFunc", "ants func", invoking(forage.NewPoolWithFunc), invoking(ants.NewPoolWithFunc)},
	{"PoolWithFuncGeneric", "ants generic", invoking(forage.NewPoolWithFuncGeneric[int]), invoking(ants.NewPoolWithFuncGeneric[int])},
	{"MultiPool", "ants multi",
		submitting(func() pool { return must(forage.NewMultiPool(members, wide/members, forage.RoundRobin)) }),
		submitting(func() pool { return must(ants.NewMultiPool(members, wide/members, ants.RoundRobin)) })},
	{"errgroup", "x/sync", grouping(func() group { return new(errgroup.Group) }), xsync},
	{"SetPool", "x/sync", groupingOnPool, xsync},
	{"For", "x/sync", loopingOn(wide), xsync},
	{"SubmitBatch", "ants", batching, submitting(antsPool)},
}

var xsync = grouping(func() group { return new(xerrgroup.Group) })

type releaser interface {
	ReleaseContext(context.Context) error
}

// A pool is forage's or ants', single or multiple.
type pool interface {
	releaser
	Submit(func()) error
}

// A group is forage's or x/sync's.
type group interface {
	SetLimit(int)
	Go(func() error)
	TryGo(func() error) bool
	Wait() error
}

func foragePool() pool { return must(forage.NewPool(wide)) }
func antsPool() pool   { return must(ants.NewPool(wide)) }

func drain(p releaser) { check(p.ReleaseContext(context.Background())) }

// newGroup returns a group of either library. A limit of -1 is none.
func newGroup[G any, P interface {
	*G
	group
}](limit int) group {
	g := P(new(G))
	if limit >= 0 {
		g.SetLimit(limit)
	}
	return g
}

// groupOn returns a group that takes its limit from p.
func groupOn(p *forage.Pool) group {
	g := new(errgroup.Group)
	g.SetPool(p)
	return g
}

// kept is the fan of a pool whose tasks report to done.
func kept(p releaser, done *countdown, start func(n int)) fan {
	return fan{func() {}, func(n int) { done.Add(n); start(n); done.Wait() }, func() { drain(p) }}
}

func submitting(open func() pool) fanner {
	return func(work func()) fan {
		p, done := open(), new(countdown)
		task := func() { work(); done.Done() }
		return kept(p, done, func(n int) {
			for range n {
				check(p.Submit(task))
			}
		})
	}
}

type invoker[T any] interface {
	releaser
	Invoke(T) error
}

func invoking[T, Option any, P invoker[T]](open func(int, func(T), ...Option) (P, error)) fanner {
	return func(work func()) fan {
		done := new(countdown)
		p := must(open(wide, func(T) { work(); done.Done() }))
		arg := any(1).(T) // not nil, which ants would drop
		return kept(p, done, func(n int) {
			for range n {
				check(p.Invoke(arg))
			}
		})
	}
}

func batching(work func()) fan {
	p, done := must(forage.NewPool(wide)), new(countdown)
	tasks := slices.Repeat([]func(){func() { work(); done.Done() }}, longPrelude)
	return kept(p, done, func(n int) { must(p.SubmitBatch(context.Background(), tasks[:n])) })
}

func loopingOn(size int) fanner {
	return func(work func()) fan {
		p, body := must(forage.NewPool(size)), func(int) { work() }
		return fan{func() {}, func(n int) { forage.For(p, n, body) }, func() { drain(p) }}
	}
}

func grouping(fresh func() group) fanner {
	return func(work func()) fan {
		var g group
		task := func() error { work(); return nil }
		return fan{func() { g = fresh() }, func(n int) {
			for range n {
				g.Go(task)
			}
			check(g.Wait())
		}, func() {}}
	}
}

func groupingOnPool(work func()) fan {
	p := must(forage.NewPool(wide))
	f := grouping(func() group { return groupOn(p) })(work)
	f.release = func() { drain(p) }
	return f
}

package main

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/panjf2000/ants/v2"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/forage/forage"
	foragegroup "github.com/forage/forage/errgroup"
)

// A call is one way to run the tasks of a request, in forage and in the library
// that a program would otherwise use.
type call struct {
	name             string
	weight           int // how often it is drawn
	stages           int // how many times a request runs each of its tasks
	original, forage library
}

// A library prepares a run. It leaves with r whatever must be released afterwards.
type library func(r *run) binder

// A binder returns what makes one caller's requests.
type binder func() request

// A request starts the tasks, and waits for them.
type request func(tasks iter.Seq[task])

var calls = []*call{
	{"submit", 3, 1, spread(1, antsPool), spread(1, foragePool)},
	{"errgroup", 2, 1, grouped[errgroup.Group], grouped[foragegroup.Group]},
	{"multi", 1, 1, spread(1, antsMulti), spread(1, forageMulti)},
	{"pools", 1, 1, spread(3, antsPool), spread(3, foragePool)},
	{"nonblocking", 3, 1, retrying(antsNonblocking, ants.ErrPoolOverload), retrying(forageNonblocking, forage.ErrPoolOverload)},
	{"backlog", 1, 1, spread(1, pondBacklog), spread(1, forageBacklog)},
	{"do", 1, 1, semaphoreDo, forageDo},
	{"for", 1, 1, grouped[errgroup.Group], forageFor},
	{"pipeline", 1, 2, pipeline(antsPool), pipeline(foragePool)},
}

// alwaysWaits reports whether c returns only when its tasks have ended.
func (c *call) alwaysWaits() bool { return c.name == "do" || c.name == "for" }

func (c *call) refuses() bool { return c.name == "nonblocking" }

func weightedCalls() (all []*call) {
	for _, c := range calls {
		all = append(all, slices.Repeat([]*call{c}, c.weight)...)
	}
	return all
}

// A group is a pointer to either library's errgroup.Group.
type group[G any] interface {
	*G
	SetLimit(int)
	Go(func() error)
	Wait() error
}

// stateless is the binder of callers that keep nothing between requests.
func stateless(r request) binder { return func() request { return r } }

// grouped makes a fresh group for each request.
func grouped[G any, P group[G]](r *run) binder {
	return stateless(func(tasks iter.Seq[task]) {
		g := P(new(G))
		g.SetLimit(r.limit)
		for t := range tasks {
			g.Go(func() error { t.do(); return nil })
		}
		r.check(g.Wait())
	})
}

// forageFor stands in for a group for each caller, so its one pool has the slots of
// all those groups, less the callers themselves, who work too. A pool has at least one.
func forageFor(r *run) binder {
	size := unlimited
	if r.limit != unlimited {
		size = max(1, r.callers*(r.limit-1))
	}
	p := keep(r, must(forage.NewPool(size)))
	return func() request {
		var all []task
		body := func(i int) { all[i].do() }
		return func(tasks iter.Seq[task]) {
			all = slices.AppendSeq(all[:0], tasks)
			forage.For(p, len(all), body)
		}
	}
}

func forageDo(r *run) binder {
	p := keep(r, must(forage.NewPool(r.limit)))
	return stateless(func(tasks iter.Seq[task]) {
		for t := range tasks {
			r.check(p.Do(context.Background(), t.do))
		}
	})
}

func semaphoreDo(r *run) binder {
	size := int64(math.MaxInt64)
	if r.limit != unlimited {
		size = int64(r.limit)
	}
	slots := semaphore.NewWeighted(size)
	return stateless(func(tasks iter.Seq[task]) {
		for t := range tasks {
			r.check(slots.Acquire(context.Background(), 1))
			t.do()
			slots.Release(1)
		}
	})
}

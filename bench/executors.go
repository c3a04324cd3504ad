package main

import (
	"time"

	"github.com/panjf2000/ants/v2"
	xerrgroup "golang.org/x/sync/errgroup"

	"github.com/forage/forage"
	"github.com/forage/forage/errgroup"
)

// An executor is a fresh pool or group, used as a program would use it: with a
// closure or an argument for each task, and a WaitGroup if it has no Wait.
type executor struct {
	start   func(i int) // blocks while the limit is reached; any goroutine may call it
	wait    func()      // after the last start has returned
	release func()
}

// An opener makes an executor whose tasks call body. A limit of -1 is none.
type opener func(limit int, body func(i int)) executor

// An openerPair is one of forage's calls and the call that it replaces.
type openerPair struct {
	column, original string
	ours, theirs     opener
}

func (p openerPair) String() string { return p.column }

// duel has both play the same turn.
func (p openerPair) duel(turn func(open opener, scale float64) score) duel {
	through := func(open opener) side {
		return afresh(func(scale float64) score { return turn(open, scale) })
	}
	return duel{p.column, p.original, through(p.ours), through(p.theirs)}
}

var (
	onPools  = openerPair{"Submit", "ants", openPool(forage.NewPool), openPool(ants.NewPool)}
	onGroups = openerPair{"errgroup", "x/sync", openGroup(newGroup[errgroup.Group]), openGroup(newGroup[xerrgroup.Group])}

	onNonblockingPools = openerPair{"Submit", "ants",
		openRetryingPool(forage.NewPool, forage.WithNonblocking(true)),
		openRetryingPool(ants.NewPool, ants.WithNonblocking(true))}

	openerPairs = []openerPair{
		onPools,
		{"PoolWithFunc", "ants func", openFuncPool(forage.NewPoolWithFunc), openFuncPool(ants.NewPoolWithFunc)},
		{"PoolWithFuncGeneric", "ants generic", openFuncPool(forage.NewPoolWithFuncGeneric[int]), openFuncPool(ants.NewPoolWithFuncGeneric[int])},
		onGroups,
		{"SetPool", "x/sync", openGroupOnPool, openGroup(newGroup[xerrgroup.Group])},
	}
)

type submitter interface {
	Submit(func()) error
	Release()
}

func openPool[Option any, P submitter](newPool func(int, ...Option) (P, error)) opener {
	return func(limit int, body func(int)) executor {
		p, done := must(newPool(limit)), new(countdown)
		return executor{func(i int) {
			done.Add(1)
			check(p.Submit(func() { body(i); done.Done() }))
		}, done.Wait, p.Release}
	}
}

// openRetryingPool is for a pool that refuses. The caller sleeps, and tries again.
func openRetryingPool[Option any, P submitter](newPool func(int, ...Option) (P, error), nonblocking Option) opener {
	return func(limit int, body func(int)) executor {
		p, done := must(newPool(limit, nonblocking)), new(countdown)
		return executor{func(i int) {
			done.Add(1)
			task := func() { body(i); done.Done() }
			for refused(p.Submit(task)) {
				time.Sleep(retrySleep)
			}
		}, done.Wait, p.Release}
	}
}

func openFuncPool[T, Option any, P interface {
	Invoke(T) error
	Release()
}](newPool func(int, func(T), ...Option) (P, error)) opener {
	return func(limit int, body func(int)) executor {
		done := new(countdown)
		p := must(newPool(limit, func(arg T) { body(any(arg).(int)); done.Done() }))
		return executor{func(i int) {
			done.Add(1)
			check(p.Invoke(any(i).(T)))
		}, done.Wait, p.Release}
	}
}

func openGroup(open func(limit int) group) opener {
	return func(limit int, body func(int)) executor { return groupExecutor(open(limit), body, func() {}) }
}

func openGroupOnPool(limit int, body func(int)) executor {
	p := must(forage.NewPool(limit))
	return groupExecutor(groupOn(p), body, p.Release)
}

func groupExecutor(g group, body func(int), release func()) executor {
	return executor{
		func(i int) { g.Go(func() error { body(i); return nil }) },
		func() { check(g.Wait()) },
		release,
	}
}

// run starts the tasks from first up to end, and waits for them.
func (e executor) run(first, end int) {
	for i := first; i < end; i++ {
		e.start(i)
	}
	e.wait()
}

// once is run on an executor of its own.
func (open opener) once(limit, first, end int, body func(int)) {
	e := open(limit, body)
	e.run(first, end)
	e.release()
}

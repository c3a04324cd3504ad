package main

import (
	"context"
	"iter"
	"runtime"
	"sync"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/panjf2000/ants/v2"

	"github.com/forage/forage"
)

// A pool is a pool or a multi-pool of any library.
type pool interface {
	Submit(func()) error
	ReleaseContext(context.Context) error
}

// spread deals every caller's tasks in turn to n pools, each of which has the limit.
func spread(n int, open func(limit int) pool) library {
	return func(r *run) binder {
		pools := make([]pool, n)
		for i := range pools {
			pools[i] = keep(r, open(r.limit))
		}
		return func() request {
			var pending sync.WaitGroup
			next := 0
			return func(tasks iter.Seq[task]) {
				for t := range tasks {
					pending.Add(1)
					r.check(pools[next].Submit(func() { t.do(); pending.Done() }))
					next = (next + 1) % n
				}
				pending.Wait()
			}
		}
	}
}

// pipeline runs each task on one pool, whose worker then submits it to a second.
func pipeline(open func(limit int) pool) library {
	return func(r *run) binder {
		first, second := keep(r, open(r.limit)), keep(r, open(r.limit))
		return func() request {
			var pending sync.WaitGroup
			return func(tasks iter.Seq[task]) {
				for t := range tasks {
					pending.Add(1)
					r.check(first.Submit(func() {
						t.do()
						r.check(second.Submit(func() { t.do(); pending.Done() }))
					}))
				}
				pending.Wait()
			}
		}
	}
}

func antsPool(limit int) pool   { return must(ants.NewPool(limit)) }
func foragePool(limit int) pool { return must(forage.NewPool(limit)) }

func antsMulti(limit int) pool {
	members, size := divide(limit)
	return must(ants.NewMultiPool(members, size, ants.RoundRobin))
}

func forageMulti(limit int) pool {
	members, size := divide(limit)
	return must(forage.NewMultiPool(members, size, forage.RoundRobin))
}

// divide shares a limit among up to four members of a multi-pool.
func divide(limit int) (members, size int) {
	if limit == unlimited {
		return 4, unlimited
	}
	members = min(4, limit)
	return members, limit / members
}

func antsNonblocking(limit int) pool { return must(ants.NewPool(limit, ants.WithNonblocking(true))) }

func forageNonblocking(limit int) pool {
	return must(forage.NewPool(limit, forage.WithNonblocking(true)))
}

// An answer is what a caller does when it is refused, before the task is offered again.
type answer struct {
	name   string
	pause  func()
	detach bool // another goroutine pauses and offers, and the caller goes on
}

var answers = []answer{
	{"Gosched", runtime.Gosched, false},
	{"sleep 10µs", func() { time.Sleep(10 * time.Microsecond) }, false},
	{"a goroutine that waits 100µs", func() { time.Sleep(100 * time.Microsecond) }, true},
}

// maxDetached bounds the goroutines that retry. A caller that needs one more waits.
const maxDetached = 256

// retrying is for a pool that returns full when it refuses a task.
func retrying(open func(limit int) pool, full error) library {
	return func(r *run) binder {
		return spread(1, func(limit int) pool { return retrier{open(limit), r, full, make(chan struct{}, maxDetached)} })(r)
	}
}

type retrier struct {
	pool
	run      *run
	full     error
	detached chan struct{}
}

func (p retrier) Submit(task func()) error {
	if err := p.pool.Submit(task); err != p.full {
		return err
	}
	p.run.refused.Add(1)
	if !p.run.answer.detach {
		return p.retry(task)
	}
	p.detached <- struct{}{}
	go func() { p.run.check(p.retry(task)); <-p.detached }()
	return nil
}

func (p retrier) retry(task func()) (err error) {
	for err = p.full; err == p.full; err = p.pool.Submit(task) {
		p.run.answer.pause()
	}
	return err
}

const backlog = 100

func forageBacklog(limit int) pool { return must(forage.NewPool(limit, forage.WithBacklog(backlog))) }

// pondBacklog passes 0 for no limit, as pond asks.
func pondBacklog(limit int) pool {
	return pondPool{pond.NewPool(max(limit, 0), pond.WithQueueSize(backlog))}
}

type pondPool struct{ pond pond.Pool }

func (p pondPool) Submit(task func()) error             { return p.pond.Go(task) }
func (p pondPool) ReleaseContext(context.Context) error { p.pond.StopAndWait(); return nil }

// must is for constructors, whose arguments all come from this program.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

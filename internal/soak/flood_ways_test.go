package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/errgroup"
	"github.com/forage/forage/keyed"
	"github.com/forage/forage/stream"
)

// A run is some tasks that one caller offers in one way.
type run struct {
	*flood
	way   way
	pool  *forage.Pool
	queue *keyed.Queue[int]
	cells []cell
	salt  int // for the way's own choices

	// The context has no deadline. The task numbered cancelAt cancels it, if there is
	// one, so that happens while the pool is busy and the caller may be in line.
	ctx      context.Context
	cancel   context.CancelFunc
	cancelAt int

	strange error // written by the caller
}

func (f *flood) newRun(random *rand.Rand) *run {
	i, n := random.IntN(len(f.pools)), 1+random.IntN(32+f.size)
	r := &run{flood: f, way: f.ways[random.IntN(len(f.ways))], pool: f.pools[i], queue: f.queues[i],
		cells: make([]cell, n), salt: random.IntN(1 << 20), cancelAt: random.IntN(2 * n)}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

func (r *run) offer() {
	if r.tuned && r.salt%4 == 0 {
		r.pool.Tune(1 + r.salt/4%r.size)
	}
	if r.way.all != nil {
		r.note(r.way.all(r))
		return
	}
	for i := range r.cells {
		err := r.way.one(r, i)
		r.cells[i].accepted = err == nil
		r.note(err)
	}
}

// note takes the result of a call.
func (r *run) note(err error) {
	if err != nil && err != r.ctx.Err() && (err != forage.ErrPoolOverload || !r.refuses && !r.way.tries) {
		r.strange = fmt.Errorf("%s: %w", r.way.name, err)
	}
}

// count is the body of a task that may run without a slot.
func (r *run) count(i int) {
	r.cells[i].runs.Add(1)
	if i == r.cancelAt {
		r.cancel()
	}
}

// hold is the body of a task that has the given number of slots.
func (r *run) hold(i, slots int) {
	if r.running.Add(int64(slots)) > int64(r.size) {
		r.passed.Store(true)
	}
	r.count(i)
	r.running.Add(int64(-slots))
}

func (r *run) task(i int) func() { return func() { r.hold(i, 1) } }
func (r *run) key(i int) int     { return (r.salt + i) % r.keys }

// retry submits task i under key. One task in eight needs a second attempt.
func (r *run) retry(i, key int) error {
	again := i%8 == 0
	return r.queue.SubmitRetry(r.ctx, key, func() time.Duration {
		if again {
			again = false
			return time.Microsecond
		}
		r.hold(i, 1)
		return 0
	})
}

// item is the function of a stream.
func (r *run) item(_ context.Context, i int) (int, error) {
	if r.name == "strict" {
		r.hold(i, 1)
	} else {
		r.count(i)
	}
	return i, nil
}

func (r *run) items(yield func(int) bool) {
	for i := 0; i < len(r.cells) && yield(i); i++ {
	}
}

// finish is for a way that has waited for its tasks. Unless it failed, all must have run.
// Otherwise any may have, but none may start later.
func (r *run) finish(err error) error {
	for i := range r.cells {
		c := &r.cells[i]
		c.accepted = err == nil || c.runs.Load() > 0
	}
	return err
}

// A way offers a run's tasks to its pool, either one by one or all together.
type way struct {
	name  string
	tries bool // it does not wait for room
	lossy bool // an accepted task need not run
	one   func(r *run, i int) error
	all   func(r *run) error // It marks the tasks that were accepted.
}

var ways = []way{
	{name: "Submit", one: func(r *run, i int) error { return r.pool.Submit(r.task(i)) }},
	{name: "SubmitContext", one: func(r *run, i int) error { return r.pool.SubmitContext(r.ctx, r.task(i)) }},
	{name: "TrySubmit", tries: true, one: func(r *run, i int) error { return r.pool.TrySubmit(r.task(i)) }},
	{name: "Do", one: func(r *run, i int) error { return r.pool.Do(r.ctx, r.task(i)) }},
	{name: "Acquire", one: func(r *run, i int) error {
		slots := 1
		if !r.tuned && !r.subs { // Otherwise the size may be below the request, which is an error.
			slots = min(1+r.salt%3, r.size)
		}
		release, err := r.pool.Acquire(r.ctx, slots)
		if err == nil {
			r.hold(i, slots)
			release()
		}
		return err
	}},
	{name: "keyed.Submit", one: func(r *run, i int) error { return r.queue.Submit(context.Background(), r.key(i), r.task(i)) }},
	{name: "keyed.TrySubmit", tries: true, one: func(r *run, i int) error { return r.queue.TrySubmit(r.key(i), r.task(i)) }},
	{name: "keyed.Drop", one: func(r *run, i int) error {
		if i%8 == 7 {
			r.dropped.Add(int64(r.queue.Drop(r.key(i - 1))))
		}
		return r.queue.Submit(r.ctx, r.key(i), r.task(i))
	}},
	{name: "keyed.SubmitRetry", one: func(r *run, i int) error { return r.retry(i, r.keys+r.key(i)) }},
	// Drop ends the retries of a running task without counting it. So these tasks have
	// keys of their own, and the audit cannot tell whether one was lost.
	{name: "keyed.Drop of retries", lossy: true, one: func(r *run, i int) error {
		if i%8 == 7 {
			r.queue.Drop(-1 - r.key(i-7))
		}
		return r.retry(i, -1-r.key(i))
	}},
	{name: "SubmitBatch", all: func(r *run) error {
		var tasks []func()
		for i := range r.cells {
			tasks = append(tasks, r.task(i))
		}
		n, err := r.pool.SubmitBatch(r.ctx, tasks)
		for i := range n {
			r.cells[i].accepted = true
		}
		return err
	}},
	{name: "Async", all: func(r *run) error {
		var futures []*forage.Future[int]
		for i := range r.cells {
			futures = append(futures, forage.Async(r.ctx, r.pool, func(context.Context) (int, error) { r.hold(i, 1); return i, nil }))
		}
		for i, future := range futures {
			_, err := future.Wait(context.Background())
			r.cells[i].accepted = err == nil
			r.note(err)
		}
		return nil
	}},
	{name: "For", all: func(r *run) error {
		forage.For(r.pool, len(r.cells), r.count)
		return r.finish(nil)
	}},
	{name: "For in a task", one: func(r *run, i int) error {
		return r.pool.Submit(func() {
			forage.For(r.pool, 2, func(part int) {
				if part == 1 {
					r.count(i)
				}
			})
		})
	}},
	{name: "Join", one: func(r *run, i int) error {
		forage.Join(r.pool, func() {}, func() { r.count(i) })
		return nil
	}},
	{name: "stream.ForEach", all: func(r *run) error {
		return r.finish(stream.ForEach(r.ctx, r.pool, r.items, func(ctx context.Context, i int) error {
			_, err := r.item(ctx, i)
			return err
		}))
	}},
	{name: "stream.Map", all: func(r *run) (err error) {
		next, i := 0, 0
		for i, err = range stream.Map(r.ctx, r.pool, r.items, r.item) {
			if err != nil {
				break
			}
			if i != next {
				err = fmt.Errorf("item %d came in place of %d", i, next)
				break
			}
			next++
		}
		return r.finish(err)
	}},
	{name: "errgroup", all: func(r *run) error {
		var g errgroup.Group
		g.SetPool(r.pool)
		g.SetLimit([]int{-1, 2, 32}[r.salt%3])
		for i := range r.cells {
			g.Go(func() error { r.hold(i, 1); return nil })
		}
		return r.finish(g.Wait())
	}},
}

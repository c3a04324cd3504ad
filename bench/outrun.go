package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/panjf2000/ants/v2"
	xerrgroup "golang.org/x/sync/errgroup"

	"github.com/forage/forage"
	"github.com/forage/forage/bench/internal/gauge"
	"github.com/forage/forage/errgroup"
)

// In the outrun suite callers submit as fast as they can and never wait, and every task holds
// memory until it ends. The figures show how far the callers get ahead of the workers.

const (
	outrunTasks = 100_000 // at scale 1
	gnetSize    = 1 << 18 // of the pool that the gnet framework makes
	outrunBatch = 64

	// The callers give up at this many unfinished tasks, which bounds the memory. The figure
	// "submitted" then shows how far they got.
	maxUnfinished = 150_000
)

// An outrun is the work of one row.
type outrun struct {
	name                  string
	callers, size, hashes int
}

// A way opens a pool with no effective limit, and returns the running of one caller. That submits
// each task that next returns, until it returns nil.
type way func() (call func(next func() func()))

func outrunRows() (all []row) {
	for _, o := range []outrun{
		{"c1", 1, 1024, 8}, {"c8", 8, 1024, 8}, {"c100", 100, 1024, 8}, {"short", 1, 256, 2}, {"long", 1, 1024, 20},
	} {
		r := row{name: "outrun-" + o.name, rounds: 1, isolated: true,
			about: fmt.Sprintf("100,000 tasks that hash their own %d bytes %d times; callers, who never wait: %d", o.size, o.hashes, o.callers)}
		for _, w := range ways {
			r.duels = append(r.duels, duel{w.column, w.original, o.through(w.ours), o.through(w.theirs)})
		}
		all = append(all, r)
	}
	return all
}

var ways = []struct {
	column, original string
	ours, theirs     way
}{
	{"Submit", "ants", bySubmit(forage.NewPool, unlimited), antsWay},
	{"default", "ants", oneByOne(func() submit { return forage.Submit }), antsWay},
	{"gnet", "ants gnet", bySubmit(forage.NewPool, gnetSize, forage.WithNonblocking(true)),
		bySubmit(ants.NewPool, gnetSize, ants.WithNonblocking(true))},
	{"PoolWithFunc", "ants func", byInvoke(forage.NewPoolWithFunc), byInvoke(ants.NewPoolWithFunc)},
	{"PoolWithFuncGeneric", "ants func", byInvoke(forage.NewPoolWithFuncGeneric[func()]), byInvoke(ants.NewPoolWithFunc)},
	{"SubmitBatch", "ants", inBatches, antsWay},
	{"MultiPool", "ants multi",
		oneByOne(func() submit { return must(forage.NewMultiPool(members, unlimited, forage.RoundRobin)).Submit }),
		oneByOne(func() submit { return must(ants.NewMultiPool(members, unlimited, ants.RoundRobin)).Submit })},
	{"Sub", "ants", oneByOne(func() submit { return must(must(forage.NewPool(unlimited)).Sub(gnetSize)).Submit }), antsWay},
	{"Async", "ants", oneByOne(byAsync), antsWay},
	{"SetPool", "ants", byGroup(func() group { return groupOn(must(forage.NewPool(unlimited))) }), antsWay},
	{"errgroup", "x/sync", byGroup(func() group { return new(errgroup.Group) }), byGroup(func() group { return new(xerrgroup.Group) })},
	{"nested", "ants nested", nested(forage.NewPool), nested(ants.NewPool)},
	{"relayed", "ants relayed", relayed(forage.NewPool), relayed(ants.NewPool)},
}

var antsWay = bySubmit(ants.NewPool, unlimited)

type submit = func(task func()) error

func oneByOne(open func() submit) way {
	return func() func(func() func()) {
		submit := open()
		return func(next func() func()) { submitAll(submit, next) }
	}
}

func submitAll(submit submit, next func() func()) {
	for task := next(); task != nil; task = next() {
		check(submit(task))
	}
}

func bySubmit[Option any, P pool](open func(int, ...Option) (P, error), size int, options ...Option) way {
	return oneByOne(func() submit { return must(open(size, options...)).Submit })
}

func byInvoke[T, Option any, P invoker[T]](open func(int, func(T), ...Option) (P, error)) way {
	return oneByOne(func() submit {
		p := must(open(unlimited, func(task T) { any(task).(func())() }))
		return func(task func()) error { return p.Invoke(any(task).(T)) }
	})
}

func byAsync() submit {
	p := must(forage.NewPool(unlimited))
	return func(task func()) error {
		forage.Async(context.Background(), p, func(context.Context) (int, error) { task(); return 0, nil })
		return nil
	}
}

func byGroup(open func() group) way {
	return oneByOne(func() submit {
		g := open()
		return func(task func()) error { g.Go(func() error { task(); return nil }); return nil }
	})
}

func inBatches() func(func() func()) {
	p := must(forage.NewPool(unlimited))
	return func(next func() func()) {
		batch := make([]func(), 0, outrunBatch)
		flush := func() error {
			_, err := p.SubmitBatch(context.Background(), batch)
			batch = batch[:0]
			return err
		}
		submitAll(func(task func()) error {
			if batch = append(batch, task); len(batch) == outrunBatch {
				return flush()
			}
			return nil
		}, next)
		check(flush())
	}
}

// nested runs each caller as a task of the pool.
func nested[Option any, P pool](open func(int, ...Option) (P, error)) way {
	return func() func(func() func()) {
		p := must(open(unlimited))
		return func(next func() func()) {
			done := make(chan struct{})
			check(p.Submit(func() { submitAll(p.Submit, next); close(done) }))
			<-done
		}
	}
}

// relayed has each task submitted by another task.
func relayed[Option any, P pool](open func(int, ...Option) (P, error)) way {
	return oneByOne(func() submit {
		p := must(open(unlimited))
		return func(task func()) error { return p.Submit(func() { check(p.Submit(task)) }) }
	})
}

// raise makes most at least v.
func raise(most *atomic.Int64, v int64) {
	for old := most.Load(); v > old && !most.CompareAndSwap(old, v); old = most.Load() {
	}
}

// through leaves its pool to end with the process, which it has to itself.
func (o outrun) through(open way) side {
	return afresh(func(scale float64) score {
		var (
			unfinished, mostUnfinished, longestWait, submitted atomic.Int64

			each, source = ceilDiv(scaled(outrunTasks, scale), o.callers), make([]byte, o.size)
			done, epoch  = new(countdown), time.Now()
			call         = open()
		)
		newTask := func() func() {
			data := bytes.Clone(source)
			done.Add(1)
			raise(&mostUnfinished, unfinished.Add(1))
			made := time.Since(epoch)
			return func() {
				raise(&longestWait, int64(time.Since(epoch)-made))
				for range o.hashes {
					data[0] = sha256.Sum256(data)[0]
				}
				unfinished.Add(-1)
				done.Done()
			}
		}
		caller := func(int) {
			n := 0
			call(func() func() {
				if n == each || mostUnfinished.Load() >= maxUnfinished {
					return nil
				}
				n++
				return newTask()
			})
			submitted.Add(int64(n))
		}
		debug.FreeOSMemory()
		var took float64
		peak := gauge.Watch(10*time.Millisecond, func() {
			took = timed(func() { together(o.callers, caller); done.Wait() })
		})
		return score{memory("peak memory", peak.Bytes), nanos("longest wait", longestWait.Load()),
			count("unfinished", float64(mostUnfinished.Load())), nanos("a task", took/float64(submitted.Load())),
			percent("submitted", int(submitted.Load()), each*o.callers)}
	})
}

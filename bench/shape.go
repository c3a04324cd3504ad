package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/panjf2000/ants/v2"
	xerrgroup "golang.org/x/sync/errgroup"

	"github.com/forage/forage"
	"github.com/forage/forage/bench/internal/work"
	"github.com/forage/forage/errgroup"
)

// A shape is a program described by a few numbers, which the overview or the user chooses.
type shape struct {
	Name           string
	Compute, Sleep time.Duration // in each task
	Limit          int           // may be narrow or unlimited
	Callers        int
	Request        int // a caller waits after this many tasks; if 0, only at the end
	Nonblocking    bool

	about   string
	payload int // bytes that the caller allocates for each task
}

const (
	shapeTurn    = 25 * time.Millisecond // the time of a turn, roughly, unless the tasks are long
	maxShapeTurn = 2 * time.Second
	maxCallers   = 1000
	maxShapeSize = 50_000 // bounds the limit, and the tasks that all the callers wait for
)

// The places of figures in a shape's score.
const shapeTime, shapeMemory = 0, 1

// String gives the flags that describe s.
func (s shape) String() string {
	return fmt.Sprintf("-task %v -sleep %v -limit %d -callers %d -wait %d -nonblocking=%v",
		s.Compute, s.Sleep, s.Limit, s.Callers, s.Request, s.Nonblocking)
}

func (s shape) validate() error {
	switch {
	case s.Compute < 0 || s.Sleep < 0 || s.Compute > time.Second || s.Sleep > time.Second:
		return fmt.Errorf("-task is %v and -sleep is %v: want 0 to 1s", s.Compute, s.Sleep)
	case s.Limit < unlimited || s.Limit > maxShapeSize:
		return fmt.Errorf("-limit is %d: want -1 to %d", s.Limit, maxShapeSize)
	case s.Callers < 1 || s.Callers > maxCallers:
		return fmt.Errorf("-callers is %d: want 1 to %d", s.Callers, maxCallers)
	case s.Request < 0 || s.Request > maxShapeSize/s.Callers:
		return fmt.Errorf("-wait is %d: with these callers, want 0 to %d", s.Request, maxShapeSize/s.Callers)
	}
	if n, each := s.size(); time.Duration(n)*each > maxShapeTurn {
		return fmt.Errorf("one turn would take %v, and the most is %v: shorten the tasks, or use fewer callers", time.Duration(n)*each, maxShapeTurn)
	}
	return nil
}

// size returns how many tasks a turn has, and an estimate of the time that each adds to it.
func (s shape) size() (tasks int, each time.Duration) {
	width, least := maxShapeSize, s.Callers*max(s.Request, 1)
	if s.Limit != unlimited {
		width = sizeOf(s.Limit)
	}
	if s.Request > 0 {
		width = min(width, least)
	}
	computing := min(width, runtime.GOMAXPROCS(0))
	each = max(time.Microsecond, s.Compute/time.Duration(computing), (s.Compute+s.Sleep)/time.Duration(width))
	if s.Nonblocking { // A caller may be refused whenever it has filled the pool, and its sleep is longer than it asks.
		each = max(each, 10*retrySleep/time.Duration(width))
	}
	turn := shapeTurn
	if s.payload > 0 { // A queue takes longer to show in memory.
		turn *= 3
	}
	return max(int(turn/each), least, computing, min(width, int(s.Sleep/each))), each
}

func (s shape) row() row {
	return row{name: s.Name, about: s.about, rounds: overviewRounds, budget: 20 * time.Second, isolated: true, duels: []duel{
		{"Submit", "ants",
			s.on(s.pool(func(size int) pool { return must(forage.NewPool(size, forage.WithNonblocking(s.Nonblocking))) })),
			s.on(s.pool(func(size int) pool { return must(ants.NewPool(size, ants.WithNonblocking(s.Nonblocking))) }))},
		{"errgroup", "x/sync", s.on(s.group(newGroup[errgroup.Group])), s.on(s.group(newGroup[xerrgroup.Group]))},
	}}
}

// A target opens a fresh pool or group. Any caller may use request to start n calls of task, each
// with a payload of its own; it calls retry after each refusal. Finish waits for every task.
type target func(task func(payload []byte), retry func()) (request func(n int), finish, release func())

func (s shape) pool(open func(size int) pool) target {
	return func(task func([]byte), retry func()) (func(int), func(), func()) {
		p := open(sizeOf(s.Limit))
		return func(n int) {
			var done sync.WaitGroup
			done.Add(n)
			for range n {
				payload := make([]byte, s.payload)
				f := func() { task(payload); done.Done() }
				for refused(p.Submit(f)) {
					retry()
				}
			}
			done.Wait()
		}, func() {}, func() { drain(p) }
	}
}

// group gives each request a group, as a handler would. Callers that make only one request share one.
func (s shape) group(open func(limit int) group) target {
	return func(task func([]byte), retry func()) (func(int), func(), func()) {
		limit := sizeOf(s.Limit)
		shared := open(limit)
		return func(n int) {
			g := shared
			if s.Request > 0 {
				g = open(limit)
				defer func() { check(g.Wait()) }()
			}
			for range n {
				payload := make([]byte, s.payload)
				f := func() error { task(payload); return nil }
				if !s.Nonblocking {
					g.Go(f)
					continue
				}
				for !g.TryGo(f) {
					retry()
				}
			}
		}, func() { check(shared.Wait()) }, func() {}
	}
}

// on runs s once to watch its memory, which also warms it up, and then once in each turn to time it.
func (s shape) on(open target) side {
	return func(scale float64) (func() score, func()) {
		var refusals atomic.Int64
		steps := work.StepsIn(s.Compute)
		task := func(payload []byte) { work.Compute(steps); time.Sleep(s.Sleep); runtime.KeepAlive(payload) }
		t := trial{setUp: func(n int) (func() int, func()) {
			request, finish, release := open(task, func() { refusals.Add(1); time.Sleep(retrySleep) })
			size := cmp.Or(s.Request, ceilDiv(n, s.Callers))
			requests := ceilDiv(n, size*s.Callers)
			return func() int {
				together(s.Callers, func(int) {
					for range requests {
						request(size)
					}
				})
				finish()
				return s.Callers * requests * size
			}, release
		}}
		n, _ := s.size()
		n = shrunk(n, scale)
		peak := t.peak(n)
		return func() score {
			refusals.Store(0)
			u := t.once(n)
			figures := slices.Insert(u.score()[:2], shapeMemory, memory("peak memory", peak.Bytes))
			if s.Nonblocking {
				figures = append(figures, percent("calls refused", int(refusals.Load()), int(refusals.Load())+u.tasks))
			}
			return figures
		}, func() {}
	}
}

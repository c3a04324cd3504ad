package main

import (
	"context"
	"math"
	"runtime"
	"sync"

	"github.com/alitto/pond/v2"
	"github.com/bytedance/gopkg/util/gopool"
	"github.com/panjf2000/ants/v2"
	"golang.org/x/sync/errgroup"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

const (
	unlimited = -1   // as the size of a pool
	backlog   = 4096 // tasks that may queue past the size, in forage-backlog and channel
)

// A binder prepares a task for one pool, and returns the call that submits it.
// Workloads bind before the clock starts, so that each contender can use its
// best API and all pay the same for the harness: one indirect call a task.
type binder func(task func()) (submit func())

// A contender is one way to run tasks.
type contender struct {
	name     string
	optional bool // runs only when asked for by name
	inline   bool // runs the task on the submitter's goroutine
	open     func(size int) (bind binder, release func())
}

var contenders = []contender{
	{name: "forage", open: openForage()},
	{name: "forage-backlog", open: openForage(forage.WithBacklog(backlog))},
	{name: "forage-generic", open: openForage(withoutAssembly), optional: true},
	{name: "ants", open: openAnts},
	{name: "errgroup", open: openErrgroup},
	{name: "pond", open: openPond()},
	{name: "gopool", open: openGopool},
	{name: "channel", open: openChannel},
	{name: "go", open: openGo},
	{name: "direct", open: openDirect, inline: true},
}

func (c contender) String() string { return c.name }

// contenderDuels sets forage against each of its peers. Pond, gopool and the channel queue tasks past
// their size, as forage does only WithBacklog, so those are set against that too.
func contenderDuels(inline bool, play func(contender) side) (duels []duel) {
	add := func(ours, theirs contender) {
		duels = append(duels, duel{ours.name, theirs.name, play(ours), play(theirs)})
	}
	for _, c := range contenders[2:] {
		if inline || !c.inline {
			add(contenders[0], c)
		}
	}
	for _, name := range []string{"pond", "gopool", "channel"} {
		add(contenders[1], named(contenders, name))
	}
	return duels
}

func withoutAssembly(o *forage.Options) { hook.Of(o).NoAssembly = true }

// crash is every pool's panic handler. A task that runs twice makes its
// WaitGroup panic, and no pool may swallow that.
func crash(v any) { panic(v) }

func newForage(size int, options ...forage.Option) (p *forage.Pool, release func()) {
	p, err := forage.NewPool(size, append([]forage.Option{forage.WithPanicHandler(crash)}, options...)...)
	check(err)
	return p, func() { drain(p) }
}

func openForage(options ...forage.Option) func(int) (binder, func()) {
	return func(size int) (binder, func()) {
		p, release := newForage(size, options...)
		return func(task func()) func() {
			return func() { check(p.Submit(task)) }
		}, release
	}
}

// openSub opens a sub-pool, with the options, of a parent that has the given size.
func openSub(parentSize int, options ...forage.Option) func(int) (binder, func()) {
	return func(size int) (binder, func()) {
		parent, release := newForage(parentSize)
		sub := must(parent.Sub(size, options...))
		return func(task func()) func() {
			return func() { check(sub.Submit(task)) }
		}, release
	}
}

func openAnts(size int) (binder, func()) {
	p, err := ants.NewPool(size, ants.WithPanicHandler(crash))
	check(err)
	return func(task func()) func() {
		return func() { check(p.Submit(task)) }
	}, func() { drain(p) }
}

func openErrgroup(size int) (binder, func()) {
	g := new(errgroup.Group)
	g.SetLimit(size)
	return func(task func()) func() {
		wrapped := func() error { task(); return nil }
		return func() { g.Go(wrapped) }
	}, func() { check(g.Wait()) }
}

func openPond(options ...pond.Option) func(int) (binder, func()) {
	return func(size int) (binder, func()) {
		p := pond.NewPool(max(size, 0), append(options, pond.WithoutPanicRecovery())...)
		return func(task func()) func() {
			return func() { check(p.Go(task)) }
		}, p.StopAndWait
	}
}

func openGopool(size int) (binder, func()) {
	if size == unlimited {
		size = math.MaxInt32
	}
	p := gopool.NewPool("bench", int32(size), gopool.NewConfig())
	p.SetPanicHandler(func(_ context.Context, v any) { crash(v) })
	return func(task func()) func() {
		return func() { p.Go(task) }
	}, func() {} // its workers end when the queue is empty
}

// openChannel is the pool that everyone writes first: a fixed set of workers
// ranging over a buffered channel. It cannot be unlimited. The nearest thing is
// a worker for each P, and a buffer that the tree cannot fill and deadlock on.
func openChannel(size int) (binder, func()) {
	buffer := backlog
	if size == unlimited {
		size, buffer = runtime.GOMAXPROCS(0), treeTasks
	}
	queue := make(chan func(), buffer)
	var workers sync.WaitGroup
	for range size {
		workers.Go(func() { runAll(queue) })
	}
	return func(task func()) func() {
		return func() { queue <- task }
	}, func() { close(queue); workers.Wait() }
}

func runAll(tasks <-chan func()) {
	for task := range tasks {
		task()
	}
}

func openGo(int) (binder, func()) {
	return func(task func()) func() {
		return func() { go task() }
	}, func() {}
}

// openDirect is the floor: the task's own cost, with no pool.
func openDirect(int) (binder, func()) {
	return func(task func()) func() { return task }, func() {}
}

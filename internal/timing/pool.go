package timing

import (
	"iter"
	"time"

	"github.com/forage/forage/internal/cycles"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/ring"
)

// A Pool is the timings of one pool or sub-pool, which include those of the subs below
// it. A nil Pool has no running tasks and no durations.
type Pool struct {
	// These never change.
	registry    *Registry
	clock       *cycles.Clock // shared with the timed pools above and below
	name        *string       // on its own, so that a spare entry keeps no Pool alive
	parent      *Pool         // the timed sub above, or nil
	isSub       bool
	rootIsTimed bool

	// A root keeps these in its registry, for each P. Subs are many, so each has one
	// copy, which the Timers of its tasks write under mu.
	mu        prim.Mutex
	durations lazyDurations
	running   ring.List[*entry]
}

// NewRoot returns the timings of the pool that r belongs to.
func (r *Registry) NewRoot(name string) *Pool {
	clock := cycles.New()
	return &Pool{registry: r, clock: &clock, name: &name, rootIsTimed: true}
}

// NewSub returns the timings of a sub-pool. The parent is nil if that is not timed.
func (r *Registry) NewSub(parent *Pool, name string) *Pool {
	p := &Pool{registry: r, name: &name, isSub: true}
	if parent == nil {
		clock := cycles.New()
		p.clock = &clock
		return p
	}
	p.clock, p.rootIsTimed = parent.clock, parent.rootIsTimed
	if parent.isSub {
		p.parent = parent
	}
	return p
}

// Stamp returns the Submission of a task that is being submitted now.
func (p *Pool) Stamp(code uintptr) Submission {
	return Submission{Code: code, at: p.clock.Now(), stamped: true}
}

// enterSubs records a task's wait in p and each timed sub above it, and lists it there.
func (p *Pool) enterSubs(e *entry, waited time.Duration) {
	for next := &e.links; p != nil; p, next = p.parent, &(*next).above {
		if *next == nil {
			*next = &link{Node: ring.Node[*entry]{Value: e}}
		}
		p.mu.Lock()
		p.durations.get().Wait.Record(waited, 1)
		p.running.Push(&(*next).Node)
		p.mu.Unlock()
	}
}

// leaveSubs takes a task off the lists that enterSubs put it on, and records its run.
func (p *Pool) leaveSubs(e *entry, ran time.Duration) {
	for l := e.links; p != nil; p, l = p.parent, l.above {
		p.mu.Lock()
		p.durations.get().Run.Record(ran, 1)
		p.running.Remove(&l.Node)
		p.mu.Unlock()
	}
}

// A Task is a task that has started and not ended.
type Task struct {
	Pool  string    // the name of the pool or sub that it was submitted to
	Code  uintptr   // the address of its code
	Text  string    // what to report in place of the code, if not empty
	Stack []uintptr // of the caller of Acquire, or nil
	Age   time.Duration
}

// Running yields p's running tasks in no particular order, and for a sub visits no
// others. It holds a lock meanwhile, so the loop's body must not block or use a Timer.
func (p *Pool) Running() iter.Seq[Task] {
	return func(yield func(Task) bool) {
		if p == nil {
			return
		}
		mu, entries := &p.registry.mu, &p.registry.entries
		if p.isSub {
			mu, entries = &p.mu, &p.running
		}
		mu.Lock()
		defer mu.Unlock()
		now := p.clock.Now()
		for node := range entries.Nodes() {
			task, running := node.Value.read(now)
			if running && !yield(task) {
				return
			}
		}
	}
}

// Durations yields the parts whose sum is what p has recorded.
func (p *Pool) Durations() iter.Seq[*Durations] {
	return func(yield func(*Durations) bool) {
		switch {
		case p == nil:
		case p.isSub:
			p.durations.yieldTo(yield)
		default:
			for _, l := range p.registry.allLocals() {
				if l != nil && !l.durations.yieldTo(yield) {
					return
				}
			}
		}
	}
}

// Durations are how long some tasks have waited and run.
type Durations struct{ Wait, Run Histogram }

// lazyDurations are made when the first task starts, because they take 6 KB.
type lazyDurations struct{ made prim.Pointer[Durations] }

// get is for the one goroutine that may record at this time.
func (l *lazyDurations) get() *Durations {
	d := l.made.Load()
	if d == nil {
		d = new(Durations)
		l.made.Store(d)
	}
	return d
}

func (l *lazyDurations) yieldTo(yield func(*Durations) bool) (more bool) {
	d := l.made.Load()
	return d == nil || yield(d)
}

package forage

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/forage/forage/internal/cycles"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/ring"
)

// TimingClock returns the name of the clock behind [WithTimings] in this program:
// "rdtsc" or "cntvct" for the CPU's counter, or "go" for that of package time,
// which also serves every pool made inside a testing/synctest bubble.
func TimingClock() string { return cycles.Name() }

// A RunningTask describes a task that has started and not ended.
type RunningTask struct {
	Func string        // the function's name, such as "main.serve.func1"
	File string        // the file in which that function is
	Line int           // the line on which it begins
	Age  time.Duration // since the task started
}

// Longest returns the n tasks that have been running longest, the oldest first, or
// nil if the pool has no timings. It includes calls of Do and the tasks of
// sub-pools. It may be called at any time, and stops nothing.
func (p controls) Longest(n int) []RunningTask {
	ages := p.life.ages()
	slices.SortFunc(ages, func(a, b age) int { return cmp.Compare(b.Duration, a.Duration) })
	var tasks []RunningTask
	for _, a := range ages[:max(min(n, len(ages)), 0)] {
		task := RunningTask{Age: a.Duration}
		if f := runtime.FuncForPC(a.code); f != nil {
			task.Func = f.Name()
			task.File, task.Line = f.FileLine(a.code)
		}
		tasks = append(tasks, task)
	}
	return tasks
}

// An age is how long some code has been running.
type age struct {
	time.Duration
	code uintptr
}

// A timing is the part of an envelope that timings use. Only the goroutine that has
// the envelope writes it, and not code or at once it is on a dial.
type timing struct {
	code uintptr
	at   time.Duration // when it was submitted, and then when it started
	dial *dial
}

// times are the durations of some tasks. They have one writer at a time.
type times struct{ wait, run tally }

func (t *times) addTo(s *Stats) {
	if t != nil {
		t.wait.addTo(&s.WaitTime)
		t.run.addTo(&s.RunTime)
	}
}

// subTimes are a sub-pool's. Subs are many, so theirs are not kept for each P, and
// are made only when a task starts.
type subTimes struct {
	mu    prim.Mutex // of writers
	times prim.Pointer[times]
}

func timesAt(p *prim.Pointer[times]) *times {
	if p.Load() == nil {
		p.Store(new(times))
	}
	return p.Load()
}

// start records that e's task starts, at now unless that is 0.
func (e *envelope) start(now time.Duration) {
	c := e.office.core
	if now == 0 || now < e.at {
		now = e.office.watch.Now()
	}
	waited := now - e.at
	p := c.procs.pin()
	if c.opts.timings {
		timesAt(&p.times).wait.record(waited, 1)
	}
	if n := len(p.dials) - 1; n >= 0 {
		e.dial, p.dials = take(&p.dials[n]), p.dials[:n]
	}
	p.unpin()
	if e.dial == nil {
		e.dial = c.dials.add()
	}
	e.at = now
	e.dial.Value.Store(e)
	e.office.sub.record(func(t *times) { t.wait.record(waited, 1) })
}

// stop records that e's task has ended, and returns when.
func (e *envelope) stop() (now time.Duration) {
	c := e.office.core
	now = e.office.watch.Now()
	e.dial.Value.Store(nil)
	p := c.procs.pin()
	if c.opts.timings {
		timesAt(&p.times).run.record(now-e.at, 1)
	}
	kept := len(p.dials) < spareDials
	if kept {
		p.dials = append(p.dials, e.dial)
	}
	p.unpin()
	if !kept {
		c.dials.remove(e.dial)
	}
	e.office.sub.record(func(t *times) { t.run.record(now-e.at, 1) })
	return now
}

// record calls write on the times of s and of each sub above it.
func (s *sub) record(write func(*times)) {
	for ; s != nil && s.times != nil; s = s.up {
		s.times.mu.Lock()
		write(timesAt(&s.times.times))
		s.times.mu.Unlock()
	}
}

// A dial shows one running task, or nil. The goroutine that runs it has the dial
// from its P's spares, so a task costs no write to anything shared.
type dial = ring.Node[prim.Pointer[envelope]]

// dials are all of a pool's dials, in use or spare.
type dials struct {
	mu  prim.Mutex
	all ring.List[prim.Pointer[envelope]]
}

func (s *dials) add() *dial {
	padded := new(struct {
		dial
		_ [40]byte // to a cache line
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all.Push(&padded.dial)
	return &padded.dial
}

func (s *dials) remove(d *dial) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all.Remove(d)
}

// read returns the ages of the running tasks of a sub and those below it, or of all.
func (s *dials) read(of *sub) (ages []age) {
	var running []*envelope
	s.mu.Lock()
	for d := range s.all.Nodes() {
		if e := d.Value.Load(); e != nil {
			running = append(running, e)
		}
	}
	s.mu.Unlock()
	for _, e := range running {
		o, up := e.office, e.office.sub
		for up != of && up != nil {
			up = up.up
		}
		if up == of {
			ages = append(ages, age{max(o.watch.Now()-e.at, 0), cmp.Or(o.name.Code(), e.code)})
		}
	}
	return ages
}

func (c *core[T]) ages() []age {
	if !c.opts.timings {
		return nil
	}
	return c.dials.read(nil)
}

func (s *sub) ages() []age {
	if s.times == nil {
		return nil
	}
	return s.core.dials.read(s)
}

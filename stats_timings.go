package forage

// Timings
//
// Whoever runs a task times it, and where one task follows another the same reading
// ends the first and starts the second. But the time of a submission has to travel
// with its task, in an envelope, which costs more than all else. So while tasks are
// short and start at once, only a random few get one, and the others are taken to
// have waited as long as the last of those on their P. Every run is timed, and so is
// every wait for room, in a backlog or in a sub-pool.

import (
	"time"

	"github.com/forage/forage/internal/prim"
)

// skims reports whether a task for a timed pool may go without an envelope.
func (o *office) skims() bool {
	return o.samples && o.core.waker.sure(o.core.procs.here()) && prim.Rand(sampleEvery) != 0
}

// A sending is what is known of a task's submission.
type sending struct {
	code    uintptr
	at      time.Duration
	known   bool // at is set
	typical bool // it went the way of those that have no envelope
}

// A lap is a task that is being timed. The zero value is none.
type lap struct {
	office *office
	dial   *dial
	began  time.Duration
}

// start begins the lap of one of o's tasks, at now unless that is 0.
func (l *lap) start(o *office, sent sending, now time.Duration) {
	c := o.core
	if now == 0 || now < sent.at {
		now = o.watch.Now()
	}
	waited := now - sent.at
	p := c.procs.pin()
	if !sent.known {
		waited = p.waited
	} else if sent.typical {
		p.waited = waited
	}
	if c.opts.timings {
		timesAt(&p.times).wait.record(waited, 1)
	}
	if n := len(p.dials) - 1; n >= 0 {
		l.dial, p.dials = p.dials[n], p.dials[:n]
	}
	p.unpin()
	if l.dial == nil {
		l.dial = c.dials.add()
	}
	l.office, l.began = o, now
	l.dial.Value.show(o, sent.code, now)
	if o.sub != nil {
		o.sub.record(func(t *times) { t.wait.record(waited, 1) })
	}
}

// stop ends the lap and returns when, or 0 if there is none.
func (l *lap) stop() (now time.Duration) {
	if l.dial == nil {
		return 0
	}
	o, d := take(&l.office), take(&l.dial)
	c := o.core
	now = o.watch.Now()
	d.Value.blank()
	p := c.procs.pin()
	if c.opts.timings {
		timesAt(&p.times).run.record(now-l.began, 1)
	}
	kept := len(p.dials) < spareDials
	if kept {
		p.dials = append(p.dials, d)
	}
	p.unpin()
	if !kept {
		c.dials.remove(d)
	}
	if o.sub != nil {
		o.sub.record(func(t *times) { t.run.record(now-l.began, 1) })
	}
	return now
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

// record calls write on the times of s and of each sub above it.
func (s *sub) record(write func(*times)) {
	for ; s != nil && s.times != nil; s = s.up {
		s.times.mu.Lock()
		write(timesAt(&s.times.times))
		s.times.mu.Unlock()
	}
}

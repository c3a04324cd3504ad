package forage

import (
	"errors"
	"time"

	"github.com/forage/forage/internal/adaptive"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/waitq"
)

// errShed is counted apart, and then reaches the caller as ErrPoolOverload.
var errShed = errors.New("shed")

// A waitLine holds those who wait for one pool or sub-pool. Its Queue decides the order of
// service, and the caller holds gate.mu wherever that needs a lock.
type waitLine[T any] struct {
	waitq.Queue[*waiter[T]]
	above    *waitLine[T] // nil at the root
	opts     *Options
	adaptive *adaptive.Limit // its own, or else the nearest above; nil if there is none
	watch    *drainWatch     // a sub's, which close wakes; nil at the root
	backlog  subBacklog

	// These count the tasks of a sub and of its subs, and are written by whoever admits
	// or ends one. A task has completed before its permit is free, so that the root's
	// Wait covers that, and is gone after it and its panic handler.
	submitted, completed, exited prim.Uint64

	// extra is the slots that callers here and below hold beyond one each. It is written
	// under gate.mu.
	extra prim.Int64
}

// open readies the line of the pool, or of a sub-pool if above is not nil.
func (g *admissionGate[T]) open(l, above *waitLine[T], opts *Options) {
	l.above, l.opts = above, opts
	config := waitq.Config{Clock: &g.sched.clock, Priority: opts.priority, Weight: opts.weight()}
	if l.hasBacklog() {
		l.backlog.free, config.DetachedFirst = opts.backlog, true
		g.subBacklogs.Store(true)
	}
	if s := opts.shedding; s.on {
		config.Target, config.Interval = s.target, s.interval
		config.Timer = &shedTimer{fire: func() { g.shed(l) }}
	}
	if above == nil {
		l.Init(nil, config)
	} else {
		l.Init(&above.Queue, config)
	}
}

// allowsWait reports whether the options let r wait.
func (l *waitLine[T]) allowsWait(r request[T]) bool {
	return !r.kind.isCaller() || l.opts.letsWait(l.Blocked())
}

// hasRoom reports whether l and each sub above it have n slots that no waiter is owed.
// Unlike Held, it does not count slots that are only reserved.
func (l *waitLine[T]) hasRoom(n int64) bool {
	for ; l.above != nil; l = l.above {
		completed := l.completed.Load()
		held := int64(l.submitted.Load()-completed) + l.extra.Load()
		if l.Stalled() || !waitq.Fits(n, held, l.Limit()) {
			return false
		}
	}
	return true
}

// countSubmitted counts a task that has a permit and a slot of each sub. It needs no lock.
func (l *waitLine[T]) countSubmitted() {
	for ; l.above != nil; l = l.above {
		l.submitted.Add(1)
	}
}

// uncountSubmitted undoes countSubmitted for a call that is then refused.
func (l *waitLine[T]) uncountSubmitted() {
	for ; l.above != nil; l = l.above {
		l.submitted.Add(^uint64(0))
	}
}

// countCompleted counts a task whose slots are about to be freed. It needs no lock.
func (l *waitLine[T]) countCompleted() {
	for ; l.above != nil; l = l.above {
		l.completed.Add(1)
	}
}

// close moves the callers here and below to refused, and drops the jobs' requests.
func (l *waitLine[T]) close(refused *waiterList[T]) {
	for _, w := range l.All(nil) {
		switch {
		case w.backlogged: // It has been accepted.
		case w.kind.isCaller():
			w.leave()
			w.outcome = refusedClosed
			refused.push(w)
		case w.kind != jobRequeue:
			w.leave()
			w.outcome = refusedClosed
			refused.push(w)
			// No goroutine is there to tell a Wait that the line may now be empty.
			for up := w.line; up.watch != nil; up = up.above {
				up.watch.wakeLocked()
			}
		}
	}
}

// shed refuses the callers of l whose time is up. It runs on the goroutine of l's timer.
func (g *admissionGate[T]) shed(l *waitLine[T]) {
	var refused waiterList[T]
	g.mu.Lock()
	for w := l.Shed(); w != nil; w = l.Shed() {
		w.Value.outcome = refusedShed
		refused.push(w.Value)
	}
	g.serveAndUnlock(refused)
	g.sched.checkDrained()
}

// A shedTimer is a waitq.Timer that costs no runtime timer until somebody waits.
// gate.mu guards it.
type shedTimer struct {
	fire  func()
	timer *prim.Timer
}

func (t *shedTimer) Stop() { t.timer.Stop() }

func (t *shedTimer) Reset(after time.Duration) {
	if t.timer == nil {
		t.timer = prim.AfterFunc(after, t.fire)
	} else {
		t.timer.Reset(after)
	}
}

package admit

import "github.com/forage/forage/internal/prim"

// counts are the counters of a Line. Each includes the subs below.
type counts struct {
	// These count the tasks of a sub, and are written by whoever admits or ends one. The
	// root's are on its Ps. A task has completed before its permit is free, so that the
	// root's Wait covers that, and has exited after that and its panic handler.
	submitted, completed, exited prim.Uint64

	// extra is the slots that callers hold beyond one each. It is written under the
	// gate's lock.
	extra prim.Int64

	// Anyone adds to these.
	full, shedding, closed, cancelled, panicked prim.Uint64
}

// Failures counts the calls that a pool has refused, by reason, and its tasks' panics.
type Failures struct{ Full, Shed, Closed, Cancelled, Panicked uint64 }

// Failures returns what CountRefusal and CountPanic have been told, here and below.
func (l *Line[T]) Failures() Failures {
	return Failures{l.full.Load(), l.shedding.Load(), l.closed.Load(), l.cancelled.Load(), l.panicked.Load()}
}

// CountRefusal counts a submission if it failed, and returns the error for its caller.
func (l *Line[T]) CountRefusal(err error) error {
	for ; l != nil && err != nil; l = l.above {
		switch err {
		case ErrOverload:
			l.full.Add(1)
		case errShed:
			l.shedding.Add(1)
		case ErrClosed:
			l.closed.Add(1)
		default:
			l.cancelled.Add(1)
		}
	}
	if err == errShed {
		return ErrOverload
	}
	return err
}

// CountPanic counts a task that has panicked.
func (l *Line[T]) CountPanic() {
	for ; l != nil; l = l.above {
		l.panicked.Add(1)
	}
}

// Tasks returns how many tasks of the sub l have been given slots, and how many of those
// have ended.
func (l *Line[T]) Tasks() (submitted, completed uint64) {
	completed = l.completed.Load() // first, so that it never passes submitted
	return l.submitted.Load(), completed
}

// Extra returns the slots that callers hold beyond one each.
func (l *Line[T]) Extra() int64 { return l.extra.Load() }

// InUse returns the slots of l that are in use. The permits lent would not do for the
// root, since they include those that lie on Ps. It takes no lock.
func (l *Line[T]) InUse() int64 {
	if l.IsRoot() {
		return l.gate.sched.InFlight() + l.extra.Load()
	}
	return l.queue.Held()
}

// Unfinished returns the slots of l that are in use, plus the tasks in its backlogs.
func (l *Line[T]) Unfinished() (n int64) {
	queued, _ := l.CountBacklog(func() { n = l.InUse() })
	return n + int64(queued)
}

// occupy counts a task that has a permit, and has reserved a slot of each sub.
func (l *Line[T]) occupy() {
	l.queue.Occupy()
	l.countSubmitted()
}

func (l *Line[T]) countSubmitted() {
	for ; !l.IsRoot(); l = l.above {
		l.submitted.Add(1)
	}
}

func (l *Line[T]) countCompleted() {
	for ; !l.IsRoot(); l = l.above {
		l.completed.Add(1)
	}
}

func (l *Line[T]) countExtra(n int64) {
	for ; l != nil && n != 0; l = l.above {
		l.extra.Add(n)
	}
}

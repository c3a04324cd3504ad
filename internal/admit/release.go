package admit

// Release frees the 1+extra slots of a task of l. freePermit must count the task as
// completed, leave its permit on the caller's P and call [Gate.PermitFreed]. A worker
// does that as it takes its next task, and so calls the steps itself.
func (l *Line[T]) Release(extra int64, freePermit func()) {
	if extra > 0 {
		l.freeExtra(extra)
	}
	l.Vacate()
	freePermit()
	l.Exit()
}

// freeExtra frees all but one of the 1+extra slots that a caller of l holds.
func (l *Line[T]) freeExtra(extra int64) {
	g := l.gate
	g.lock()
	l.countExtra(-extra)
	l.queue.VacateExtra(extra)
	g.permits.lent.Add(-extra)
	g.serve()
	l.noteRoom()
	g.unlock()
}

// Vacate is the first step of Release. It frees a slot of l and of each sub above it.
func (l *Line[T]) Vacate() {
	if l.IsRoot() {
		return
	}
	l.countCompleted()
	if l.queue.Vacate() {
		g := l.gate
		g.lock()
		l.queue.Update()
		g.serve()
		l.noteRoom()
		g.unlock()
	}
}

// PermitFreed is told of a permit that has been left on the proc of the given rank, by
// anyone but a worker that will look for another task.
func (g *Gate[T]) PermitFreed(rank int) {
	if g.wanted.Load() {
		g.Serve(rank)
	}
	g.root.checkDrained()
}

// Exit is the last step of Release, and follows any panic handler.
func (l *Line[T]) Exit() {
	for ; !l.IsRoot(); l = l.above {
		l.exited.Add(1)
		l.checkDrained()
	}
}

// Hold keeps l and the lines above it from draining, for work that has no slot, until
// Unhold.
func (l *Line[T]) Hold() {
	for ; l != nil; l = l.above {
		l.drain.holds.Add(1)
	}
}

// Unhold ends a Hold.
func (l *Line[T]) Unhold() {
	for ; l != nil; l = l.above {
		l.drain.holds.Add(-1)
		l.checkDrained()
	}
}

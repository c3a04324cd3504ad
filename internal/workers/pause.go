package workers

import "github.com/forage/forage/internal/prim"

// A pause is a caller that sleeps until a woken worker has run.
type pause struct {
	prim.Parker
	next *pause
}

// HasWoken reports whether a worker is on its way to a task here: a searcher, or a standby
// that has been sent one.
func (p *Proc) HasWoken() bool { return p.HasSearcher() || p.standby.Load() == sent }

// AwaitWoken sleeps until one of those workers has found a task or parked, or there is none.
// They depend on no task, so neither does the caller.
//
// The caller lists itself and then loads the count of searchers and the standby, and a worker
// changes one of those and then loads the list. So one of them sees the other.
func (ws *Set) AwaitWoken(at *Proc) {
	p := ws.pauses.Get()
	if p == nil {
		p = &pause{Parker: prim.NewParker()}
	}
	for p.next = at.paused.Load(); !at.paused.CompareAndSwap(p.next, p); {
		p.next = at.paused.Load()
	}
	if !at.HasWoken() {
		at.endPauses()
	}
	p.Park()
	ws.pauses.Put(p)
}

// endPauses must be called whenever HasWoken may have become false.
func (p *Proc) endPauses() {
	if p.paused.Load() != nil {
		p.wakePaused()
	}
}

func (p *Proc) wakePaused() {
	for next := p.paused.Swap(nil); next != nil; {
		caller := next
		next = take(&caller.next)
		caller.Unpark()
	}
}

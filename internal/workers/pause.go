package workers

import "github.com/forage/forage/internal/prim"

// A pause is a caller that sleeps until a searcher has run.
type pause struct {
	prim.Parker
	next *pause
}

// AwaitSearcher sleeps until one of at's searchers has found a task or parked, or there is
// none. A searcher depends on no task, so neither does the caller.
//
// The caller lists itself and then loads the count of searchers, and a searcher lowers that
// count and then loads the list. So one of them sees the other.
func (ws *Set) AwaitSearcher(at *Proc) {
	p := ws.pauses.Get()
	if p == nil {
		p = &pause{Parker: prim.NewParker()}
	}
	for p.next = at.paused.Load(); !at.paused.CompareAndSwap(p.next, p); {
		p.next = at.paused.Load()
	}
	if !at.HasSearcher() {
		at.endPauses()
	}
	p.Park()
	ws.pauses.Put(p)
}

// endPauses must be called after lowering p's count of searchers.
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

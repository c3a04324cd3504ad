package errgroup

import (
	"github.com/forage/forage/internal/handoff"
	"github.com/forage/forage/internal/prim"
)

// A worker that has admitted a blocked caller may let it run first, so that the next
// task to end finds a call in line; package handoff has the reasons. Meanwhile the
// caller's task is in the queue for whoever comes first, and the worker is searching.

// spareWoken serves every group. Its Parkers are zero ones, which belong to no
// testing/synctest bubble.
var spareWoken prim.Cache[handoff.Woken]

// addWoken counts a caller that w is about to wake. It returns nil if w is nil.
func (w *worker) addWoken() *handoff.Woken {
	if w == nil {
		return nil
	}
	if w.woken == nil {
		w.woken = spareWoken.Get()
		if w.woken == nil || w.woken.Len() > 0 { // Its last worker's callers may have yet to run.
			w.woken = new(handoff.Woken)
		}
	}
	w.woken.Add()
	return w.woken
}

// exit is the last call of a worker.
func (w *worker) exit() {
	if w.woken != nil {
		spareWoken.Put(w.woken)
	}
}

// The methods below need g.mu.

// searching reports whether a worker that holds no task is bound to look for one.
func (g *Group) searching() bool { return g.limiter != nil && g.limiter.searching > 0 }

// callersGoFirst reports whether callers that w has woken wait for its P, and should
// have it now. They should once no call is in line, if the queue is nearly empty while
// other tasks run, or if they are piling up in the run queue.
func (g *Group) callersGoFirst(w *worker) bool {
	woken := w.woken.Len()
	if woken == 0 || !g.limiter.blocked.Empty() {
		return false
	}
	if !g.queued() {
		return woken > 1
	}
	return g.few() && g.active > int32(g.starting)+g.firstLen()
}

// awaitCallers unlocks g.mu until the callers that w has woken have run.
func (g *Group) awaitCallers(w *worker) {
	g.limiter.searching++
	g.mu.Unlock()
	w.woken.Wait()
	g.mu.Lock()
	g.limiter.searching--
}

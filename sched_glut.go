package forage

// Too many workers
//
// A worker for each task is what keeps a pool moving when tasks block, and what wins
// it a share of the CPUs beside busy neighbours. But if tasks compute and the queue
// never empties, those workers only take turns. A thousand of them stand in the
// runtime's global queue, and a goroutine that the network has readied waits out
// every one.
//
// So ticks keep an account of whose the P's time was. While it is nearly all the
// pool's, more workers can gain nothing, and the post has a glut: those beyond
// enoughSearchers park, and none is woken in their place. It ends when others take
// their part of the P, or the post runs out of searchers. Each worker that parks
// leaves searchers behind, so a wrong guess costs only time.

import "time"

// A tenure is the account of one P's time. Only the proc's owner writes it.
type tenure struct {
	owed time.Duration // for which tasks must keep the P before it counts as theirs
}

// book records that tasks kept the P for own out of elapsed, and reports whether
// they have it to themselves.
func (t *tenure) book(own, elapsed time.Duration) bool {
	t.owed = min(max(t.owed+shareWeight*(elapsed-own)-own, 0), maxOwed)
	return t.owed == 0 && own > 0
}

// crowded reports whether more searchers wait for the P than tasks that keep it need.
func (p *post) crowded() bool { return p.searchers() > enoughSearchers }

func (p *post) setGlut(glut bool) {
	if p.glut.Load() != glut {
		p.glut.Store(glut)
	}
}

// arrive notes when a searcher got the P, unless tasks are short and workers few.
func (w *worker[T]) arrive() {
	if w.arrived = 0; w.pool.trust.Ended() || w.at.crowded() {
		w.arrived = w.pool.clock.Now() + 1
		w.at.arrived.Store(int64(w.arrived))
	}
}

// review books the run that ends at now on p, which is pinned, and reports whether
// the worker is one too many. The time since it arrived is the pool's, unless another
// has arrived since: then a task has blocked.
func (w *worker[T]) review(p *proc[T], now time.Duration) (spare bool) {
	at, own := &p.post, time.Duration(0)
	if w.arrived != 0 && int64(w.arrived) == at.arrived.Load() {
		own = now - max(w.arrived-1, p.began)
	}
	alone := !p.broken && p.tenure.book(own, now-p.began)
	at.setGlut(alone && at.searchers() > 0 && w.pool.trust.Ended())
	return alone && at.crowded()
}

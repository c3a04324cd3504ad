package forage

// Getting help with a Join
//
// Most Joins end before any worker comes, so their request must cost next to nothing.
// While the pool has room it is an ordinary task on this P's deque, which the caller
// takes back if nobody has stolen it. Otherwise it is a job's, which waits for a slot.
//
// That takes the gate's lock twice, which a recursion on a full pool cannot afford at
// every level. So no more Joins wait than the pool has slots, up to helpCap. They are
// the earliest, which in a recursion have the most work to give away.

import (
	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/parts"
	"github.com/forage/forage/internal/prim"
)

// Join calls a and b, in parallel if p has a worker to spare, and returns when
// both have ended. The caller runs a, and then b too unless a worker has begun it.
// So Join never waits for room and cannot deadlock, however deeply it is nested and
// even if p is full or closed; but a and b must not wait for each other. The caller
// runs nothing else meanwhile, and does not count against p's size.
//
// On a full pool b gets a slot that comes free while a runs. As many Joins wait for
// one as p has slots, up to 64; later ones run both parts themselves.
//
// If a part panics, the other still runs, and then Join panics with a
// [*PanicError]. If a part calls runtime.Goexit, the other still runs, and then the
// caller exits, or panics if there was a panic too. If p, a or b is nil, Join panics
// before it runs anything.
func Join(p *Pool, a, b func()) {
	pool := stateOf(p, "Join", b)
	if a == nil || b == nil {
		panic("forage: Join called with a nil function")
	}
	pair := parts.NewPair(b, capture)
	help := pair.Assist
	pair.Run(a, help, pool.requestHelp(help).cancel)
}

// For calls body(i) for every i in [0, n), in no particular order, and returns
// when all calls have ended. It is [Join] for n parts: the caller works too, and
// a part that has not started is open to any of p's workers, also to one that
// comes free later. So parts may block, though not for one another, and as many
// run at once as p has room for, plus the caller's. Between parts, workers give
// their slots back if others want them or p has shrunk.
//
// For does nothing if n is below 1. Otherwise it panics at once if p or body is nil.
func For(p *Pool, n int, body func(i int)) {
	if n < 1 {
		return
	}
	pool := stateOf(p, "For", body)
	if body == nil {
		panic("forage: For called with a nil body")
	}
	if n == 1 {
		parts.RunAlone(func() { body(0) }, capture)
		return
	}
	var call struct { // one allocation for both
		job  poolJob
		loop parts.Loop
	}
	call.job.init(pool, &call.loop)
	call.loop.Run(n, body, &call.job, capture)
	pool.sched.yieldIfDue()
}

// stateOf returns the state of the pool that Join or For was given. They must not read p
// again, since their caller may overwrite it. Timings name the workers' tasks after f.
func stateOf[F any](p *Pool, caller string, f F) *poolState {
	if !p.made() {
		panic("forage: " + caller + " called with a nil Pool, or one that NewPool did not make")
	}
	if p.poolState.timings != nil {
		p = hook.As(p, f)
	}
	return p.poolState
}

// A joinRequest is a Join's request for a worker. The zero value asks for nothing.
type joinRequest struct {
	pool    *poolState
	pushed  func()       // the task on a deque, or nil
	waiting *waitingJoin // or nil
}

// requestHelp asks for a worker to call help.
func (ps *poolState) requestHelp(help func()) joinRequest {
	waiting := ps.waitingJoins.Load()
	if waiting > 0 && waiting >= ps.maxWaitingJoins() {
		return joinRequest{}
	}
	if ps.pushHelp(help) {
		return joinRequest{pool: ps, pushed: help}
	}
	if ps.line.IsClosed() {
		return joinRequest{}
	}
	w := &waitingJoin{help: help}
	w.job.init(ps, w)
	ps.waitingJoins.Add(1)
	w.job.Request(1)
	return joinRequest{waiting: w}
}

func (ps *poolState) maxWaitingJoins() int64 {
	limit := ps.line.LeastSize()
	if limit > 0 {
		return int64(min(limit, helpCap))
	}
	return helpCap
}

// pushHelp submits help if a worker may start it now and the pool has little else to
// do. That bounds the requests that popHelp cannot reach.
func (ps *poolState) pushHelp(help func()) bool {
	s := ps.sched
	p := s.procs.pin()
	p.unpin()
	if p.load().len()+s.shared.len() >= helpCap {
		return false
	}
	task := ps.wrap(help)
	if ps.submitFast(task) {
		return true
	}
	_, err := s.offer(ps.line, &admit.Request[func()]{Task: task, NoBacklog: true})
	return err == nil
}

// cancel withdraws the request if it can be reached. Otherwise it will do nothing.
func (r joinRequest) cancel() {
	if r.pushed != nil {
		r.pool.popHelp(r.pushed)
	} else if r.waiting != nil {
		r.waiting.job.Cancel()
		r.waiting.stopWaiting()
	}
}

// popHelp takes help back and frees its slot, if it is the newest task on this P.
func (ps *poolState) popHelp(help func()) {
	s := ps.sched
	p := s.procs.pin()
	task, ok := p.pop(false, true)
	ours := ok && carries(task, help)
	if ok && !ours {
		p.refill([]func(){task})
	}
	p.unpin()
	if ours {
		ps.line.Release(0, s.finish)
	} else if ok {
		s.tasksMoved() // The last searcher may have looked while task was out.
	}
}

// A waitingJoin is the job of a Join that found no worker free.
type waitingJoin struct {
	job     poolJob
	help    func()
	stopped prim.Bool // it has left waitingJoins; set by the worker or the caller
}

func (w *waitingJoin) Work() {
	w.stopWaiting()
	w.help()
}

func (w *waitingJoin) stopWaiting() {
	if !w.stopped.Swap(true) {
		w.job.pool.waitingJoins.Add(-1)
	}
}

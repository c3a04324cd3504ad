package forage

import (
	"context"
	"runtime"
	"unsafe"

	"github.com/forage/forage/internal/prim"
)

// Join calls a and b, in parallel if p has a worker to spare, and returns when
// both have ended. The caller runs a, and then b too unless a worker has begun it.
// So Join never waits for room and cannot deadlock, however deeply it is nested and
// even if p is full or closed; but a and b must not wait for each other. The caller
// runs nothing else meanwhile, and does not count against p's size.
//
// If a part panics, the other still runs, and then Join panics with a
// [*PanicError]. If a part calls runtime.Goexit, so in the end does the caller.
func Join(p *Pool, a, b func()) {
	(&fork{pool: p.door.core, n: 2, pair: [2]func(){a, b}}).lead()
}

// For calls body(i) for every i in [0, n), in no particular order, and returns
// when all calls have ended. It is [Join] for n parts: the caller works too, and
// as many of p's workers help as get to run while parts are left.
func For(p *Pool, n int, body func(i int)) {
	if n > 0 {
		(&fork{pool: p.door.core, n: int64(n), body: body}).lead()
	}
}

// A fork is one call of Join or For. Parts are claimed from a shared cursor. What
// goes to the pool is only an invitation to help, so nothing depends on its running.
type fork struct {
	pool *core[func()]
	n    int64
	body func(int) // part i is body(i), or
	pair [2]func() // pair[i]() if body is nil
	help func()    // f.assist, bound once

	claimed prim.Int64 // parts before it have a goroutine
	pending prim.Int64 // parts not ended, and 1 more until the caller waits
	parker  prim.Parker
	failure prim.Pointer[PanicError] // the first panic
	exited  prim.Bool                // a part called Goexit
}

// lead is the caller's side.
func (f *fork) lead() {
	f.help = f.assist
	f.pending.Store(f.n + 1)
	first := share(f.n)
	f.claimed.Store(first)
	invited := first < f.n && invite(f.pool, f.help)
	defer func() { // also if a part calls Goexit
		if invited {
			retract(f.pool, f.help)
		}
		f.wait()
		if failure := f.failure.Load(); failure != nil {
			panic(failure)
		}
		if f.exited.Load() {
			runtime.Goexit()
		}
	}()
	f.run(0, first)
	if f.claimed.Load() == f.n-1 && invited {
		// Only the last part is left, so there is nothing to help with.
		invited = false
		retract(f.pool, f.help)
	}
	f.drain()
}

// assist is a worker's side.
func (f *fork) assist() {
	lo, hi := f.claim()
	if lo == hi {
		return
	}
	if hi < f.n {
		invite(f.pool, f.help)
	}
	f.run(lo, hi)
	f.drain()
}

// share is how many of the parts left are claimed at once: few claims for a long
// loop, and single parts toward its end.
func share(left int64) int64 { return max(left/forShares, 1) }

func (f *fork) claim() (lo, hi int64) {
	for {
		if lo = f.claimed.Load(); lo == f.n {
			return lo, lo
		}
		if hi = lo + share(f.n-lo); f.claimed.CompareAndSwap(lo, hi) {
			return lo, hi
		}
	}
}

// drain runs parts until all are claimed.
func (f *fork) drain() {
	for lo, hi := f.claim(); lo < hi; lo, hi = f.claim() {
		f.run(lo, hi)
	}
}

// run runs the parts [lo, hi), whatever each does.
func (f *fork) run(lo, hi int64) {
	for lo < hi {
		lo = f.attempt(lo, hi)
	}
}

// attempt runs parts from lo until one panics, and returns the next to run.
func (f *fork) attempt(lo, hi int64) (next int64) {
	returned := false
	defer func() {
		value := recover()
		if value != nil && f.failure.Load() == nil {
			f.failure.CompareAndSwap(nil, capture(value))
		}
		exiting := !returned && value == nil
		if exiting {
			f.exited.Store(true)
		}
		if f.pending.Add(lo-next) == 0 {
			f.parker.Unpark()
		}
		if exiting { // Our callers will not resume, so do their work here.
			f.run(next, hi)
			f.drain()
			next = hi // With GODEBUG=panicnil=1, panic(nil) looks the same but resumes.
		}
	}()
	for next = lo; next < hi; {
		if next++; f.body != nil {
			f.body(int(next - 1))
		} else {
			f.pair[next-1]()
		}
	}
	returned = true
	return next
}

// wait returns when all parts have ended.
func (f *fork) wait() {
	if f.pending.Load() > 1 {
		f.parker = prim.NewParker()
		if f.pending.Add(-1) > 0 {
			f.parker.Park()
		}
	}
}

// invite submits help if a worker may start it now and c has little else to do.
// That bounds the invitations that nobody took up and retract could not reach.
func invite(c *core[func()], help func()) bool {
	if c.backlog.places > 0 && c.inFlight() >= c.crew.size.Load() {
		return false
	}
	p := c.procs.pin()
	p.unpin()
	return p.load().len()+c.shared.len() < helpCap && (c.offer(help) || c.submit(context.Background(), help, false) == nil)
}

// retract takes help back and frees its slot, if it is the newest task on this P.
func retract(c *core[func()], help func()) {
	p := c.procs.pin()
	task, ok := p.pop(false, true)
	ours := ok && closure(task) == closure(help)
	if ours {
		p.finish()
	} else if ok {
		p.refill([]func(){task})
	}
	p.unpin()
	if ours {
		c.freed(p)
	} else if ok {
		c.waker.notify() // The last searcher may have looked while task was out.
	}
}

// closure returns the identity of f, which Go gives no way to compare.
func closure(f func()) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&f)) }

package parts

// How parts end
//
// A part returns, panics or calls Goexit, and its deferred calls can do the same
// on top of that. What recover returns does not tell these apart: a Goexit resumes
// once a panic raised during it is recovered, and under GODEBUG=panicnil=1 a panic
// may have no value. Only one thing does: whether attempt returns. So attempt deals
// with panics alone, and its callers notice in a deferred call that it never returned.
//
// A goroutine that is exiting runs no more parts. Each that exited too would leave
// its frames on the stack, and make the next Goexit walk them all. For the same
// reason it does not call Goexit again.

import (
	"runtime"
	_ "sync/atomic" // see package prim

	"github.com/forage/forage/internal/prim"
)

// A Capture turns a part's panic into what its caller is to panic with. It is called while
// the panicking frames are still on the stack.
type Capture func(value any) error

// RunAlone calls part, and ends as a Loop of that one part would.
func RunAlone(part func(), capture Capture) {
	only := group{capture: capture}
	only.attempt(part)
	only.raise()
}

// A group collects the ends of the parts of one Join or For. Whoever runs a part
// writes the atomic fields, pending last.
type group struct {
	pending prim.Int64          // parts not ended, and 1 more until the caller waits
	parker  prim.Parker         // made by the caller before it gives up that 1
	failure prim.Pointer[error] // the first panic
	exited  prim.Bool           // a part called Goexit
	capture Capture
}

// expect sets the number of parts that wait waits for. The count may wrap around.
func (f *group) expect(parts int64, capture Capture) {
	f.capture = capture
	f.pending.Store(parts + 1)
}

// ended reports the end of some parts.
func (f *group) ended(parts int64) {
	if parts > 0 && f.pending.Add(-parts) == 0 {
		f.parker.Unpark()
	}
}

// wait returns when all parts have ended.
func (f *group) wait() {
	if f.pending.Load() != 1 {
		f.parker = prim.NewParker()
		if f.pending.Add(-1) != 0 {
			f.parker.Park()
		}
	}
}

// attempt calls work and reports whether it returned. If it panicked instead,
// attempt keeps the panic for raise.
func (f *group) attempt(work func()) (returned bool) {
	returned = f.catch(work)
	if !returned {
		f.fail(nil) // It was panic(nil), unless catch has kept a value.
	}
	return returned
}

func (f *group) catch(work func()) (returned bool) {
	defer func() {
		if !returned {
			value := recover()
			if value != nil {
				f.fail(value)
			}
		}
	}()
	work()
	return true
}

func (f *group) fail(value any) {
	if f.failure.Load() == nil {
		failure := f.capture(value)
		f.failure.CompareAndSwap(nil, &failure)
	}
}

// finishAfterExit does the rest of an exiting goroutine's work, on one new goroutine
// after another until work returns. The caller waits, so no more parts run at once than
// before, and a worker keeps its slot.
func (f *group) finishAfterExit(work func()) {
	f.exited.Store(true)
	gone, returned := prim.NewParker(), false
	try := func() {
		defer gone.Unpark()
		work()
		returned = true
	}
	for !returned {
		prim.Go(try)
		gone.Park()
	}
}

// raise ends the caller as the worst of the parts ended.
func (f *group) raise() {
	if f.raisePanic(); f.exited.Load() {
		runtime.Goexit()
	}
}

// raisePanic is raise for a caller that is exiting already.
func (f *group) raisePanic() {
	if failure := f.failure.Load(); failure != nil {
		panic(*failure)
	}
}

package batchlock

import (
	"runtime"

	"github.com/forage/forage/internal/prim"
)

// The states of a node. Its caller moves it from spinning to parked, and a
// holder makes every other change.
const (
	spinning = iota // the caller of Do is awake and watching
	parked          // the caller of Do needs an Unpark
	granted         // the caller of Do holds the lock, and runs the section itself
	finished        // a runner has run the section
	detached        // from Go: there is no caller to tell
)

// spins is how often a caller looks at its node before it parks: for about as
// long as parking would take. See BenchmarkCriticalSection at 2 goroutines.
const spins = 4096

// A node is a section in the queue. From the push until its state is granted or
// finished, the plain fields belong to the lock's holder.
type node struct {
	state   prim.Int64
	next    *node // in the stack, the line or a batch: whichever the node is in
	section func()
	end     ending
	parker  parker

	// A go statement with arguments allocates. So a runner is left in its first
	// node, and started by a closure that is made once.
	runner runner
	serve  func()
}

var spare prim.Cache[node]

func newNode(section func(), state int64) *node {
	n := spare.Get()
	if n == nil {
		n = new(node)
		n.parker.init()
		n.serve = func() { n.runner.run() }
	}
	n.section = section
	n.state.Store(state)
	return n
}

// free recycles n, which must keep nothing of its user's alive.
func (n *node) free() {
	n.next, n.section, n.end, n.runner = nil, nil, ending{}, runner{}
	spare.Put(n)
}

// await waits until n is granted or finished, and returns which.
func (n *node) await() int64 {
	for i := 0; i < spins && !prim.Exploring; i++ {
		if s := n.state.Load(); s != spinning {
			return s
		}
	}
	if n.state.CompareAndSwap(spinning, parked) {
		n.parker.Park()
	}
	return n.state.Load()
}

// finish gives n back to its caller.
func (n *node) finish() {
	if n.state.Swap(finished) == parked {
		n.parker.Unpark()
	}
}

// An ending is how a section ended on a runner. The zero value is a return.
type ending struct {
	exited   bool
	panicked bool
	value    any // what it panicked with
}

// record calls f and notes how it ends. It returns unless f calls Goexit.
func (e *ending) record(f func()) {
	e.exited = true
	func() {
		defer func() { e.value = recover() }()
		f()
		e.exited = false
	}()
	// Goexit does not come here, so only a panic can have left exited set.
	e.panicked, e.exited = e.exited, false
}

// repeat ends the calling function as the section ended.
func (e ending) repeat() {
	switch {
	case e.panicked:
		panic(e.value)
	case e.exited:
		runtime.Goexit()
	}
}

package batchlock

import (
	"runtime"

	"github.com/forage/forage/internal/prim"
)

// A node is a section in the queue. From its push until its caller is unparked
// it belongs to the lock's holder.
type node struct {
	next     *node // in the stack, the line or a batch: whichever the node is in
	section  func()
	detached bool // it came from Go, and has no caller to wake
	end      ending
	parker   prim.Parker // the zero one: spare nodes pass between synctest bubbles

	// A go statement with arguments allocates. So a runner is left in its first
	// node, and started by a closure that is made once.
	runner runner
	serve  func()
}

var spare prim.Cache[node]

func newNode(section func()) *node {
	n := spare.Get()
	if n == nil {
		n = new(node)
		n.serve = func() { n.runner.run() }
	}
	n.section = section
	return n
}

// free recycles n, which must keep nothing of its user's alive.
func (n *node) free() {
	n.next, n.section, n.detached = nil, nil, false
	n.end, n.runner = ending{}, runner{}
	spare.Put(n)
}

// await sleeps until the end of n's batch, and then frees n.
func (n *node) await() ending {
	n.parker.Park()
	end := n.end
	n.free()
	return end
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
	case e.panicked || e.value != nil: // the second if it panicked while exiting
		panic(e.value)
	case e.exited:
		runtime.Goexit()
	}
}

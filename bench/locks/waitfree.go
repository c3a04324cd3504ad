package locks

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A waitFree is batchlock.Lock with another queue, which a caller joins in two
// swaps and never retries. The rest (runners, turns and endings) follows that
// package, so that a comparison shows the queue alone.
type waitFree struct {
	tail atomic.Pointer[link] // the newest arrival; nil if the lock is free
	seat link                 // stands for a caller of Do that found the lock free
}

// A link is a place in the queue.
type link struct {
	next atomic.Pointer[node] // the following arrival, nil, or gone
	node *node                // nil for the seat
}

// gone in a link says that the holder left before the next arrival had linked
// itself. That arrival takes the lock. Only the address is used.
var gone node

const turn = 64

type node struct {
	link     link
	detached bool
	twoUsers atomic.Bool // a late arrival has yet to swap link.next
	section  func()
	end      ending
	batch    *node // the next caller to wake
	runner   runner
	serve    func()

	mu    sync.Mutex
	cond  sync.Cond
	token bool
}

func (l *waitFree) Do(f func()) {
	if f == nil {
		panic("batchlock: Do of a nil function")
	}
	at := &l.seat
	if !l.tail.CompareAndSwap(nil, at) {
		n := newNode(f)
		if !l.enter(n) {
			n.await().repeat()
			return
		}
		at = &n.link
	}
	defer l.leave(at)
	f()
}

func (l *waitFree) Go(f func()) {
	if f == nil {
		panic("batchlock: Go of a nil function")
	}
	n := newNode(f)
	n.detached = true
	if l.enter(n) {
		runner{lock: l, front: n}.start()
	}
}

// enter queues n, and reports whether that gave it the lock.
func (l *waitFree) enter(n *node) bool {
	prev := l.tail.Swap(&n.link)
	if prev == nil {
		return true
	}
	if prev.next.Swap(n) != &gone {
		return false
	}
	prev.next.Store(nil)
	if prev.node != nil {
		prev.node.free()
	}
	return true
}

// next returns the arrival after at, or gives up the lock and returns nil.
func (l *waitFree) next(at *link) *node {
	n := at.next.Load()
	if n == nil {
		if l.tail.CompareAndSwap(at, nil) {
			return nil
		}
		// An arrival is between its two swaps.
		at.share(true)
		if n = at.next.Swap(&gone); n == nil {
			return nil
		}
		at.share(false)
	}
	at.next.Store(nil)
	return n
}

func (at *link) share(shared bool) {
	if at.node != nil {
		at.node.twoUsers.Store(shared)
	}
}

func (l *waitFree) leave(at *link) {
	n := l.next(at)
	if at.node != nil {
		at.node.free()
	}
	if n == nil {
		return
	}
	self := newNode(nil)
	runner{lock: l, front: n, first: self, last: self}.start()
	self.await()
}

var spare sync.Pool

func newNode(section func()) *node {
	n, _ := spare.Get().(*node)
	if n == nil {
		n = new(node)
		n.link.node, n.cond.L = n, &n.mu
		n.serve = func() { n.runner.run() }
	}
	n.section = section
	return n
}

// free recycles n once its last user has called it.
func (n *node) free() {
	if n.twoUsers.Load() && n.twoUsers.Swap(false) {
		return
	}
	n.batch, n.section, n.detached = nil, nil, false
	n.end, n.runner = ending{}, runner{}
	spare.Put(n)
}

func (n *node) await() ending {
	n.mu.Lock()
	for !n.token {
		n.cond.Wait()
	}
	n.token = false
	n.mu.Unlock()
	end := n.end
	n.free()
	return end
}

func (n *node) unpark() {
	n.mu.Lock()
	n.token = true
	n.cond.Signal()
	n.mu.Unlock()
}

type ending struct {
	exited, panicked bool
	value            any
}

func (e *ending) record(f func()) {
	e.exited = true
	func() {
		defer func() { e.value = recover() }()
		f()
		e.exited = false
	}()
	e.panicked, e.exited = e.exited, false
}

func (e ending) repeat() {
	switch {
	case e.panicked:
		panic(e.value)
	case e.exited:
		runtime.Goexit()
	}
}

type runner struct {
	lock               *waitFree
	front, first, last *node
	ran                int
}

func (r runner) start() {
	r.front.runner = r
	go r.front.serve()
}

func (r runner) run() {
	defer r.survive()
	for r.front != nil {
		if n := r.front; n.detached {
			n.section()
		} else {
			n.end.record(n.section)
		}
		r.advance()
	}
}

func (r *runner) survive() {
	if r.front == nil {
		return
	}
	if v := recover(); v != nil {
		panic(v)
	}
	if r.advance(); r.front != nil {
		r.start()
	}
}

func (r *runner) advance() {
	n := r.front
	r.front = r.lock.next(&n.link)
	switch {
	case n.detached:
		n.free()
	case r.first == nil:
		r.first, r.last = n, n
	default:
		r.last.batch, r.last = n, n
	}
	if r.ran++; r.front == nil || r.ran == turn {
		for r.first != nil {
			n, r.first = r.first, r.first.batch
			n.unpark()
		}
		r.ran = 0
	}
}

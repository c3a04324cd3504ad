package explore

// An object is anything that threads communicate through.
type object struct {
	written uint64 // the hash of its last writer, as of that write
}

// mix folds v into the hash h.
func mix(h, v uint64) uint64 {
	h = (h ^ h>>29 + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>32 ^ v) * 0x94d049bb133111eb
	return h ^ h>>31
}

// observe adds v to the history of the running thread.
func (r *run) observe(v uint64) {
	t := r.self
	h := mix(t.hash, v)
	r.sum += h - t.hash
	t.hash = h
}

func (r *run) read(o *object) { r.observe(o.written) }

func (r *run) write(o *object) {
	r.observe(o.written)
	o.written = r.self.hash
}

// wrote is write for an operation that has just taken effect and may have
// published plain memory, perhaps too early.
func (r *run) wrote(o *object) {
	r.write(o)
	if r.late {
		r.point("(after the write)")
		r.observe(0)
	}
}

// point comes before the operation op. It returns once the caller is ready and
// has been picked to go on.
func (r *run) point(op string) {
	t := r.self
	r.note(op)
	fresh := t.fresh
	t.fresh = false
	if !r.ready.has(t.id) {
		r.switchTo(r.successor(false))
	} else if !fresh {
		if r.points+1 < r.quietUntil && r.yielded == 0 {
			r.points++ // as successor would, only to pick t
			return
		}
		r.switchTo(r.successor(true))
	}
}

func (r *run) switchTo(next *thread) {
	if t := r.self; next != t {
		r.self = next
		t.co.suspend(struct{}{})
	}
}

// successor decides which thread takes the next step. If running is set, the
// caller could, and picking another preempts it.
func (r *run) successor(running bool) *thread {
	settled := r.wake()
	free := r.ready
	for s := r.yielded; s != 0; s = s.rest() {
		t := &r.threads[s.first()]
		if t.behind &= r.ready; t.behind == 0 {
			r.yielded &^= only(t.id)
		} else {
			free &^= only(t.id)
		}
	}
	d := decision{thread: true, free: free, all: r.ready}
	if running {
		d.free = only(r.self.id)
	}
	if r.cfg.Timers && !settled {
		d.all |= r.timers
	}
	d.fair = free | d.all&r.timers

	next := &r.threads[r.decide(d)]
	r.timers &^= only(next.id)
	r.ready |= only(next.id)
	r.yielded &^= only(next.id)
	for s := r.yielded; s != 0; s = s.rest() {
		r.threads[s.first()].behind &^= only(next.id)
	}
	if r.trace != nil && next != r.self {
		r.trace.handOver(running)
	}
	return next
}

// wake readies the threads that wait for something other than an operation,
// and fails the run if that leaves nobody ready. It reports whether they are
// those in Settle, which no timer may then get ahead of.
func (r *run) wake() (settled bool) {
	for s := r.polling &^ r.ready; s != 0; s = s.rest() {
		if closed(r.threads[s.first()].done) {
			r.ready |= only(s.first())
		}
	}
	if settled = r.ready == 0; settled {
		r.ready, r.settling = r.settling, 0
	}
	if r.ready == 0 {
		r.fail("deadlock: every goroutine is blocked")
	}
	return settled
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// choose decides among the values in all. Those in free cost nothing.
func (r *run) choose(free, all set) int {
	v := r.decide(decision{free: free, all: all, fair: all})
	r.observe(uint64(v))
	if r.trace != nil && !free.has(v) {
		r.trace.diverted(r.self.id, v)
	}
	return v
}

// mayBlock fails the run if the caller is pinned, as the runtime would.
func (r *run) mayBlock(op string) {
	if r.self.pinned {
		r.note(op)
		r.fail(op + " while pinned")
	}
}

// A gate is a condition that threads wait for at a point.
type gate struct {
	object
	waiters set
}

// await is a point that the caller passes only while g is open.
func (r *run) await(g *gate, open bool, op string) {
	r.mayBlock(op)
	me := only(r.self.id)
	g.waiters |= me
	if !open {
		r.ready &^= me
	}
	r.point(op)
	g.waiters &^= me
}

func (r *run) open(g *gate) { r.ready |= g.waiters }
func (r *run) shut(g *gate) { r.ready &^= g.waiters }

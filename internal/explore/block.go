package explore

// A Mutex stands in for sync.Mutex. Any waiter, or a newcomer, may get it next.
type Mutex struct {
	gate
	locked bool
}

// Lock waits until m is free and takes it.
func (m *Mutex) Lock() {
	r := active()
	r.await(&m.gate, !m.locked, "Lock")
	m.locked = true
	r.shut(&m.gate)
	r.write(&m.object)
}

// TryLock waits as Lock does: a caller that tries only to choose how to wait has
// the same schedules either way.
func (m *Mutex) TryLock() bool { m.Lock(); return true }

// Unlock frees m. It is not a point: whatever another goroutine could do just
// before it, that goroutine can do just after.
func (m *Mutex) Unlock() {
	r := active()
	r.mayBlock("Unlock")
	if !m.locked {
		r.fail("Unlock of an unlocked Mutex")
	}
	m.locked = false
	r.open(&m.gate)
	r.write(&m.object)
}

// A Parker holds at most one wake-up, for one goroutine.
type Parker struct {
	gate
	token bool
}

// NewParker returns a Parker with no wake-up pending.
func NewParker() *Parker { return new(Parker) }

// Park waits for Unpark.
func (p *Parker) Park() { p.ParkUntil(nil) }

// ParkUntil waits for Unpark and reports true, or for done to be closed and
// reports false. If both have happened it may do either, as select does.
func (p *Parker) ParkUntil(done <-chan struct{}) bool {
	r := active()
	t := r.self
	if p.waiters != 0 {
		r.fail("two goroutines park on one Parker")
	}
	if t.done = done; done != nil {
		r.polling |= only(t.id)
	}
	r.await(&p.gate, p.token || closed(done), "Park")
	r.polling &^= only(t.id)
	if !p.token || closed(done) && r.choose(0b11, 0b11) == 1 {
		r.read(&p.object)
		r.observe(1)
		return false
	}
	p.token = false
	r.write(&p.object)
	return true
}

// Unpark ends the current or the next Park. A second one before that Park
// fails the run, since the real one would block.
func (p *Parker) Unpark() {
	r := active()
	r.point("Unpark")
	if p.token {
		r.fail("Unpark with a wake-up already pending")
	}
	p.token = true
	r.open(&p.gate)
	r.wrote(&p.object)
}

// A Latch opens for good once Arrive has been called a number of times.
type Latch struct {
	gate
	missing int
}

// NewLatch returns a Latch that opens after n arrivals.
func NewLatch(n int) *Latch { return &Latch{missing: n} }

// Arrive counts one arrival.
func (l *Latch) Arrive() {
	r := active()
	r.point("Latch.Arrive")
	if l.missing--; l.missing == 0 {
		r.open(&l.gate)
	}
	r.write(&l.object)
}

// Wait waits for l to open.
func (l *Latch) Wait() {
	r := active()
	r.await(&l.gate, l.missing <= 0, "Latch.Wait")
	r.read(&l.object)
}

package workers

// The standby
//
// Each P has room for one idle worker outside its list, called its standby. Parking there
// and being woken from there take no lock, and a submitter may send the standby a task in
// place of queueing that. Wake finds a standby as it does any idle worker. Whoever must reach
// all idle workers first moves each standby to its list. Nobody does so after Close, when no worker
// is taken from a list again.
//
// Proc.standby holds nil, or the standby, or sent: the standby has been sent a task, and
// has yet to run.

var sent = new(Idle)

// StandBy makes the caller, which is no searcher, the standby of at. It must then Park on
// s, unless it can StandDown. It reports false if at has one, or no worker may park.
func (ws *Set) StandBy(s *Idle, at *Proc) bool {
	if !at.standby.CompareAndSwap(nil, s) {
		return false
	}
	if (ws.closed.Load() || ws.surplus() > 0) && at.StandDown(s) {
		return false
	}
	if !ws.mayHaveIdle.Load() || !ws.armed.Load() {
		ws.noteIdle()
	}
	return true
}

// StandDown undoes StandBy and reports true, unless somebody has taken s already.
func (p *Proc) StandDown(s *Idle) bool { return p.standby.CompareAndSwap(s, nil) }

// Standby returns p's standby, or nil.
func (p *Proc) Standby() *Idle {
	if s := p.standby.Load(); s != sent {
		return s
	}
	return nil
}

// Claim reports whether the caller has got s, the standby of p. It must then give s a task
// and Unpark it, and s must call Started.
func (p *Proc) Claim(s *Idle) bool { return p.standby.CompareAndSwap(s, sent) }

// Started is called by a standby of p that has been claimed, before it runs its task.
func (p *Proc) Started() {
	p.standby.Swap(nil)
	p.endPauses()
}

// unparkStandby is unpark for p's standby.
func (p *Proc) unparkStandby(to *Proc) bool {
	s := p.Standby()
	if s == nil || !p.StandDown(s) {
		return false
	}
	to.StartSearching()
	s.searchAt = to
	s.Unpark()
	return true
}

// listStandby moves p's standby to the idle list. The caller holds p.mu. It is counted there
// first, or Wake could find it in neither place and yet decline to start a worker.
func (p *Proc) listStandby() {
	s := p.Standby()
	if s == nil {
		return
	}
	p.counts.Add(oneIdle)
	if p.StandDown(s) {
		p.idle = append(p.idle, s)
	} else {
		p.counts.Add(-oneIdle)
	}
}

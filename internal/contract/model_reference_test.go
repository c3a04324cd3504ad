package contract

import (
	"slices"

	"github.com/forage/forage"
)

// A refPool is the plain reference for a pool or a sub: no locks, no heap, and a
// walk of the whole tree for every decision.
type refPool struct {
	real           *forage.Pool
	parent         *refPool
	subs           []*refPool
	size, priority int // size is 0 or less if it has no limit
	released       bool

	line                           []*refCall
	running                        int // its own tasks
	submitted, completed, rejected int // its own, too
}

// A refCall is what the reference expects of one submission.
type refCall struct {
	pool  *refPool
	state refState
	err   error
}

type refState uint8

const (
	refWaiting refState = iota
	refRunning
	refEnded
)

// sum adds up f over p and everything below it.
func (p *refPool) sum(f func(*refPool) int) int {
	n := f(p)
	for _, s := range p.subs {
		n += s.sum(f)
	}
	return n
}

func (p *refPool) held() int    { return p.sum(func(p *refPool) int { return p.running }) }
func (p *refPool) closed() bool { return p != nil && (p.released || p.parent.closed()) }
func (p *refPool) full() bool   { return p.size > 0 && p.held() >= p.size }
func (p *refPool) hasRoom() bool {
	return p == nil || !p.full() && p.parent.hasRoom()
}

// deserving returns the calls that may have the next slot. There are several if
// rivals are level, for the manual promises no order among those.
func (p *refPool) deserving() (calls []*refCall) {
	if p.full() {
		return nil
	}
	var best []int
	consider := func(theirs []*refCall, priority, held int) {
		claim := []int{-priority, held}
		switch order := slices.Compare(claim, best); {
		case len(theirs) == 0:
		case best == nil || order < 0:
			best, calls = claim, slices.Clone(theirs)
		case order == 0:
			calls = append(calls, theirs...)
		}
	}
	consider(p.line[:min(1, len(p.line))], 0, p.running)
	for _, s := range p.subs {
		consider(s.deserving(), s.priority, s.held())
	}
	return calls
}

// serve gives out the free slots, and reports whether that can start exactly the
// calls in started. If not, it changes nothing.
func (p *refPool) serve(started map[*refCall]bool, left int) bool {
	calls := p.deserving()
	for _, c := range calls {
		if !started[c] {
			continue
		}
		q, line := c.pool, c.pool.line
		q.line, q.running, q.submitted, c.state = line[1:], q.running+1, q.submitted+1, refRunning
		if p.serve(started, left-1) {
			return true
		}
		q.line, q.running, q.submitted, c.state = line, q.running-1, q.submitted-1, refWaiting
	}
	return len(calls) == 0 && left == 0
}

func (c *refCall) refuse(err error) {
	c.pool.line = slices.DeleteFunc(c.pool.line, func(d *refCall) bool { return d == c })
	c.pool.rejected++
	c.state, c.err = refEnded, err
}

func (c *refCall) end() {
	c.pool.running--
	c.pool.completed++
	c.state = refEnded
}

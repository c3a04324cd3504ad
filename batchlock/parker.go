//go:build !explore

package batchlock

import "sync"

// A parker is a prim.Parker without the channel. All locks share their spare
// nodes, and a channel cannot leave the synctest bubble that it was made in.
type parker struct {
	mu    sync.Mutex
	cond  sync.Cond
	token bool
}

func (p *parker) init() { p.cond.L = &p.mu }

// Park waits for Unpark.
func (p *parker) Park() {
	p.mu.Lock()
	for !p.token {
		p.cond.Wait()
	}
	p.token = false
	p.mu.Unlock()
}

// Unpark ends the current or the next Park.
func (p *parker) Unpark() {
	p.mu.Lock()
	p.token = true
	p.cond.Signal()
	p.mu.Unlock()
}

package workers

import "github.com/forage/forage/internal/prim"

// An expiry is the timer that retires idle workers. Set.mu guards it.
//
// Each P's idle workers are a stack, so those idle for longest are at the bottom. Those
// below the lowest that the stack has been since the timer was set have idled for a
// whole period. That takes no clock read when a worker parks, no goroutine between
// firings, and no timer once no worker is idle.
type expiry struct {
	timer  *prim.Timer // calls expire; set only while workers are idle
	armed  prim.Bool   // the timer is set, or expire is on its way; may be read without mu
	missed bool        // Release came too late to stop it, and counted it as exiting
}

// keepArmed sets the timer for a worker that has become idle.
func (ws *Set) keepArmed() {
	if !ws.armed.Load() && ws.sched.Expiry() > 0 {
		ws.mu.Lock()
		ws.arm()
		ws.mu.Unlock()
	}
}

// arm sets the timer, unless it is set or not needed. The caller holds mu.
func (ws *Set) arm() {
	period := ws.sched.Expiry()
	if ws.armed.Load() || ws.closed.Load() || period == 0 {
		return
	}
	idle := 0
	for _, p := range ws.sched.Procs() {
		p.mu.Lock()
		p.listStandby()
		p.stale.Store(int64(len(p.idle)))
		idle += len(p.idle)
		p.mu.Unlock()
	}
	if idle == 0 {
		return
	}
	ws.armed.Store(true)
	if ws.timer == nil {
		ws.timer = prim.AfterFunc(period, ws.expire)
	} else {
		ws.timer.Reset(period)
	}
}

// disarm stops the timer of a closed pool. The caller holds mu.
func (ws *Set) disarm() {
	switch {
	case !ws.armed.Load() || ws.missed:
	case ws.timer.Stop():
		ws.armed.Store(false)
	default:
		ws.missed = true
		ws.exiting.Add(1)
	}
}

// expire runs on the timer's own goroutine.
func (ws *Set) expire() {
	ws.mu.Lock()
	if !take(&ws.missed) {
		ws.exiting.Add(1)
	}
	gone := ws.removeIdle(func(p *Proc) int { return int(p.stale.Load()) })
	ws.armed.Swap(false)
	ws.arm()
	ws.unlockAndStop(gone)
	ws.Exited()
}

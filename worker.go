package forage

import (
	"cmp"
	"runtime/debug"

	"github.com/forage/forage/internal/prim"
)

// A worker is the private state of a goroutine that runs tasks.
type worker struct {
	sleeper   *sleeper // made when it first parks
	searching bool     // it is counted as a searcher
	linger
}

// work is the life of a worker, which begins as a searcher.
func (c *core[T]) work() {
	defer c.left()
	if enter := c.settings.Enter; enter != nil {
		defer enter()()
	}
	resigned := false
	defer func() {
		if !resigned {
			c.abandon(recover())
		}
	}()
	w := worker{searching: true}
	if c.settings.Eager {
		w.credit = 1
	}
	for task, ok := c.find(&w); ok; {
		if c.crowded.Load() && c.giveUp(task) {
			break
		}
		c.fn(task)
		if task, ok = c.next(&w); !ok {
			task, ok = c.find(&w)
		}
	}
	resigned = true
}

// next frees the slot of the task that has just returned, and takes another if
// one is at hand.
func (c *core[T]) next(w *worker) (task T, ok bool) {
	id := prim.Pin()
	p := c.own(id)
	if p == nil {
		p = c.addProc(id)
	}
	if p.left--; p.left <= 0 {
		return c.tick(w, p)
	}
	// The LIFO slot is the back of the deque, so it can be stolen like any other.
	// It runs next if it was filled while the last task ran, when its data is warm.
	submitted, lifo := p.submitted.Load(), 0
	if submitted != p.mark && p.lifo < lifoCap {
		lifo = p.lifo + 1
	}
	p.mark, p.lifo = submitted, lifo
	task, ok = p.pop(true, lifo > 0)
	p.unpin()
	if c.wanted.Load() {
		if !ok && c.backlog == 0 {
			return c.takeFromWaiter(p)
		}
		c.serveWaiters(p)
	}
	return task, ok
}

// tick is next for the last task of a run, when the worker looks up from its own
// deque: at blocked submitters, other goroutines, neglected procs and the shared
// queues. The caller has pinned p, and tick unpins it.
func (c *core[T]) tick(w *worker, p *proc[T]) (task T, ok bool) {
	p.finish()
	budget := yieldAfter
	if c.settings.LockedThreads {
		budget = yieldAfterLocked
	}
	now := c.clock.Now()
	verdict := p.judge(now)
	yield := p.endRun(now, budget)
	p.mark = p.submitted.Load()
	p.ticks++
	ticks, victim := p.ticks, c.neglected(p)
	p.unpin()

	switch verdict {
	case short:
		c.trust.Renew(now)
	case long:
		c.trust.Revoke()
	}
	if due := c.due.Load(); c.wanted.Load() || due != 0 && int64(now) >= due {
		c.serveWaiters(p)
	}
	if yield {
		c.yield(w)
	}
	// Now and then even if the inject queue has tasks, or it could starve the overflow.
	if !c.fifo() && (ticks%4 == 0 || c.inject.len.Load() == 0) {
		c.promoteOverflow()
	}
	var n int
	fifo := c.fifo()
	if victim != nil && !fifo {
		if p = c.pin(); p != victim { // The worker may have moved there.
			task, n, _ = p.stealFrom(victim, c.portion(stealCap))
		}
		p.unpin()
	}
	if n == 0 && !fifo {
		task, n = c.popInject(cmp.Or(c.settings.TickCap, tickCap))
	}
	if n == 0 {
		if task, n, _ = c.search(); n == 0 {
			return task, false
		}
	}
	c.found(w, n > 1)
	return task, true
}

// neglected returns another proc whose tasks nobody is running, or nil. Workers
// that never run dry never steal, so each visits the others in rotation: on one
// tick it notes a proc's progress, and on the next it compares. The caller owns p.
func (c *core[T]) neglected(p *proc[T]) *proc[T] {
	if s := take(&p.suspect); s != nil {
		if s.completed.Load() == p.suspectDone {
			return s
		}
		return nil
	}
	all := c.procs.Load().all
	p.rotation++
	if s := all[p.rotation%uint(len(all))]; s != p && s.load().len() > 0 {
		p.suspect, p.suspectDone = s, s.completed.Load()
	}
	return nil
}

// yield lets other goroutines run. Meanwhile w counts as a searcher, or each
// yield could start a worker.
func (c *core[T]) yield(w *worker) {
	if !w.searching {
		w.searching = true
		c.idle.counts.Add(oneSearcher)
	}
	c.link.drop()
	prim.Yield()
}

// giveUp makes the caller resign and put task back, if the pool has too many
// workers to keep the limit. With a backlog, their number is the limit.
func (c *core[T]) giveUp(task T) bool {
	c.idle.mu.Lock()
	surplus := c.surplus() > 0
	if surplus {
		c.resign(1)
	}
	c.idle.mu.Unlock()
	if surplus {
		c.injectTasks(task)
		c.notify()
	}
	return surplus
}

// abandon cleans up after a task that panicked with value, or called Goexit if
// that is nil. It runs above the task's frames, and then the goroutine ends.
func (c *core[T]) abandon(value any) {
	if value != nil {
		c.panicked.Add(1)
	}
	c.idle.mu.Lock()
	c.resign(1)
	c.idle.mu.Unlock()
	p := c.pin()
	p.finish()
	p.unpin()
	c.freed(p)
	c.recheck()

	switch {
	case value == nil:
	case c.opts.PanicHandler != nil:
		c.opts.PanicHandler(value)
	default:
		c.opts.logger().Printf("worker exits from panic: %v\n%s\n", value, debug.Stack())
	}
}

// freed follows a slot's being freed on p by someone who will not look for a task.
func (c *core[T]) freed(p *proc[T]) {
	if c.wanted.Load() {
		c.serveWaiters(p)
	}
	c.settle()
}

// left is the last act of each of the pool's goroutines.
func (c *core[T]) left() {
	c.idle.leaving.Add(-1)
	c.settle()
}

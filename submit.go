package forage

import (
	"context"

	"github.com/forage/forage/internal/prim"
)

// offer is the fast path of every submission: spend one of this P's permits and
// push the task on this P's deque. It fails if that takes the lock of admission.
func (c *core[T]) offer(task T) bool {
	for !c.wanted.Load() && !c.fifo() {
		id := prim.Pin()
		p := c.own(id)
		if p == nil {
			prim.Unpin(id)
			break
		}
		depth := p.load().len()
		ok := p.push(task, true)
		p.unpin()
		if ok {
			if c.backlog > 0 && p.submitted.Load()%doubtEvery == 0 {
				c.trust.Doubt() // Its workers may be too busy to wake, or to tick.
			}
			if searchers := c.idle.searchers(); searchers == 0 || !c.trust.Sure() {
				c.announce(1)
			} else if searchers == 1 && depth == backupDepth(len(p.slots)) {
				c.wake(2) // The searcher's thread may have lost its CPU.
			}
			return true
		}
		if !p.load().admits() || !c.spill() {
			break
		}
	}
	return false
}

// enqueue queues a task that admission has paid for.
func (c *core[T]) enqueue(task T) {
	for !c.fifo() {
		p := c.pin()
		ok := p.push(task, false)
		p.unpin()
		if ok {
			c.announce(1)
			return
		}
		if !c.spill() {
			break
		}
	}
	c.enqueueShared(task)
}

// enqueueShared is like enqueue, but goes straight to the inject queue.
func (c *core[T]) enqueueShared(tasks ...T) {
	c.countSubmitted(len(tasks))
	c.injectTasks(tasks...)
	c.announce(len(tasks))
}

// countSubmitted counts tasks that are not pushed on a deque, and so must not be
// taken for the newest there.
func (c *core[T]) countSubmitted(n int) {
	p := c.pin()
	p.submitted.Add(uint64(n))
	p.mark += uint64(n)
	p.unpin()
}

// submitWaiting is Submit once offer has failed.
func (c *core[T]) submitWaiting(task T) error {
	return c.tally(c.submitSlow(context.Background(), task, true))
}

func (c *core[T]) submitContext(ctx context.Context, task T) error {
	if err := ctxErr(ctx); err != nil {
		return err
	}
	if c.offer(task) {
		return nil
	}
	return c.submitSlow(ctx, task, true)
}

func (c *core[T]) trySubmit(task T) error {
	if c.offer(task) {
		return nil
	}
	return c.submitSlow(context.Background(), task, false)
}

func (c *core[T]) submitSlow(ctx context.Context, task T, mayWait bool) error {
	_, w, err := c.admit(1, task, false, mayWait)
	switch {
	case err != nil:
		return err
	case w != nil:
		return c.await(ctx, w)
	}
	c.enqueue(task)
	return nil
}

// submitTicket is submitContext for a task that revoke can take back. The pool
// must have a backlog.
func (c *core[T]) submitTicket(ctx context.Context, task T) (*batch[T], error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	_, w, err := c.admit(1, *new(T), true, true)
	if w != nil {
		err = c.await(ctx, w)
	}
	if err != nil {
		return nil, err
	}
	ticket := &batch[T]{tasks: []T{task}, ticket: true}
	c.countSubmitted(1)
	c.injectBatch(ticket)
	c.announce(1)
	return ticket, nil
}

// revoke ends a ticket's task unrun and reports true, unless a worker has it.
func (c *core[T]) revoke(ticket *batch[T]) bool {
	if !c.inject.revoke(ticket) {
		return false
	}
	p := c.pin()
	p.finish()
	p.unpin()
	c.freed(p)
	return true
}

func (c *core[T]) submitBatch(ctx context.Context, tasks []T) (accepted int, err error) {
	for accepted < len(tasks) {
		if err := ctxErr(ctx); err != nil {
			return accepted, err
		}
		rest := tasks[accepted:]
		n, w, err := c.admit(min(len(rest), runCap), rest[0], false, true)
		if w != nil {
			n, err = 1, c.await(ctx, w)
		} else if n > 0 {
			c.enqueueShared(rest[:n]...)
		}
		if err != nil {
			return accepted, err
		}
		accepted += n
	}
	return accepted, nil
}

// tally counts a failed submission, and returns its error.
func (c *core[T]) tally(err error) error {
	if err != nil {
		c.rejected.Add(1)
	}
	return err
}

// ants accepts a nil context, so its users may pass one anywhere.

func ctxErr(ctx context.Context) error {
	if ctx == nil {
		return nil
	}
	return ctx.Err()
}

func ctxDone(ctx context.Context) <-chan struct{} {
	if ctx == nil {
		return nil
	}
	return ctx.Done()
}

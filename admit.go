package forage

// Admission
//
// A pool has limit permits. Those not lent out are its reserve. A proc that runs
// out comes here and is granted more, from the reserve or from other procs, where
// completions have left theirs. So permits cross between Ps in batches, and only
// under mu, which is what makes the limit exact: the holder of mu can find every
// permit that is not in flight.
//
// Shutting a proc sends its submitters here, permits or not. Since the same CAS
// checks the shut bit, spends the permit and publishes the task, nothing slips in
// after the procs are shut. That one mechanism closes the pool, shrinks it, and
// holds the count still for a refusal. Procs reopen one by one, when they are next
// granted permits.

import "github.com/forage/forage/internal/prim"

// maxLimit keeps any number of permits within a word's field.
const maxLimit = 1 << 32

// An admission is the part of a core that mu guards. Its atomic fields are
// written under mu too, and may be read without it.
type admission[T any] struct {
	wanted prim.Bool // a completion must call serveWaiters; read for every task
	_      gap

	mu     prim.Mutex
	limit  int64      // size plus backlog
	lent   prim.Int64 // permits in flight or on procs; above limit after shrinking
	cursor int        // the rank of the proc to ask for permits first
	open   bool       // some proc may not be shut

	waiters waitList[T]
	waiting prim.Int64 // length of waiters, less the standing ones
	due     prim.Int64 // when overtaking the first waiter must stop; 0 if nobody may
	baton   bool       // a waiter has been woken, and will serve the next

	watchers []*watcher
	epoch    uint64 // times the pool has been rebooted
}

// resize sets the size and what follows from it. The caller holds mu.
func (c *core[T]) resize(size int) {
	c.limit = maxLimit
	if size > 0 {
		c.limit = min(min(int64(size), maxLimit)+min(int64(c.opts.backlog), maxLimit), maxLimit)
	} else {
		size = -1
	}
	c.size.Store(int64(size))
	c.ordered.Store(size == 1 && c.opts.backlog > 0)
}

// admit decides the fate of up to n tasks, of which first is the first. Either
// it pays for some, and the caller must queue them; or it makes the caller a
// waiter for first, who must await; or it fails.
func (c *core[T]) admit(n int, first T, mayWait bool) (paid int, w *waiter[T], err error) {
	var served waitList[T]
	c.mu.Lock()
	mayWait = mayWait && c.roomToWait()
	switch {
	case c.closed.Load():
		err = ErrPoolClosed
	case mayWait && c.wanted.Load():
		w = c.enlist(first) // Completions are serving the line already.
	case mayWait:
		if paid = c.draw(n, &served); paid == 0 {
			w = c.enlist(first)
			c.serve(&served)
		}
	default:
		if paid = c.draw(n, &served); paid == 0 {
			// While procs are open, a permit can appear behind our scan as another
			// is spent ahead of it. Once they are shut, none found means none.
			c.shutAll()
			if paid = c.draw(n, &served); paid == 0 {
				err = ErrPoolOverload
			}
		}
	}
	c.mu.Unlock()
	c.dispatch(served)
	return paid, w, err
}

func (c *core[T]) roomToWait() bool {
	most := int64(c.opts.MaxBlockingTasks)
	return !c.opts.Nonblocking && (most == 0 || c.waiting.Load() < most)
}

// draw pays for up to n tasks out of what the waiters leave, and says how many.
// It also stocks this P for the caller's next tasks. The caller holds mu.
func (c *core[T]) draw(n int, served *waitList[T]) int {
	if c.waiters.first != nil {
		if c.serve(served); c.wanted.Load() {
			return 0
		}
	}
	var stock int64
	if n == 1 && !c.ordered.Load() {
		stock = grantSize(c.limit, len(c.procs.Load().all))
	}
	room := c.gather(max(int64(n), stock))
	if room <= 0 {
		return 0
	}
	paid := min(int64(n), room)
	granted := min(stock, room-paid)
	c.lent.Add(paid + granted)
	if n == 1 && !c.ordered.Load() {
		// Even a grant of none is useful: it lets the P spend what tasks leave on it.
		p := c.pin()
		p.grant(granted)
		p.unpin()
		c.open = true
	}
	return int(paid)
}

// gather recalls permits from procs until the reserve has want, or all have been
// asked, and returns the reserve. That is negative while a pool that was shrunk
// has too many tasks. The caller holds mu.
func (c *core[T]) gather(want int64) int64 {
	before := c.limit - c.lent.Load()
	if before >= want {
		return before
	}
	room, procs := before, c.scan()
	for range procs {
		if room += procs[c.cursor].recall(); room >= want {
			break
		}
		if c.cursor++; c.cursor == len(procs) {
			c.cursor = 0
		}
	}
	if room != before {
		c.lent.Add(before - room)
	}
	return room
}

// shutAll sends every later submission through admit. The caller holds mu.
func (c *core[T]) shutAll() {
	if c.open {
		c.open = false
		for _, p := range c.scan() {
			p.shut()
		}
	}
}

// empty reports whether no task is in flight. The caller holds mu.
func (c *core[T]) empty() bool {
	// A sum can count a permit twice as it moves with a task, so zero is only a
	// hint. But any other result spares a busy pool the recall.
	busy := c.lent.Load()
	for _, p := range c.scan() {
		busy -= p.load().permits()
	}
	return busy <= 0 && c.gather(c.limit) == c.limit
}

package forage

import "github.com/forage/forage/internal/prim"

// The two halves of crew.counts.
const (
	oneSearcher = 1
	oneSleeper  = 1 << 32
)

// An employer is the pool as its crew sees it.
type employer interface {
	work()           // is the life of a worker, which begins as a searcher
	inFlight() int64 // counts the tasks that are accepted and not finished
	settle()         // is told that a goroutine has ended
}

// A crew is a pool's workers: it counts them, starts them and keeps the parked
// ones. It knows nothing of queues; sched_wake.go says when to call it.
//
// It starts no worker if there are as many as tasks in flight, and none asleep:
// then each queued task has a worker that is between tasks. That keeps workers to
// the number that were needed at once.
type crew struct {
	pool    employer
	start   func() // pool.work, bound once
	opts    *Options
	lent    *prim.Int64 // no fewer than the tasks in flight, and cheaper to read
	capped  bool        // the pool has a backlog, so the number of workers is its limit
	size    prim.Int64  // -1 if unlimited; written under mu
	crowded prim.Bool   // capped, and more workers than size; written under mu
	_       gap

	counts  prim.Int64 // searchers, written by any worker, and sleepers, written under mu
	workers prim.Int64 // goroutines that may yet run a task; written under mu
	leaving prim.Int64 // goroutines that will not, and have not yet ended

	mu       prim.Mutex
	sleepers []*sleeper // the most recent last
	closed   bool       // nobody may park
	expiry
}

// A sleeper is the part of a worker that others can reach.
type sleeper struct {
	prim.Parker
	dismissed bool // written before Unpark: exit instead of searching
}

func (c *crew) init(pool employer, opts *Options, lent *prim.Int64, capped bool) {
	c.pool, c.start, c.opts, c.lent, c.capped = pool, pool.work, opts, lent, capped
}

func (c *crew) searchers() uint32 { return uint32(c.counts.Load()) }
func (c *crew) asleep() int64     { return c.counts.Load() / oneSleeper }
func (c *crew) startSearching()   { c.counts.Add(oneSearcher) }
func (c *crew) stopSearching()    { c.counts.Add(-oneSearcher) }

// startable is how many of n tasks in flight may run at once.
func (c *crew) startable(n int64) int64 {
	if c.capped {
		return min(n, c.size.Load())
	}
	return n
}

// surplus is how many workers there are beyond the size, which Tune has cut.
func (c *crew) surplus() int64 {
	if size := c.size.Load(); size > 0 {
		return max(c.workers.Load()-size, 0)
	}
	return 0
}

// mayWake reports whether there are fewer than want searchers, and perhaps a
// worker to be had.
func (c *crew) mayWake(want uint32) bool {
	counts := c.counts.Load()
	return uint32(counts) < want && (counts >= oneSleeper || c.workers.Load() < c.startable(c.lent.Load()))
}

// wake adds a searcher and reports true, unless there are want already or the
// tasks have workers.
func (c *crew) wake(want uint32) bool {
	if !c.mayWake(want) {
		return false
	}
	c.mu.Lock()
	switch n := len(c.sleepers); {
	case c.searchers() >= want:
	case n > 0:
		s := take(&c.sleepers[n-1])
		c.sleepers, c.stale = c.sleepers[:n-1], min(c.stale, n-1)
		c.counts.Add(oneSearcher - oneSleeper)
		c.mu.Unlock()
		s.Unpark()
		return true
	case c.workers.Load() < c.startable(c.pool.inFlight()):
		c.counts.Add(oneSearcher)
		c.workers.Add(1)
		c.mu.Unlock()
		prim.Go(c.start)
		return true
	}
	c.mu.Unlock()
	return false
}

// lieDown makes the caller a sleeper, which must then Park on s. If it reports
// false the caller has resigned instead.
func (c *crew) lieDown(s *sleeper, searching bool) bool {
	var change int64
	if searching {
		change = -oneSearcher
	}
	c.mu.Lock()
	stay := !c.closed && c.surplus() == 0
	if stay {
		c.sleepers = append(c.sleepers, s)
		change += oneSleeper
		c.arm()
	} else {
		c.discharge(1)
	}
	c.counts.Add(change)
	c.mu.Unlock()
	return stay
}

// resign makes the calling worker one that is leaving, and reports true. Unless
// it must, it does so only if the crew has a surplus.
func (c *crew) resign(must bool) bool {
	c.mu.Lock()
	if must = must || c.surplus() > 0; must {
		c.discharge(1)
	}
	c.mu.Unlock()
	return must
}

// seat makes a caller of Do count as a worker of a capped crew, in a sleeper's
// place if need be. It reports false if all are awake.
func (c *crew) seat() bool {
	c.mu.Lock()
	evicted := max(c.workers.Load()+1-c.size.Load(), 0)
	if evicted > int64(len(c.sleepers)) {
		c.mu.Unlock()
		return false
	}
	gone := c.dismiss(int(evicted)) // first, so that Running stays within the size
	c.workers.Add(1)
	c.mu.Unlock()
	sendOff(gone)
	return true
}

// unseat ends what seat or a worker's leaving began. The caller must recheck.
func (c *crew) unseat() {
	c.mu.Lock()
	c.workers.Add(-1)
	c.markCrowded()
	c.mu.Unlock()
}

// left is the last act of each of the pool's goroutines.
func (c *crew) left() {
	c.leaving.Add(-1)
	c.pool.settle()
}

// resize sets the size. If that is the limit, sleepers beyond it exit.
func (c *crew) resize(size int) {
	c.mu.Lock()
	c.size.Store(int64(size))
	c.markCrowded()
	excess := 0
	if c.crowded.Load() {
		excess = min(int(c.surplus()), len(c.sleepers))
	}
	c.dismissAndUnlock(excess)
}

// close makes the sleepers exit, and the others once they run out of tasks.
func (c *crew) close() {
	c.mu.Lock()
	c.closed = true
	c.disarm()
	c.dismissAndUnlock(len(c.sleepers))
}

func (c *crew) reopen() {
	c.mu.Lock()
	c.closed = false
	c.mu.Unlock()
}

// disbanded reports whether a pool that has no task left has no worker either.
func (c *crew) disbanded() bool {
	// Only a wake that holds this lock can still start one.
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.workers.Load() == 0
}

// The caller of the methods below holds mu.

// discharge turns n workers into goroutines that are leaving.
func (c *crew) discharge(n int64) {
	c.leaving.Add(n) // first, so that a watcher never finds both at 0
	c.workers.Add(-n)
	c.markCrowded()
}

func (c *crew) markCrowded() {
	if c.capped {
		c.crowded.Store(c.surplus() > 0)
	}
}

// dismissAndUnlock makes the n longest sleepers exit.
func (c *crew) dismissAndUnlock(n int) {
	gone := c.dismiss(n)
	c.mu.Unlock()
	sendOff(gone)
}

// dismiss takes out the n longest sleepers, for sendOff.
func (c *crew) dismiss(n int) []*sleeper {
	gone := c.sleepers[:n]
	if n > 0 {
		c.sleepers, c.stale = append([]*sleeper(nil), c.sleepers[n:]...), max(c.stale-n, 0)
		// Workers first: wake must not find no sleeper and yet enough workers.
		c.discharge(int64(n))
		c.counts.Add(int64(-n) * oneSleeper)
	}
	return gone
}

// sendOff wakes dismissed sleepers. It needs no lock.
func sendOff(gone []*sleeper) {
	for _, s := range gone {
		s.dismissed = true
		s.Unpark()
	}
}

package adaptive

import (
	"fmt"
	_ "sync/atomic" // The compiler inlines prim's atomics only where this is imported.
	"time"

	"github.com/forage/forage/internal/prim"
)

const (
	// MaxSlots bounds a limit, and the slots that are held at once.
	MaxSlots int64 = 1<<40 - 1

	// Calls are timed about timingGap apart, but at least one in maxStride is, so
	// that the controller soon sees it when calls slow down. Strides are odd, or
	// they could keep to one of two kinds of task that alternate.
	timingGap = 100 * time.Microsecond
	maxStride = 63

	// minStall is the least time without a call's end that counts as a stall.
	minStall = time.Second
)

// A Controller chooses a limit. Its methods may be called from any goroutine.
// It enforces nothing: whoever is told that the limit has changed applies it.
type Controller struct {
	// untimed is how many calls may start untimed. Skip, Time and Waited write it with
	// no locked instruction, so a write may be lost, which only moves a timing.
	untimed prim.Int64
	held    prim.Int64 // the slots in use; Start and Done write it
	waits   prim.Int64 // callers that found no room; Waited writes it

	// The holder of mu writes these.
	limit      prim.Int64
	stallCheck prim.Int64 // when Waited next looks for a stall

	mu        prim.Mutex   // guards the rest
	count     func() int64 // see CountWith
	search    search
	sample    sample
	stride    int64
	lastTimed time.Duration // when a timed call last started
	progress  time.Duration // when a timed call last started or ended
	stalls    int           // since a timed call last ended
}

// A Call is the record of a timed call. The zero Call is that of an untimed one.
type Call struct {
	start  time.Duration
	slots  int64
	sample uint64 // the id of its sample, or noSample
}

// noSample marks a call that is timed only so that the controller learns the time.
const noSample = 1<<64 - 1

// Timed reports whether the call's end must be passed to [Controller.Record].
func (c Call) Timed() bool { return c.sample != 0 }

// New returns a controller whose limit stays between floor and ceiling. If they
// cross, the ceiling wins. It panics if either is below 1.
func New(floor, ceiling int) *Controller {
	c := &Controller{stride: 1, search: newSearch(bound("floor", floor), bound("ceiling", ceiling))}
	c.publish(0)
	return c
}

func bound(name string, n int) int64 {
	if n < 1 {
		panic(fmt.Sprintf("adaptive: the %s is %d, and must be at least 1", name, n))
	}
	return min(int64(n), MaxSlots)
}

// Limit returns the limit now.
func (c *Controller) Limit() int { return int(c.limit.Load()) }

// Start notes that a call has been given n slots. If it reports true, the caller
// must call Time at once. It takes no lock.
func (c *Controller) Start(n int) (timed bool) {
	c.held.Add(int64(n))
	if !c.MaySkip() {
		return true
	}
	c.Skip()
	return false
}

// Done notes that a call has given back the n slots of its Start. If the call was
// timed, the caller must also call Record. It takes no lock.
func (c *Controller) Done(n int) { c.held.Add(-int64(n)) }

// CountWith has the controller learn the slots in use from count, and no longer from
// Start and Done. A call's slots must be in that count from before its Time until after
// its Record. The controller holds its lock while it calls count.
func (c *Controller) CountWith(count func() int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count = count
}

// MaySkip reports whether the next call may go untimed.
func (c *Controller) MaySkip() bool { return c.untimed.Load() > 0 }

// Skip notes the start of an untimed call. After CountWith, it may replace both Start
// and Done for a call for which MaySkip has reported true.
func (c *Controller) Skip() { prim.Publish(&c.untimed, c.untimed.Load()-1) }

// inUse returns the slots in use, without those of a call that is being recorded. The
// caller holds mu.
func (c *Controller) inUse(ending Call) int64 {
	if c.count == nil {
		return c.held.Load()
	}
	return max(0, c.count()-ending.slots)
}

// Time begins to time a call of n slots for which Start reported true.
func (c *Controller) Time(n int, now time.Duration) Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	gap := now - c.lastTimed
	switch {
	case gap < timingGap/2:
		c.stride = min(2*c.stride+1, maxStride)
	case gap > 2*timingGap:
		c.stride = c.stride*int64(timingGap)/int64(gap) | 1
	}
	c.lastTimed, c.progress = now, max(c.progress, now)

	prim.Publish(&c.untimed, c.stride-1)
	call := Call{now, int64(n), noSample}
	if c.sample.admit(n, now, c.waits.Load()) {
		call.sample = c.sample.id
	}
	c.sample.see(now, c.inUse(Call{}))
	return call
}

// Record notes the end of a timed call, and reports whether the limit has changed.
// expired says that the call's context was done; it is false if there was none.
func (c *Controller) Record(call Call, now time.Duration, expired bool) (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress, c.stalls = max(c.progress, now), 0
	s := &c.sample
	s.see(now, c.inUse(call))
	if call.sample == s.id {
		s.end(call.start, now, expired)
	}
	s.closeIfEnough(now, &c.search)
	switch {
	case s.overloaded():
		c.search.backOff(s.peak, time.Duration(s.ended.mean()))
	case s.complete(now):
		m := s.result(now, c.waits.Load())
		if s.reopenIfVague(now, m, &c.search) {
			return false
		}
		c.search.observe(m)
	default:
		return false
	}
	return c.publish(now)
}

// Waited notes that a caller found no room, and so waits or is refused. Call it
// once for each. It reports whether the limit has changed, which it does if calls
// that hang hold every slot. It takes a lock at most once in 100 ms.
func (c *Controller) Waited(now time.Duration) (changed bool) {
	c.waits.Add(1)
	if int64(now) < c.stallCheck.Load() {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stallCheck.Store(int64(now + minStall/10))

	// The calls that end may all be untimed, so the next to start is timed.
	if c.MaySkip() {
		prim.Publish(&c.untimed, 0)
		c.progress = max(c.progress, now)
	}
	// The calls may only be long, so each stall in a row takes twice as long.
	if (now-c.progress)>>c.stalls < max(minStall, 8*c.search.runTime) {
		return false
	}
	c.progress = now
	c.stalls++
	held := max(c.search.limit, c.inUse(Call{}))
	c.search.moveTo(held + max(1, held/8, round(c.search.weight)))
	return c.publish(now)
}

// SetCeiling changes the ceiling, and reports whether the limit has changed. It
// panics if the ceiling is below 1.
func (c *Controller) SetCeiling(ceiling int, now time.Duration) (changed bool) {
	n := bound("ceiling", ceiling)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.search.setCeiling(n) && c.publish(now)
}

// publish makes the search's limit known, and begins a new sample. After a change
// that waits a run time, for the calls admitted under the old limit to end.
func (c *Controller) publish(now time.Duration) (changed bool) {
	changed = c.limit.Load() != c.search.limit
	c.sample = sample{id: c.sample.id + 1, limit: c.search.limit, notBefore: now}
	if changed {
		c.limit.Store(c.search.limit)
		c.sample.notBefore += c.search.runTime
	}
	return changed
}

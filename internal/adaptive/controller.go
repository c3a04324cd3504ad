package adaptive

import (
	"cmp"
	"math"
	_ "sync/atomic" // The compiler inlines prim's atomics only where this is imported.
	"time"

	"github.com/forage/forage/internal/prim"
)

const (
	// The first timedInFull calls of each timingPeriod are all timed, and then one in
	// stride, for the sake of the benchmark do-adaptive. The stride is odd, or it could
	// keep to one of two kinds of task that alternate.
	timingPeriod = 16 * time.Millisecond
	timedInFull  = 1024
	stride       = 127

	// A call is long-lived once a call that started longLived usual run times later has
	// been answered. If nothing ends for that long, and for minStall, all calls are.
	longLived = 8
	minStall  = time.Second

	// The usual run time is a mean of about usualCalls answers. None counts for more than
	// maxOutlier times that mean.
	usualCalls = 32
	maxOutlier = 16

	// maxSlots bounds a limit, so that a float64 holds it exactly.
	maxSlots = 1 << 40
)

// A controller follows the calls under one limit, gathers them into samples, and hands
// those to its search. It enforces nothing: start, stream, end and waited may be called
// from any goroutine, and the last three report whether value has changed.
type controller struct {
	// untimed is how many calls may start untimed. Limit.Skip, start and waited write it
	// with no locked instruction, so a write may be lost, which only moves a timing.
	untimed prim.Int64
	waits   prim.Int64 // callers that found no room; written by waited

	// The holder of mu writes these.
	value      prim.Int64 // the limit to enforce
	stallCheck prim.Int64 // when waited next looks for a stall

	mu      prim.Mutex // guards the rest
	ceiling int64
	search  search
	sample  sample

	active call  // heads a ring of the active calls, oldest first
	held   int64 // their load
	exempt int64 // the slots of the long-lived calls

	usual      float64       // the usual run time of an answer, in nanoseconds
	answers    float64       // how many that mean has taken in, up to usualCalls
	timeout    time.Duration // the run time of the last call that timed out
	lastAnswer time.Duration // when a call was last answered, or else when the first started
	failures   int64         // the calls that have failed since then
	progress   time.Duration // when a call last had an outcome, or started with none active

	period time.Duration // when the present timingPeriod began
	timed  int           // the calls timed since then
}

// A call is a timed task. It is active at first, and may become long-lived before it ends.
type call struct {
	overloaded prim.Bool // written by Task.Overloaded
	streaming  prim.Bool // written by stream

	// The controller's lock guards the rest.
	start      time.Duration
	took       time.Duration // until it had an outcome, or 0
	slots      int64
	load       int64 // its slots, and as many for each untimed call that follows it
	level      int64 // the load once it had started, less that of calls that were then refused
	prev, next *call // nil unless it is active
}

func (c *controller) init(floor, ceiling int) {
	c.active.prev, c.active.next = &c.active, &c.active
	c.ceiling, c.search = int64(ceiling), newSearch(float64(floor))
	c.sample.open(0, 0)
	c.publish()
}

// start begins to time k, which is new and has n slots.
func (c *controller) start(k *call, n int, now time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k.start, k.slots, k.load = now, int64(n), int64(n)
	if now-c.period >= timingPeriod {
		c.period, c.timed = now, 0
	}
	if c.timed++; c.timed > timedInFull {
		k.load *= stride
		prim.Publish(&c.untimed, stride-1)
	}
	if c.held == 0 {
		c.progress, c.lastAnswer = now, cmp.Or(c.lastAnswer, now+1)
	}
	k.prev, k.next = c.active.prev, &c.active
	k.prev.next, k.next.prev = k, k
	c.sample.elapse(now, c.held)
	c.held += k.load
	k.level = c.held
}

// retire makes an active call long-lived.
func (c *controller) retire(k *call, now time.Duration) {
	k.prev.next, k.next.prev = k.next, k.prev
	k.prev, k.next = nil, nil
	c.sample.elapse(now, c.held)
	c.held -= k.load
	c.exempt += k.slots
}

// retireBefore makes the calls that started before t long-lived.
func (c *controller) retireBefore(t, now time.Duration) {
	for c.held > 0 && c.active.next.start < t {
		c.retire(c.active.next, now)
	}
}

// stream notes that k has begun its answer. It has its outcome now, and is long-lived from here on.
func (c *controller) stream(k *call, now time.Duration) (changed bool) {
	if k.streaming.Swap(true) {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if k.next != nil {
		c.judge(k, now, false)
	}
	return c.publish()
}

// end notes the end of k, and whether its context was done by then.
func (c *controller) end(k *call, now time.Duration, expired bool) (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if k.next != nil {
		c.judge(k, now, expired)
	}
	c.exempt -= k.slots

	// Long-lived calls count here too, or a slow route would stay one however common it was.
	if !expired && !k.overloaded.Load() {
		took := float64(cmp.Or(k.took, now-k.start))
		if c.answers == usualCalls {
			took = min(took, maxOutlier*c.usual)
		}
		c.answers = min(c.answers+1, usualCalls)
		c.usual += (took - c.usual) / c.answers
	}
	return c.publish()
}

// outcome says how the active call k went.
func (c *controller) outcome(k *call, now time.Duration, expired bool) outcome {
	// The first answers are the quickest, so a mean of a few is too low.
	took, usual := float64(k.took), c.usual*math.Sqrt(usualCalls/max(1, c.answers))

	// If many calls have failed since the last answer, and for long, the usual run time is
	// stale or unknown.
	silent := c.failures >= 2*usualCalls && now-c.lastAnswer > longLived*k.took
	switch {
	case !expired && !k.overloaded.Load():
		return answered
	case c.answers > 0 && (took >= usual || silent && took >= c.usual/2):
		return timedOut
	case c.answers == 0 && silent && k.prev == &c.active && k.took >= minSpan:
		return timedOut
	case expired:
		return abandoned
	}
	return refused
}

// judge retires an active call, and records its outcome.
func (c *controller) judge(k *call, now time.Duration, expired bool) {
	k.took = max(now-k.start, 1)
	o := c.outcome(k, now, expired)
	for later := k.next; o == refused && later != &c.active; later = later.next {
		later.level -= k.load
	}
	c.retire(k, now)
	c.progress = max(c.progress, now)
	c.failures++
	switch o {
	case timedOut:
		c.timeout = k.took
		c.retireBefore(k.start-k.took/2, now) // They have outlived the deadline.
	case answered:
		c.lastAnswer, c.failures = now, 0
		if c.answers == 0 {
			return // Streams that open at the start say nothing of the calls to come.
		}
		if c.answers == usualCalls {
			c.retireBefore(k.start-time.Duration(longLived*c.usual), now)
		}
	}
	c.record(result{o, k.start, k.start + k.took, float64(k.slots), float64(k.load), k.level})
}

// record adds r to the sample, and takes the search a step on if that completes it.
func (c *controller) record(r result) {
	s, now, waits := &c.sample, r.end, c.waits.Load()
	c.search.origin.cohort.add(r)
	if s.settling {
		if s.settle(r, float64(c.held), &c.search) {
			s.open(now, waits)
		}
		return
	}
	if s.add(r); !s.complete(now, &c.search) {
		return
	}
	// The backend has accepted the calls that it has kept for twice as long as a refusal takes.
	for k := c.active.next; k != &c.active && float64(now-k.start)*s.refusals > 2*s.refusalTime; k = k.next {
		s.attempt(k.level, false)
	}
	before := c.search.limit
	c.search.observe(s.measure(now, waits))
	if c.search.limit == before && !c.search.awaitsAnswer() {
		s.open(now, waits)
	} else {
		s.restart(now)
	}
}

// waited notes that a caller found no room, and so waits or is refused. The limit rises
// if calls that do not end hold all of it. It takes the lock at most once in 100 ms.
func (c *controller) waited(now time.Duration) (changed bool) {
	c.waits.Add(1)
	if int64(now) < c.stallCheck.Load() {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stallCheck.Store(int64(now + minStall/10))
	if c.untimed.Load() > 0 { // The calls that end may all be untimed.
		prim.Publish(&c.untimed, 0)
		c.progress = max(c.progress, now)
	}
	if c.search.limit == unlimited || now-c.progress < max(minStall, 2*c.timeout, time.Duration(longLived*c.usual)) {
		return false
	}
	c.progress = now
	c.retireBefore(now, now)
	c.search.stalled()
	c.sample.restart(now)
	return c.publish()
}

func (c *controller) setCeiling(ceiling int, now time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ceiling = int64(ceiling)
	if c.publish() {
		c.sample.restart(now)
	}
}

// publish sets value to the search's limit, which is for active calls, plus the long-lived ones.
func (c *controller) publish() (changed bool) {
	value := c.ceiling
	c.search.room = float64(min(c.ceiling, maxSlots) - c.exempt)
	if c.search.limit < c.search.room {
		value = int64(c.search.limit) + c.exempt
	}
	if changed = value != c.value.Load(); changed {
		c.value.Store(value)
	}
	return changed
}

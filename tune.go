package forage

import (
	"math"
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
)

// The scheduler's constants, each with the benchmark that shows its effect.
const (
	// A busy P ticks, and so visits the shared queues, about once a tickPeriod,
	// within these numbers of tasks (BenchmarkBatchCap).
	tickPeriod    = 200 * time.Microsecond
	minInterval   = 2
	maxInterval   = 127
	firstInterval = 61

	// Each task has this weight in the mean task time (BenchmarkBatchCap).
	taskWeight = 0.1

	// A tick takes at most tickCap tasks from the inject queue
	// (BenchmarkBatchCap), and a thief at most stealCap (tiny-1).
	tickCap  = 32
	stealCap = 128

	// At most lifoCap tasks in a row run newest first (tree).
	lifoCap = 3

	// A worker yields at the first tick after it has had its P for yieldAfter
	// (bystander). Yielding a locked thread costs two trips through the kernel.
	yieldAfter       = 100 * time.Microsecond
	yieldAfterLocked = 2 * time.Millisecond

	// A worker lingers while it gets a task at least once a lingerGap. It decides
	// each lingerProbe times that it runs dry, or lingerReview while it lingers, and
	// can save up for lingerCredit yields that bring nothing (request, ping-pong).
	lingerGap    = 4 * time.Microsecond
	lingerProbe  = 64
	lingerReview = 16
	lingerCredit = 4

	// Later callers may overtake a blocked submitter for this long (tiny-100).
	// In a pool that holds fewer than batonLimit tasks they would gain too little,
	// and may not (request-narrow).
	patience   = time.Millisecond
	batonLimit = 16

	// A verdict on the length of tasks takes at least this many (the ordinary suite).
	juryTasks = 16

	// With a backlog, one submission in doubtEvery on each P asks whether tasks are
	// still known to be short. That bounds how many long ones can cut the queue.
	doubtEvery = 16

	// A proc is granted at most grantCap permits at a time (tree).
	grantCap = 4096

	// SubmitBatch admits at most runCap tasks at a time, which bounds how long
	// it holds the inject queue's lock (BenchmarkSpawnManyRemoteIdle).
	runCap = 4096

	// Join and For ask for no help while helpCap tasks are queued nearby, and
	// For deals out 1/forShares of what is left at a time (BenchmarkFeature).
	helpCap   = 64
	forShares = 256
)

// batchSize is how many of the queued tasks a visit to the inject queue takes:
// the visitor's share, so that the other workers find some too, and no more than
// limit, or than one to run and what fits in its deque's haven.
func batchSize(queued, workers, haven, limit int) int {
	return min(queued/max(workers, 1)+1, queued, haven+1, limit)
}

// backupDepth is the depth of its deque at which a submitter wakes a second
// searcher: 32 of 256 (the latency suite).
func backupDepth(ring int) int { return max(ring/8, 3) }

// grantSize is how many permits a proc is given at a time.
func grantSize(limit int64, procs int) int64 {
	return min(limit/int64(max(procs, 1)), grantCap)
}

// A pace spaces the ticks of one P. A run is the tasks between two ticks; the
// clock is read once for each run. Only the proc's owner writes the fields.
type pace struct {
	left     int           // tasks left in this run
	interval prim.Int64    // tasks in a run
	fixed    bool          // interval does not adapt
	broken   bool          // the P ran dry, so this run's length says nothing
	began    time.Duration // when this run began
	yielded  time.Duration // when a worker last let others use this P
	mean     float64       // task time in nanoseconds, exponentially weighted

	heard   int64         // tasks since the last verdict
	hearing time.Duration // when that was
	idled   bool          // the P has run dry since
	slow    bool          // the last tasks were slow too
}

// A verdict is what a P has found its tasks to be.
type verdict uint8

const (
	undecided verdict = iota
	short
	long
)

// judge hears the run that ends at now. Idle time can only make tasks look longer,
// and one slow run may have lost its CPU, so "long" takes two without a break.
func (p *pace) judge(now time.Duration) verdict {
	p.heard += p.interval.Load()
	p.idled = p.idled || p.broken
	if p.heard < juryTasks && !prim.Exploring {
		return undecided
	}
	n, elapsed, again := p.heard, now-p.hearing, p.slow
	p.slow = !p.idled && reuse.Stalled(n, elapsed)
	p.heard, p.hearing, p.idled = 0, now, false
	switch {
	case reuse.Brisk(n, elapsed):
		return short
	case p.slow && again:
		return long
	}
	return undecided
}

func (p *pace) init(fixed int) {
	p.left, p.fixed, p.broken = firstInterval, fixed > 0, true
	if p.fixed {
		p.left = fixed
	} else if prim.Exploring {
		p.left, p.fixed = minInterval, true
	}
	p.interval.Store(int64(p.left))
	p.mean = float64(tickPeriod) / firstInterval
}

// endRun begins the next run at now, and reports whether it is time to yield.
func (p *pace) endRun(now, budget time.Duration) (yield bool) {
	n := p.interval.Load()
	if p.broken {
		p.yielded = now
	} else if !p.fixed {
		p.mean = blend(p.mean, max(now-p.began, 0), n)
		if next := intervalFor(p.mean); next != n {
			n = next
			p.interval.Store(n)
		}
	}
	p.left, p.began, p.broken = int(n), now, false
	if now-p.yielded < budget {
		return false
	}
	p.yielded = now
	return true
}

// kept[n] is the weight that the old mean keeps after a run of n tasks.
var kept = func() (kept [maxInterval + 1]float64) {
	for n := range kept {
		kept[n] = math.Pow(1-taskWeight, float64(n))
	}
	return kept
}()

// blend folds a run of n tasks into mean, as if each had taken the same time.
func blend(mean float64, elapsed time.Duration, n int64) float64 {
	return kept[n]*mean + (1-kept[n])*float64(elapsed)/float64(n)
}

// intervalFor is how many tasks of the given mean time fill a tickPeriod.
func intervalFor(mean float64) int64 {
	return int64(min(max(float64(tickPeriod)/mean, minInterval), maxInterval))
}

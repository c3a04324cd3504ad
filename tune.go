package forage

import "time"

// These are the scheduler's constants. Each comment names, in parentheses, the
// benchmark row that shows the effect.
const (
	// A busy P ticks, and so visits the shared queues, about once a tickPeriod,
	// within these numbers of tasks (behind-busy).
	tickPeriod    = 20 * time.Microsecond
	minInterval   = 1
	maxInterval   = 127
	firstInterval = 8

	// Each task has this weight in the mean task time (behind-busy).
	taskWeight = 0.1

	// A tick takes at most tickCap tasks from the inject queue
	// (behind-busy), and a thief at most stealCap (tiny-1).
	tickCap  = 32
	stealCap = 128

	// A worker keeps its P for turnLength (the floods rows). One that no other worker
	// can replace keeps it for longer, since the runtime lets a busy neighbour in
	// after every 61 turns (backlogs in bench/search).
	turnLength     = 20 * time.Microsecond
	longTurnLength = 200 * time.Microsecond

	// A P with tasks queued needs enoughSearchers: a successor and a backup (tiny-1).
	enoughSearchers = 2

	// A P that has gone lostSlice without a tick counts as contended for
	// contentionMemory, which is several time slices (full-beside-busy).
	lostSlice        = 5 * time.Millisecond
	contentionMemory = 100 * time.Millisecond

	// A turn on a contended P is this long (backlogs in bench/search). It is well under
	// lostSlice, or busy pools that share a P would keep each other contended. Pools with
	// several blocked submitters still do; see submitterGoesFirst.
	contendedTurnLength = time.Millisecond

	// A worker that finds a thief in its way looks thiefTries times before it yields
	// (tiny-1, where steals are most frequent).
	thiefTries = 32

	// Later callers may overtake a blocked submitter for this long (crowd).
	// In a pool that holds fewer than minOvertakeLimit tasks they would gain too little,
	// and may not (request-narrow).
	starvationThreshold = time.Millisecond
	minOvertakeLimit    = 16

	// A P times at least this many tasks before it calls them short or long
	// (the ordinary suite).
	minSampleTasks = 16

	// At most maxPendingWakes workers are woken on one P and have yet to run (sleep-10ms at
	// GOMAXPROCS=1). The bound is lower on a P where a blocked submitter has been admitted, so
	// that several full pools fit in its run queue, which overflows into the global one
	// (flood-pools).
	maxPendingWakes         = 1024
	maxPendingWakesWhenFull = 48

	// A caller that is refused retryRun times, retryGap apart or less, yields (burst).
	retryRun = 16
	retryGap = time.Microsecond

	// With a backlog, one submission in recheckEvery on each P asks whether tasks are
	// still known to be short. That bounds how many long ones can bypass the queue
	// once the knowledge has expired.
	// It is set by the promise on a backlog's order, and not by a benchmark.
	recheckEvery = 16

	// A proc is granted at most grantCap permits at a time (tree).
	grantCap = 4096

	// SubmitBatch admits at most runCap tasks at a time, which bounds how long
	// it holds the inject queue's lock (BenchmarkSpawnManyRemoteIdle).
	runCap = 4096

	// Join pushes no request for help while helpCap tasks are queued nearby
	// (BenchmarkFeature).
	helpCap = 64
)

// batchSize is how many of the queued tasks a visit to the inject queue takes. It is
// the visitor's share, so that the other workers find some too. It is at most limit,
// and at most one to run plus the room in the older half of the visitor's deque.
func batchSize(queued, workers, room, limit int) int {
	return min(queued/max(workers, 1)+1, queued, room+1, limit)
}

// backupDepth is the depth of its deque at which a submitter wakes a second
// searcher: 32 of 256 (the latency suite).
func backupDepth(ring int) int { return max(ring/8, 3) }

// grantSize is how many permits a proc is given at a time.
func grantSize(limit int64, procs int) int64 {
	return min(limit/int64(max(procs, 1)), grantCap)
}

package forage

import (
	"time"

	"github.com/forage/forage/internal/prim"
)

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

	// A worker keeps its P for turnLength (the floods rows). One that drains a backlog or
	// is a thread keeps it for longer, since the runtime lets a busy neighbour in
	// after every 61 turns (backlogs in bench/search).
	turnLength     = 20 * time.Microsecond
	longTurnLength = 200 * time.Microsecond

	// A P with tasks queued needs enoughSearchers: a successor, and one to spare (tiny-1).
	enoughSearchers = 2

	// A P that has gone lostSlice without a tick counts as contended for
	// contentionMemory, which is several time slices (full-beside-busy).
	lostSlice        = 5 * time.Millisecond
	contentionMemory = 100 * time.Millisecond

	// A turn on a contended P is this long (backlogs in bench/search). It is well under
	// lostSlice, or busy pools that share a P would keep each other contended. Pools with
	// several blocked submitters still do; see submitterGoesFirst.
	contendedTurnLength = time.Millisecond

	// A worker that finds a thief in its way tries again thiefTries times, which takes about
	// a microsecond (tiny-1, where steals are most frequent).
	thiefTries = 256

	// A P times at least this many tasks before it calls them short or long
	// (the ordinary suite).
	minSampleTasks = 16

	// At most maxPendingWakes workers are woken on one P and have yet to run, since each costs a
	// stack (the outrun suite). It is more than the 256 that the runtime queues on a P. A P that
	// has goroutines in the global queue never steals, so only that overflow brings it workers
	// (bench/search, beside neighbours).
	maxPendingWakes = 320

	// The bound is lower on a P where the pool has been full since it last had no searcher.
	// Several full pools then fit in its run queue, and delay nothing in the global one
	// (flood-pools).
	maxPendingWakesWhenFull = 48

	// A submitter that is to pause moves only 1/pauseSpillDivisor as many tasks out of its full
	// deque, since each paused submitter lengthens the shared queues by that many (outrun-c100).
	pauseSpillDivisor = 4

	// A caller that has been refused pauses up to maxPauses times before it gives up, and
	// no more once a pause has taken slowPause. After a pause that did not pay, callers do without
	// the next ones, backoffFactor times as many for each such pause in a row and at most
	// maxBackoff (the refusals suite).
	maxPauses     = 16
	timedPauses   = 8
	slowPause     = 200 * time.Microsecond
	backoffFactor = 8
	maxBackoff    = 1024

	// SubmitBatch admits at most runCap tasks at a time, which bounds how long
	// it holds the inject queue's lock (BenchmarkSpawnManyRemoteIdle).
	runCap = 4096

	// A worker of a job keeps a slot that others want for slotTurn (narrow-100, of keyed).
	slotTurn = 50 * time.Microsecond

	// Join pushes no request for help while helpCap tasks are queued nearby
	// (the features suite).
	helpCap = 64
)

// batchSize is how many of the queued tasks a visit to the inject queue takes. It is
// the visitor's share, so that the other workers find some too. It is at most limit,
// and at most one to run plus the room in the older half of the visitor's deque.
func batchSize(queued, workers, room, limit int) int {
	return min(queued/max(workers, 1)+1, queued, room+1, limit)
}

// maxQueued is how many tasks the shared queues may hold before submitters pause: 256 for
// each P (the outrun suite), and one for each worker. A task costs less than the worker that
// it may save, by being there when another's task ends (sleep-10ms).
func maxQueued(procs, workers int) int {
	if prim.Exploring {
		return 3
	}
	return 256*procs + workers
}

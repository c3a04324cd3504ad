package workers

import (
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/reuse"
)

// Hints are what the scheduler remembers of one P in order to choose when to wake and to
// yield. They lie beside the count of searchers, with which they are read. Nothing depends
// on them for progress, so anyone writes them without a lock.
type Hints struct {
	NeedsRecheck Flag // the knowledge that tasks are short may have expired; written by submitters
	WasFull      Flag // a blocked submitter has been admitted here since there last was no searcher
	Overtaken    Flag // a worker has run out of tasks while searchers were waiting to run
	Contended    Flag // busy goroutines share the P; written at its ticks
	LastWake     SuccessorWake
	ReliesOn     prim.Pointer[Proc] // a P whose searcher also serves this one; written by submitters
}

// A Flag is a hint that is set far more often than it changes.
type Flag struct{ prim.Bool }

// Set avoids the locked instruction if nothing changes.
func (b *Flag) Set(v bool) {
	if b.Load() != v {
		b.Store(v)
	}
}

// A SuccessorWake records when a worker on a P last woke its successor and entered a
// task. From it the successor can tell whether tasks have been short since. A mix of
// two records is only a wrong guess.
type SuccessorWake struct {
	at        prim.Int64   // the time plus 1, or 0 if there is no record
	done      prim.Uint64  // *completed at that time
	completed *prim.Uint64 // the P's count of completed tasks
}

// Init tells l where the P counts its completed tasks.
func (l *SuccessorWake) Init(completed *prim.Uint64) { l.completed = completed }

// Record notes that a successor has been woken now.
func (l *SuccessorWake) Record(now time.Duration) {
	l.done.Store(l.completed.Load())
	l.at.Store(int64(now) + 1)
}

// Clear drops the record and returns its time, or 0. A worker that runs dry or yields
// calls it, because any delay from then on is not the fault of a task.
func (l *SuccessorWake) Clear() (wokenAt int64) {
	wokenAt = l.at.Load()
	if wokenAt != 0 {
		l.at.Store(0)
	}
	return wokenAt
}

// WasSlow reports whether the P's tasks have been long since wokenAt, which is not 0.
func (l *SuccessorWake) WasSlow(wokenAt int64, now time.Duration) bool {
	return reuse.IsLong(int64(l.completed.Load()-l.done.Load()), now-time.Duration(wokenAt))
}

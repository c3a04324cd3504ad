// Package reuse decides whether tasks may share a goroutine. Pools and groups
// follow the same rule.
//
// With a goroutine for each task, n tasks start together, on any number of cores and
// beside any other work. Sharing saves the goroutine, but then workers start in a
// chain, each waking its successor as it enters a task. Each step can take 55 µs on an
// idle machine and many milliseconds on a busy one. So tasks share only while they are
// known to be short:
//
//   - Workers time several tasks at once, and renew a [ShortTasks] if [IsShort].
//   - It expires after [Lifetime], so that one burst does not mislead the next.
//   - If it was wrong, the first successor finds that [IsLong]. It clears the
//     ShortTasks and starts a worker for every queued task, [MaxWakeBatch] at a time.
//
// None of this is needed for progress, so a wrong guess costs only time.
package reuse

import (
	_ "sync/atomic" // see package prim
	"time"

	"github.com/forage/forage/internal/prim"
)

const (
	// A task is short if it keeps its P for no longer than this. Tasks of 20 µs
	// must not be (the ordinary suite), and those of 5 µs must, with what the pool
	// adds to them (the bounded suite, at limits of 10 and 32).
	short = 10 * time.Microsecond

	// An interrupt or a page fault may add this much to any run (tiny-1).
	slack = 20 * time.Microsecond

	// Lifetime is how long tasks stay known to be short. It is more than the time between
	// two ticks of a busy pool, and less than a pause between requests (the ordinary
	// suite).
	Lifetime = 500 * time.Microsecond

	// MaxWakeBatch is the most workers that are started at once. The next successor
	// measures again, so a wrong guess costs little (sleep-10ms; tiny-100k in
	// the groups suite).
	MaxWakeBatch = 256
)

// IsShort reports whether n tasks that took elapsed were short.
func IsShort(n int64, elapsed time.Duration) bool { return elapsed <= time.Duration(n)*short }

// IsLong reports whether short tasks would have numbered more than n in elapsed.
func IsLong(n int64, elapsed time.Duration) bool { return !IsShort(n, elapsed-slack) }

// A ShortTasks records that some tasks were short a moment ago. The zero value knows
// nothing. Anyone may call its methods, and in the steady state they only read.
//
// Reading the clock costs more than a short task. So a user calls only Unknown, until
// it has reason to think that the record has expired, such as having been idle.
type ShortTasks struct {
	until prim.Int64 // when it expires; 0 once it is cleared
}

// stamp makes a time positive. Inside a testing/synctest bubble, a clock that was
// made outside reads less than zero.
func stamp(now time.Duration) int64 { return int64(now) & (1<<62 - 1) }

// Renew records that tasks were short at now.
func (t *ShortTasks) Renew(now time.Duration) {
	until := stamp(now) + int64(Lifetime)
	if gain := until - t.until.Load(); gain < 0 || gain > int64(Lifetime/4) {
		t.until.Store(until)
	}
}

// Clear records that tasks are not short.
func (t *ShortTasks) Clear() {
	if t.until.Load() != 0 {
		t.until.Store(0)
	}
}

// Unknown reports whether there is no record. It does not notice that one has expired.
func (t *ShortTasks) Unknown() bool { return t.until.Load() == 0 }

// Known reports whether tasks were short a moment ago, and clears a record that has
// expired. It reads the clock unless there is no record.
func (t *ShortTasks) Known(clock *prim.Clock) bool {
	until := t.until.Load()
	if until == 0 {
		return false
	}
	// A renewal from the far future was made in another testing/synctest bubble.
	left := time.Duration(until - stamp(clock.Now()))
	if left <= 0 || left > 2*Lifetime {
		t.until.CompareAndSwap(until, 0)
		return false
	}
	return true
}

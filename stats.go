package forage

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/forage/forage/internal/cycles"
	"github.com/forage/forage/internal/timing"
)

// Stats describes a pool. It is exact if the pool is at rest. Otherwise the fields
// are read one after another and need not add up, and Submitted may include a call
// that is about to be refused. Reading it orders nothing: to use the results of
// tasks, call Wait. The counts go on across Reboot, and include the requests for
// help that Join and For submit. A call of Do or Async that is cancelled in a backlog
// counts as submitted and completed.
type Stats struct {
	Name string // see WithName

	// Limit is how many tasks may run at once: what Cap returns, or under
	// WithAdaptiveLimit the limit now. It is -1 if the pool is unlimited.
	Limit int

	Busy    int // workers that are running a task or looking for one, calls of Do, and acquired slots
	Idle    int // workers that are parked
	Queued  int // tasks accepted and not yet started, those in the backlogs of subs included
	Waiting int // submitters blocked on a full pool

	Submitted uint64 // tasks accepted
	Completed uint64 // tasks that have ended, in whatever way
	Rejected  uint64 // calls to submit that returned an error
	Panicked  uint64 // tasks that panicked, unless into a caller of Do, Join, For or stream

	// Rejected, by reason.
	RejectedFull      uint64 // the pool was full, and the caller might not wait
	RejectedShed      uint64 // see WithShedding
	RejectedClosed    uint64 // the pool was released
	RejectedCancelled uint64 // the caller's context was done

	// These stay zero without WithTimings.
	WaitTime Histogram     // of tasks that have started, from the call to the start
	RunTime  Histogram     // of tasks that have ended
	Oldest   time.Duration // how long the oldest running task has run

	Procs []ProcStats // each P that has used the pool, by ID
}

// ProcStats describes a pool's deque on one P, a processor of the Go scheduler.
type ProcStats struct {
	ID         int    // the P's number
	Run        uint64 // tasks that ended here
	Stolen     uint64 // tasks taken from other Ps
	Injected   uint64 // tasks taken from the inject and overflow queues
	Overflowed uint64 // tasks moved out because the deque was full
	Depth      int    // tasks in the deque now
	Interval   int    // tasks between two visits to the inject queue now
}

func (c *poolCore[T]) stats() Stats {
	failures := c.Failures()
	s := Stats{
		Name:              c.opts.name,
		Limit:             c.Limit(),
		Waiting:           c.Waiting(),
		Panicked:          failures.Panicked,
		Rejected:          failures.Full + failures.Shed + failures.Closed + failures.Cancelled,
		RejectedFull:      failures.Full,
		RejectedShed:      failures.Shed,
		RejectedClosed:    failures.Closed,
		RejectedCancelled: failures.Cancelled,
	}
	for task := range c.timings.Running() {
		s.Oldest = max(s.Oldest, task.Age)
	}
	for d := range c.timings.Durations() {
		s.WaitTime.addRecorded(&d.Wait)
		s.RunTime.addRecorded(&d.Run)
	}
	if c.IsRoot() {
		c.sched.gate.UpdateCounts()
		c.sched.describe(&s)
	}
	queued, withdrawn := c.CountBacklog(func() {
		if !c.IsRoot() {
			s.Busy = c.running()
			s.Submitted, s.Completed = c.Tasks()
			return
		}
		for _, p := range c.sched.procs.scan() { // after describe, so that it is never below Completed
			s.Submitted += p.submitted.Load()
		}
	})
	s.Queued += queued
	s.Submitted += uint64(queued) + withdrawn
	s.Completed += withdrawn
	return s
}

// describe fills in what s says of the workers, the queues and the Ps.
func (sched *scheduler[T]) describe(s *Stats) {
	_, s.Idle = sched.workers.Count()
	s.Queued = sched.shared.len() + sched.gate.Ready()
	for _, p := range sched.procs.table.Load().byID {
		if p == nil {
			continue
		}
		ps := ProcStats{
			ID:         p.id,
			Run:        p.completed.Load(),
			Stolen:     p.stolen.Load(),
			Injected:   p.injected.Load(),
			Overflowed: p.overflowed.Load(),
			Depth:      p.load().len(),
			Interval:   int(p.interval.Load()),
		}
		s.Completed += ps.Run
		s.Queued += ps.Depth
		s.Procs = append(s.Procs, ps)
	}
	// Callers of Do are in no queue, and are no workers.
	s.Busy = max(int(sched.workers.Live())-s.Idle, int(sched.line.InUse())-s.Queued, 0)
}

// add makes s the sum of s and t. A P's Interval is the shortest of the two.
func (s *Stats) add(t Stats) {
	s.Name = t.Name
	if s.Limit < 0 || t.Limit < 0 {
		s.Limit = -1
	} else {
		s.Limit += min(t.Limit, math.MaxInt-s.Limit)
	}
	s.Busy += t.Busy
	s.Idle += t.Idle
	s.Queued += t.Queued
	s.Waiting += t.Waiting
	s.Submitted += t.Submitted
	s.Completed += t.Completed
	s.Rejected += t.Rejected
	s.Panicked += t.Panicked
	s.RejectedFull += t.RejectedFull
	s.RejectedShed += t.RejectedShed
	s.RejectedClosed += t.RejectedClosed
	s.RejectedCancelled += t.RejectedCancelled
	s.WaitTime.add(t.WaitTime)
	s.RunTime.add(t.RunTime)
	s.Oldest = max(s.Oldest, t.Oldest)
	for _, q := range t.Procs {
		i, found := slices.BinarySearchFunc(s.Procs, q.ID, func(p ProcStats, id int) int { return p.ID - id })
		if !found {
			s.Procs = slices.Insert(s.Procs, i, q)
			continue
		}
		p := &s.Procs[i]
		p.Run += q.Run
		p.Stolen += q.Stolen
		p.Injected += q.Injected
		p.Overflowed += q.Overflowed
		p.Depth += q.Depth
		p.Interval = min(p.Interval, q.Interval)
	}
}

// TimingClock returns the name of the clock behind [WithTimings] in this program:
// "rdtsc" or "cntvct" for the CPU's counter, or "go" for that of package time,
// which also serves every pool made inside a testing/synctest bubble.
func TimingClock() string { return cycles.Name() }

// A RunningTask describes a task that has started and not ended. For a method value,
// such as s.serve, Go records no position: Func names the method, and File and Line
// are zero. So they are for an HTTP request or a gRPC call, which is reported by its
// method and path or by its full method name.
type RunningTask struct {
	Func string        // the function's name, such as "main.serve.func1"
	File string        // the file in which that function is
	Line int           // the line on which it begins
	Age  time.Duration // since the task started

	// Pool is the name of the pool or sub-pool that the task was given to; see
	// [WithName]. A sub-pool without a name of its own has its parent's.
	Pool string

	// Stack is empty except for slots held by [Pool.Acquire]. It then has up to 32 frames of
	// the call, the innermost first, each as a function's name and an indented position.
	Stack string
}

// Longest returns the n tasks that have been running longest, the oldest first, or
// nil if the pool has no timings. It includes calls of Do and the tasks of
// sub-pools, but not the parts that a caller of Join or For runs itself. It may be
// called at any time, and stops nothing.
func (p poolMethods) Longest(n int) []RunningTask { return longest(n, p) }

func longest(n int, pools ...poolMethods) []RunningTask {
	var running []timing.Task
	for _, p := range pools {
		if p.pool != nil {
			running = slices.AppendSeq(running, p.pool.timed().Running())
		}
	}
	slices.SortFunc(running, func(a, b timing.Task) int { return cmp.Compare(b.Age, a.Age) })
	var tasks []RunningTask
	for _, t := range running[:max(min(n, len(running)), 0)] {
		tasks = append(tasks, describeTask(t))
	}
	return tasks
}

func describeTask(t timing.Task) RunningTask {
	task := RunningTask{Func: t.Text, Age: t.Age, Pool: t.Pool}
	if f := runtime.FuncForPC(t.Code); f != nil && t.Text == "" {
		task.Func = strings.TrimSuffix(f.Name(), "-fm") // the compiler's wrapper for a method value
		if file, line := f.FileLine(t.Code); file != "<autogenerated>" {
			task.File, task.Line = file, line
		}
	}
	for frames, more := runtime.CallersFrames(t.Stack), len(t.Stack) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		task.Stack += fmt.Sprintf("%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
	}
	return task
}

package main

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
)

// A caller makes one request after another. Only its goroutine writes its fields.
type caller struct {
	*run
	counts []count // a task counts at its place in the request, so that a request's tasks share none
	made   int     // tasks
	offset int     // keeps callers from meeting their rare tasks all at once
	waits  latencies
}

// A count is how often a task has ended. It fills a cache line.
type count struct {
	atomic.Int64
	_ [56]byte
}

func (c *caller) repeat(request request) {
	tasks := c.nextTasks
	for !c.stopped.Load() {
		c.think.do()
		start := time.Since(c.began)
		request(tasks)
		end := time.Since(c.began)
		if c.stopped.Load() {
			end = min(end, c.length)
		}
		c.waits.add(end - start)
	}
}

// timedEvery is how often a task's wait is timed, since that costs more than some tasks do.
// It is a prime, so that every place in a request has its turn.
const timedEvery = 17

// nextTasks yields the tasks that c starts before it next waits.
func (c *caller) nextTasks(yield func(task) bool) {
	for request := range c.requestsAtOnce() {
		if request > 0 {
			c.think.do()
		}
		for place := range c.tasks {
			if c.stopped.Load() {
				return
			}
			t := task{run: c.run, ended: &c.counts[place], isRare: c.rareEvery > 0 && (c.made+c.offset)%c.rareEvery == 0}
			if c.payload > 0 {
				t.payload = &make([]byte, c.payload)[0]
			}
			if c.made%timedEvery == 0 {
				t.made = max(1, time.Since(c.began))
			}
			if c.made++; !yield(t) {
				return
			}
		}
	}
}

// A task is small enough to be captured by value, so starting it allocates one closure, as in most programs.
type task struct {
	run     *run
	ended   *count
	payload *byte
	made    time.Duration // since the run began; 0 if its wait is not timed
	isRare  bool
}

func (t task) do() {
	r := t.run
	if t.made > 0 {
		wait := int64(time.Since(r.began) - t.made)
		for old := r.longestWait.Load(); wait > old && !r.longestWait.CompareAndSwap(old, wait); {
			old = r.longestWait.Load()
		}
	}
	switch {
	case r.stopped.Load():
	case t.isRare:
		r.rare.do()
	default:
		r.common.do()
	}
	runtime.KeepAlive(t.payload)
	t.ended.Add(1)
}

func countEnded(callers []*caller) (n int64) {
	for _, c := range callers {
		for i := range c.counts {
			n += c.counts[i].Load()
		}
	}
	return n
}

// verify checks that each task ran once in each stage.
func (c *caller) verify() error {
	for place := range c.counts {
		want := int64((c.made + c.tasks - 1 - place) / c.tasks * c.call.stages)
		if got := c.counts[place].Load(); got != want {
			return fmt.Errorf("task %d was submitted %d times and ran %d times", place, want, got)
		}
	}
	return nil
}

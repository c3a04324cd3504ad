package errgroup

import "github.com/forage/forage/internal/prim"

// A taskQueue accounts for a group's unfinished tasks, and queues those that no
// worker holds, oldest first, in borrowed segments. The Group's lock guards it.
//
// The queue's indices are here and not in the segments so that they share the
// lock's cache line: see deep-stack in the groups suite.
type taskQueue struct {
	last     *segment     // of a ring, so last.next is the first; nil if none is queued
	active   int32        // tasks admitted and not finished
	starting uint8        // workers about to enter a task; at most enoughStarting
	head     uint8        // the oldest task's index in the first segment
	tail     uint8        // one past the newest task's index in the last segment
	sharing  sharingState // whether new tasks are queued
}

// A task is a function and the labels of the goroutine that gave it to the group.
type task struct {
	f      func() error
	labels prim.Labels
}

// A worker lets a blocked caller refill the queue once it is down to lowWater tasks
// (the everyday suite, at a limit of 10).
const lowWater = 2

const segmentTasks = 62 // makes a segment 1 KiB

// segmentLen returns the number of a segment's slots that are used.
func segmentLen() uint8 {
	if prim.Exploring {
		return 2
	}
	return segmentTasks
}

// A segment is one block of a taskQueue. Its unused slots are zero, so that finished
// closures can be collected.
type segment struct {
	tasks  [segmentTasks]task
	next   *segment
	number uint32  // one more than that of the segment before
	paused *waiter // the caller to wake when this becomes the first segment; see pause.go
}

var spareSegments prim.Cache[segment]

// queued reports whether any task is in the queue.
func (r *taskQueue) queued() bool { return r.last != nil }

// few reports whether no more than lowWater tasks are queued, all in one segment.
func (r *taskQueue) few() bool { return r.last.next == r.last && r.firstLen() <= lowWater }

// firstLen counts the tasks of a queue that has one segment.
func (r *taskQueue) firstLen() int32 { return int32(r.tail - r.head) }

// push queues t.
func (r *taskQueue) push(t task) {
	if r.last == nil || r.tail == segmentLen() {
		r.grow()
	}
	r.last.tasks[r.tail] = t
	r.tail++
}

// pop takes the oldest task from the queue, which must not be empty.
func (r *taskQueue) pop() task {
	s := r.last.next
	t := s.tasks[r.head]
	s.tasks[r.head] = task{}
	r.head++
	if r.head == segmentLen() || s == r.last && r.head == r.tail {
		r.shrink()
	}
	return t
}

// peek returns the task that pop would.
func (r *taskQueue) peek() task { return r.last.next.tasks[r.head] }

// grow adds a last segment.
func (r *taskQueue) grow() {
	s := spareSegments.Get()
	if s == nil {
		s = new(segment)
	}
	if r.last == nil {
		s.next = s
	} else {
		s.next, r.last.next = r.last.next, s
		s.number = r.last.number + 1
	}
	r.last, r.tail = s, 0
}

// shrink gives the first segment back.
func (r *taskQueue) shrink() {
	s := r.last.next
	if s == r.last {
		r.last = nil
	} else {
		r.last.next = s.next
		s.next.wakeCaller()
	}
	s.next, r.head = nil, 0
	spareSegments.Put(s)
}

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// A workload is what a seed means. Callers each think, make a request of some tasks,
// wait for them unless they run ahead, and repeat.
type workload struct {
	seed       uint64
	call       *call
	procs      int
	limit      int
	callers    int
	tasks      int // in a request
	common     action
	rare       action
	rareEvery  int // 0 if every task is the common one
	think      action
	neighbours neighbours
	runsAhead  bool   // callers do not wait for their tasks
	payload    int    // bytes that each task holds from the call to its end
	answer     answer // to a refusal
}

const unlimited = -1

// The values of each dimension. A change to any list changes what seeds mean.
var (
	procCounts   = []int{1, 2}
	limits       = []int{1, 2, 8, 32, 100, 1000, unlimited}
	callerCounts = []int{1, 4, 32}
	taskCounts   = []int{1, 2, 8, 64, 500}
	commonTasks  = []action{
		nothing, computing(time.Microsecond), computing(4 * time.Microsecond), computing(10 * time.Microsecond),
		computing(100 * time.Microsecond), allocating, locking, yielding, calling,
	}
	rarities       = []int{10, 100, 1000, 0}
	rareTasks      = []action{computing(100 * time.Microsecond), computing(time.Millisecond), sleeping, blocking}
	thoughts       = []action{nothing, computing(10 * time.Microsecond), computing(100 * time.Microsecond), sleeping}
	neighbourKinds = []neighbours{noNeighbours, yieldingNeighbours, sleepingNeighbours, busyNeighbours}
	runningAhead   = []bool{false, false, true}
	payloads       = []int{0, 0, 1024, 4096}
)

// draw returns the workload of a seed. It is the same on every machine.
func draw(seed uint64) workload {
	r := rand.NewPCG(seed, 0x666f72616765)
	w := workload{
		seed:       seed,
		call:       pick(r, weightedCalls()),
		procs:      pick(r, procCounts),
		limit:      pick(r, limits),
		callers:    pick(r, callerCounts),
		tasks:      pick(r, taskCounts),
		common:     pick(r, commonTasks),
		rare:       pick(r, rareTasks),
		rareEvery:  pick(r, rarities),
		think:      pick(r, thoughts),
		neighbours: pick(r, neighbourKinds),
		runsAhead:  pick(r, runningAhead),
		payload:    pick(r, payloads),
		answer:     pick(r, answers),
	}
	w.runsAhead = w.runsAhead && !w.call.alwaysWaits()
	if w.runsAhead { // Callers get far ahead only with no limit and little thinking, so those come more often.
		w.limit, w.think = pick(r, []int{w.limit, unlimited}), pick(r, []action{w.think, nothing})
	}
	for w.tasks > taskCounts[0] && w.round() > maxRound {
		w.tasks = taskCounts[slices.Index(taskCounts, w.tasks)-1]
	}
	return w
}

// pick uses the generator's own output, which no release of Go may change.
func pick[T any](r *rand.PCG, values []T) T { return values[r.Uint64()%uint64(len(values))] }

// maxRound bounds the work that is drawn, so that in the shortest run every caller
// can finish a request.
const maxRound = 20 * time.Millisecond

// round estimates the time to serve one request of every caller.
func (w workload) round() time.Duration {
	const handoff = time.Microsecond
	cpu, idle := w.common.cpu+handoff, w.common.idle
	if w.rareEvery > 0 {
		cpu += w.rare.cpu / time.Duration(w.rareEvery)
		idle += w.rare.idle / time.Duration(w.rareEvery)
	}
	tasks := w.callers * w.tasks
	slots := tasks
	if w.limit != unlimited {
		slots = min(slots, w.limit)
	}
	each := cpu/time.Duration(min(slots, w.procs)) + idle/time.Duration(slots)
	return each * time.Duration(tasks*w.call.stages)
}

// Callers that run ahead do wait once they have this many tasks between them, or this many
// bytes of payload. That bounds the memory of a run.
const maxAhead, maxAheadBytes = 150_000, 128 << 20

// requestsAtOnce returns how many requests a caller makes before it waits.
func (w workload) requestsAtOnce() int {
	if !w.runsAhead {
		return 1
	}
	return min(maxAhead, maxAheadBytes/max(w.payload, 1)) / (w.callers * w.tasks)
}

func (w workload) String() string {
	limit, task := fmt.Sprint(w.limit), w.common.name
	if w.limit == unlimited {
		limit = "none"
	}
	if w.rareEvery > 0 {
		task += fmt.Sprintf(" (1 in %d: %s)", w.rareEvery, w.rare.name)
	}
	if w.payload > 0 {
		task += fmt.Sprintf(", holding %d bytes", w.payload)
	}
	if w.runsAhead {
		task += "; not waited for"
	}
	if w.call.refuses() {
		task += "; when refused: " + w.answer.name
	}
	return fmt.Sprintf("%s, Ps %d, limit %s, callers %d, tasks %d: %s; thinking: %s; neighbours: %s",
		w.call.name, w.procs, limit, w.callers, w.tasks, task, w.think.name, w.neighbours)
}

package explore

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// maxTurns is the length of a short trace. A longer one loses its middle.
const maxTurns = 40

// A trace lists the points that the threads of a run have reached.
type trace struct{ events []event }

type event struct {
	thread int
	what   string // the operation and its callers
	then   string // why it ends a line of the short trace, if it does
}

// note records that the running thread has reached op.
func (r *run) note(op string) {
	if r.trace != nil {
		r.trace.add(r.self.id, op)
	}
}

func (tr *trace) add(thread int, op string) {
	tr.events = append(tr.events, event{thread: thread, what: op + callers()})
}

// handOver records that another thread goes on after the last event.
func (tr *trace) handOver(preempted bool) {
	e := &tr.events[len(tr.events)-1]
	switch {
	case preempted:
		e.then = "PREEMPTED before "
	case e.what != "exit":
		e.then = "waits in "
	}
}

// diverted records that a thread's Pin or Rand did not give the default.
func (tr *trace) diverted(thread, v int) {
	tr.add(thread, fmt.Sprintf("P or number %d", v))
	tr.events[len(tr.events)-1].then = "DIVERTED to "
}

// callers names the innermost frames that are the program's own.
func callers() string {
	var pcs [24]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	var b strings.Builder
	for n, more := 0, true; more && n < 3; {
		var f runtime.Frame
		f, more = frames.Next()
		name := strings.ReplaceAll(path.Base(f.Function), "[...]", "")
		pkg, _, _ := strings.Cut(name, ".")
		if pkg == "explore" || pkg == "prim" || pkg == "iter" || pkg == "runtime" {
			continue
		}
		fmt.Fprintf(&b, " < %s %s:%d", name[strings.LastIndex(name, ".")+1:], path.Base(f.File), f.Line)
		n++
	}
	return b.String()
}

// turns says how each turn ended, and where the live threads were left.
func (tr *trace) turns(live set) string {
	var lines []string
	var last [maxThreads]string
	steps := 0
	for i, e := range tr.events {
		steps++
		last[e.thread] = e.what
		if i+1 == len(tr.events) || e.then != "" || e.what == "exit" {
			lines = append(lines, fmt.Sprintf("g%-2d %4d steps, %s%s", e.thread, steps, e.then, e.what))
			steps = 0
		}
	}
	if n := len(lines); n > maxTurns {
		gap := fmt.Sprintf("... %d more turns", n-maxTurns+1)
		lines = append(append(lines[:maxTurns/2], gap), lines[n-maxTurns/2+1:]...)
	}
	for ; live != 0; live = live.rest() {
		if id := live.first(); last[id] != "" && last[id] != "exit" {
			lines = append(lines, fmt.Sprintf("g%-2d is left at %s", id, last[id]))
		}
	}
	return strings.Join(lines, "\n")
}

func (tr *trace) steps() string {
	var b strings.Builder
	for _, e := range tr.events {
		fmt.Fprintf(&b, "g%-2d %s%s\n", e.thread, e.then, e.what)
	}
	return b.String()
}

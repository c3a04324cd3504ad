package parts

// Getting help with a loop
//
// Any part may block, and nothing says when one does. So For keeps this invariant:
//
//	Requested  While a part has not started, the loop's job has a request pending,
//	           or a goroutine that is between parts is about to make one.
//
// Whoever claims a part and finds no request pending makes more before it runs the
// part. The first ones fill the Ps and have one to spare, which starts only when a
// worker loses its P. If parts are short, one more at a time is then enough. But if
// more goroutines are in their first few parts than there are Ps, then parts block or
// are long, and each of those left deserves a goroutine at once.
//
// A worker that is told to yield reopens its batch and requeues. While it waits it is
// a pending request, so parts that compute gain no more workers.

import (
	"runtime"
	"time"

	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
)

const (
	// A goroutine is starting until it has claimed startParts, one at a time. Slow parts
	// bring up to rampFactor requests for each that is (BenchmarkFor/blocking).
	startParts = 16
	rampFactor = 128

	// A loop asks for at most maxRequest workers at a time, which is as many as the pool admits.
	maxRequest = 4096

	// A worker asks whether to yield after every part, unless they take less than
	// checkPeriod. Then it asks ever less often, down to once in maxStride parts,
	// because the clock costs more than a tiny part (BenchmarkFor/tiny).
	checkPeriod = 5 * time.Microsecond
	maxStride   = 256
)

// A Loop is one call of For. Its job's workers must call Work.
type Loop struct {
	group
	body  func(int) // read only by those that Run waits for; cleared once all have ended
	procs int64     // GOMAXPROCS
	parts Range
	job   hook.Job

	// Each participant counts itself.
	joined   prim.Int64
	starting prim.Int64 // those that are still in their first parts

	// The parts keep every cursor until the loop ends, so workers that have yielded
	// leave their state for the next to come.
	mu      prim.Mutex // guards yielded
	yielded []*participant
}

// A participant is one goroutine's state in a loop.
type participant struct {
	Cursor
	reported int64 // parts whose end the loop has been told of
	starting bool  // it claims one part at a time
	worker   bool  // it holds a slot, unlike For's caller
	yielding bool

	turn, checked hook.Turn // when its turn began, and when it last asked whether to yield
	stride        int64     // parts between two such checks
	unchecked     int64     // parts since the last
}

// Run calls body for each of n parts, with the help of job's workers, and ends as the worst
// of the parts did.
func (l *Loop) Run(n int, body func(int), job hook.Job, capture Capture) {
	l.body, l.job, l.procs = body, job, 2
	if !prim.Exploring {
		l.procs = int64(runtime.GOMAXPROCS(0))
	}
	l.expect(int64(n), capture)
	l.parts.Init(int64(n))
	exiting := true
	defer func() {
		if exiting {
			l.finish()
			l.raisePanic()
		}
	}()
	l.participate(l.newParticipant(false))
	exiting = false
	l.finish()
	l.raise()
}

func (l *Loop) newParticipant(worker bool) *participant {
	l.joined.Add(1)
	l.starting.Add(1)
	return &participant{starting: true, worker: worker, stride: 1}
}

// finish waits for the parts, and lets go of the pool and of the caller's function.
func (l *Loop) finish() {
	l.wait()
	l.job.Cancel()
	l.body = nil
}

// Work is what the job's workers do.
func (l *Loop) Work() {
	var p *participant
	l.mu.Lock()
	if last := len(l.yielded) - 1; last >= 0 {
		p, l.yielded = l.yielded[last], l.yielded[:last]
	}
	l.mu.Unlock()
	if p == nil {
		p = l.newParticipant(true)
	}
	p.yielding, p.turn = false, l.job.StartTurn()
	p.checked = p.turn
	l.participate(p)
}

// participate runs parts until all have started or p yields, however each part ends.
func (l *Loop) participate(p *participant) {
	exiting := true
	defer func() {
		if exiting {
			l.finishAfterExit(func() { l.persist(p) })
		}
		l.leave(p)
	}()
	l.persist(p)
	exiting = false
}

// leave reports the end of p's parts.
func (l *Loop) leave(p *participant) {
	l.endStart(p)
	ended := p.Claimed() - p.reported
	p.reported += ended
	if p.yielding {
		l.mu.Lock()
		l.yielded = append(l.yielded, p)
		l.mu.Unlock()
		l.job.Requeue()
	}
	l.ended(ended)
}

// persist is runParts, resumed after each panic.
func (l *Loop) persist(p *participant) {
	for !l.attempt(func() { l.runParts(p) }) {
	}
}

// runParts runs parts until all have started or p yields. All its state is in p, so
// it can be called again after a part has ended it.
func (l *Loop) runParts(p *participant) {
	for {
		if !p.HasBatch() {
			if p.Claimed() >= startParts || prim.Exploring && p.Claimed() > 0 {
				l.endStart(p)
			}
			// A thief may take a whole batch. So p gets one only once it has a part to
			// report, without which For cannot return and clear l.body.
			i, got := l.parts.Claim(&p.Cursor, !p.starting && p.Claimed() > p.reported)
			if got == 0 {
				return
			}
			if l.job.Pending() == 0 {
				l.requestWorkers()
			}
			if got > 1 {
				continue
			}
			l.body(int(i))
			p.unchecked++
		} else {
			l.runBatch(p)
		}
		if p.worker && p.unchecked >= p.stride && l.shouldYield(p) {
			l.parts.Unclaim(&p.Cursor)
			p.yielding = true
			return
		}
	}
}

// runBatch runs p's batch, or as much of it as comes before p's next check.
func (l *Loop) runBatch(p *participant) {
	if !p.worker {
		p.RunBatch(l.body)
		return
	}
	p.RunUpTo(p.stride, l.body)
	p.unchecked = p.stride
}

// shouldYield asks the job, and chooses when p is to ask next.
func (l *Loop) shouldYield(p *participant) bool {
	now := l.job.StartTurn()
	elapsed := time.Duration(now - p.checked)
	if elapsed < checkPeriod && !prim.Exploring {
		p.stride = min(2*p.stride, maxStride)
	} else {
		p.stride = max(p.stride*int64(checkPeriod)/int64(max(elapsed, checkPeriod)), 1)
	}
	p.checked, p.unchecked = now, 0
	return l.job.ShouldYield(p.turn)
}

func (l *Loop) endStart(p *participant) {
	if p.starting {
		p.starting = false
		l.starting.Add(-1)
	}
}

// requestWorkers restores Requested.
func (l *Loop) requestWorkers() {
	left := l.parts.Left()
	if left == 0 {
		return
	}
	want := max(l.procs+1-l.joined.Load(), 1)
	if starting := l.starting.Load(); starting > l.procs {
		want = starting * rampFactor
	}
	// One is to spare: the last worker woken waits behind its waker, where the
	// runtime is slow to let another P have it.
	l.job.Request(int(min(want, left+1, maxRequest)))
}

package contract

// Promise 1, exactly once: a nil error means that the task runs once, and any
// other that it never runs.

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// A ledger has an entry for each task, which its acceptance raises and each of
// its runs lowers.
type ledger struct {
	owed     []atomic.Int32
	accepted atomic.Int64
}

func newLedger(tasks int) *ledger { return &ledger{owed: make([]atomic.Int32, tasks)} }

func (l *ledger) task(id int) func() { return func() { l.owed[id].Add(-1) } }

// offer submits up to 5 of the tasks [from, to) by one of the four forms, and
// returns the first that is left.
func (l *ledger) offer(p *subject, form, from, to int) int {
	var err error
	accepted, offered := 1, 1
	switch form % 4 {
	case 0:
		err = p.Submit(l.task(from))
	case 1:
		err = p.TrySubmit(l.task(from))
	case 2:
		err = p.SubmitContext(context.Background(), l.task(from))
	case 3:
		batch := make([]func(), min(5, to-from))
		for i := range batch {
			batch[i] = l.task(from + i)
		}
		offered = len(batch)
		accepted, _ = p.SubmitBatch(context.Background(), batch)
	}
	if err != nil {
		accepted = 0
	}
	for i := range accepted {
		l.owed[from+i].Add(1)
	}
	l.accepted.Add(int64(accepted))
	return from + offered
}

func (l *ledger) requireSettled(t *testing.T) {
	t.Helper()
	for id := range l.owed {
		if n := l.owed[id].Load(); n != 0 {
			require.Failf(t, "not exactly once", "task %d: acceptances minus runs is %d", id, n)
		}
	}
}

// checkOnce has four goroutines submit, and call between after each submission.
func checkOnce(t *testing.T, p *subject, each int, between func(step int)) {
	l := newLedger(4 * each)
	var wg sync.WaitGroup
	for s := range 4 {
		wg.Go(func() {
			for step, id, end := s, s*each, (s+1)*each; id < end; step++ {
				id = l.offer(p, step, id, end)
				between(step)
			}
		})
	}
	wg.Wait()
	drain(t, p)
	l.requireSettled(t)
	require.Positive(t, l.accepted.Load())
	assert.EqualValues(t, l.accepted.Load(), p.Stats().Completed)
}

func TestExactlyOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		for _, size := range []int{1, 2, 1000, -1} {
			checkOnce(t, k.open(t, size), scaled(3000), func(int) {})
		}
	})
}

func TestExactlyOnceAgainstRelease(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		for round := range scaled(300) {
			p := k.open(t, []int{1, 3, -1}[round%3])
			checkOnce(t, p, 20, func(step int) {
				if step == 4+round%6 {
					p.Release()
				}
			})
		}
	})
}

func TestExactlyOnceAgainstReleaseAndReboot(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		for _, size := range []int{1, 3, -1} {
			p := k.open(t, size)
			checkOnce(t, p, scaled(2000), func(step int) {
				if step%23 == 22 {
					p.Release()
					p.Reboot()
				}
			})
		}
	})
}

func TestExactlyOnceAgainstTune(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		p := k.open(t, 4)
		checkOnce(t, p, scaled(5000), func(step int) { p.Tune(1 + step*7%13) })
	})
}

// The submitters wake at the very instants at which workers expire.
func TestExactlyOnceAgainstExpiry(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 3, forage.WithExpiryDuration(time.Millisecond))
		checkOnce(t, p, scaled(1000), func(step int) {
			time.Sleep(time.Duration(1+step%3) * time.Millisecond)
		})
	})
}

func TestExactlyOnceAgainstGOMAXPROCS(t *testing.T) {
	setProcs(t, 1)
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		runtime.GOMAXPROCS(1) // so that the pool meets Ps it has never seen
		p := k.open(t, 1000)
		checkOnce(t, p, 2000, func(step int) {
			if step%250 == 249 {
				runtime.GOMAXPROCS([]int{16, 1, 5, 2}[step/250%4])
			}
		})
	})
}

func TestExactlyOnceForTasksThatSubmit(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		p := k.open(t, -1)
		runs := make([]atomic.Int32, scaled(20_000))
		var visit func(node int)
		visit = func(node int) {
			runs[node].Add(1)
			for child := 2*node + 1; child <= 2*node+2 && child < len(runs); child++ {
				assert.NoError(t, p.Submit(func() { visit(child) }))
			}
		}
		visit(0)
		drain(t, p)
		requireEachOnce(t, runs)
	})
}

func requireEachOnce(t *testing.T, runs []atomic.Int32) {
	t.Helper()
	for i := range runs {
		if n := runs[i].Load(); n != 1 {
			require.Failf(t, "not exactly once", "number %d ran %d times", i, n)
		}
	}
}

// Package locktest is the test suite of batchlock.Lock, through its exported
// methods alone.
package locktest

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A Lock has the methods of batchlock.Lock.
type Lock interface {
	Do(f func())
	Go(f func())
}

// Run tests the locks that fresh makes, whose batches hold at most turn sections.
func Run(t *testing.T, turn int, fresh func() Lock) {
	run := func(name string, test func(*testing.T, Lock)) {
		t.Run(name, func(t *testing.T) { test(t, fresh()) })
	}
	// A bubble also fails its test if the lock leaves a goroutine blocked.
	bubble := func(name string, test func(*testing.T, Lock)) {
		run(name, func(t *testing.T, l Lock) {
			synctest.Test(t, func(t *testing.T) { test(t, l) })
		})
	}
	bubble("ArrivalOrder", arrivalOrder)
	bubble("GoDoesNotWait", goDoesNotWait)
	bubble("WakeAfterBatch", wakeAfterBatch)
	bubble("BoundedTurn", func(t *testing.T, l Lock) { boundedTurn(t, l, turn) })
	bubble("EndingsOfQueuedSections", endingsOfQueuedSections)
	bubble("EndingsOfFirstSection", endingsOfFirstSection)
	bubble("GoexitInGo", goexitInGo)
	bubble("NilSection", nilSection)
	run("PanicInGoCrashes", panicInGoCrashes)
	run("EndingsUnderContention", endingsUnderContention)
	run("Exclusion", exclusion)
	run("BubbleAfterBubble", bubbleAfterBubble)
	run("NoAllocation", noAllocation)
	run("SectionIsCollectable", sectionIsCollectable)
}

// hold keeps l inside a Do until release is called. It needs a bubble.
func hold(l Lock) (release func()) {
	gate := make(chan struct{})
	go l.Do(func() { <-gate })
	synctest.Wait()
	return func() {
		close(gate)
		synctest.Wait()
	}
}

// arrive calls f on a new goroutine, and waits until it blocks or ends.
func arrive(f func()) {
	go f()
	synctest.Wait()
}

func arrivalOrder(t *testing.T, l Lock) {
	var got, want []int
	release := hold(l)
	for i := range 200 {
		want = append(want, i)
		section := func() { got = append(got, i) }
		if i%3 == 0 {
			l.Go(section)
		} else {
			arrive(func() { l.Do(section) })
		}
	}
	assert.Empty(t, got, "sections ran while the lock was held")
	release()
	assert.Equal(t, want, got)
}

func goDoesNotWait(t *testing.T, l Lock) {
	var got []string
	gate := make(chan struct{})
	l.Go(func() {
		<-gate
		l.Go(func() { got = append(got, "nested") })
		got = append(got, "on a free lock")
	})
	l.Go(func() { got = append(got, "on a held lock") })
	close(gate)
	synctest.Wait()
	assert.Equal(t, []string{"on a free lock", "on a held lock", "nested"}, got)
}

func wakeAfterBatch(t *testing.T, l Lock) {
	var woken atomic.Int64
	release := hold(l)
	for range 5 {
		arrive(func() {
			l.Do(func() {})
			woken.Add(1)
		})
	}
	gate := make(chan struct{})
	l.Go(func() { <-gate })
	release()
	assert.Zero(t, woken.Load(), "callers woke in mid-batch")
	close(gate)
	synctest.Wait()
	assert.EqualValues(t, 5, woken.Load())
}

// Each section queues another and takes a second of the bubble's time, so the
// time that Do takes counts the sections that it waited for.
func boundedTurn(t *testing.T, l Lock, turn int) {
	left := 5 * turn
	var again func()
	again = func() {
		time.Sleep(time.Second)
		if left--; left > 0 {
			l.Go(again)
		}
	}
	for _, section := range []func(){func() { l.Go(again) }, func() {}} {
		start := time.Now()
		l.Do(section)
		assert.LessOrEqual(t, time.Since(start), time.Duration(turn+1)*time.Second)
	}
	time.Sleep(time.Hour)
	l.Do(func() { assert.Zero(t, left) })
}

func exclusion(t *testing.T, l Lock) {
	const callers, calls = 8, 3000
	var (
		inside atomic.Int64
		done   [callers]int // Plain, for the race detector to watch.
		total  int
		wg     sync.WaitGroup
	)
	for c := range callers {
		wg.Go(func() {
			for i := range calls {
				section := func() {
					if inside.Add(1) != 1 || done[c] != i {
						t.Errorf("section %d of caller %d ran beside another or out of order", i, c)
					}
					if i%101 == 0 {
						runtime.Gosched()
					}
					done[c]++
					total++
					inside.Add(-1)
				}
				if (i+c)%4 == 0 {
					l.Go(section)
				} else if l.Do(section); done[c] != i+1 {
					t.Errorf("Do %d of caller %d returned before its section ended", i, c)
				}
			}
		})
	}
	wg.Wait()
	l.Do(func() { assert.Equal(t, callers*calls, total) })
}

func bubbleAfterBubble(t *testing.T, l Lock) {
	contend := func(t *testing.T) {
		var wg sync.WaitGroup
		n := 0
		for range 20 {
			wg.Go(func() { l.Do(func() { runtime.Gosched(); n++ }) })
		}
		wg.Wait()
		assert.Equal(t, 20, n)
	}
	for range 5 {
		synctest.Test(t, func(t *testing.T) { arrivalOrder(t, l) })
		synctest.Test(t, contend)
		contend(t)
	}
}

func noAllocation(t *testing.T, l Lock) {
	if race {
		t.Skip("sync.Pool drops values at random under the race detector")
	}
	n := 0
	count := func() { n++ }
	nest := func() { l.Go(count) }
	const runs = 200
	assert.Zero(t, testing.AllocsPerRun(runs, func() {
		l.Do(count) // finds the lock free
		l.Do(nest)  // starts a runner
		l.Go(count) // starts a runner
		l.Do(count) // parks
	}))
	assert.Equal(t, 4*(runs+1), n)
}

func sectionIsCollectable(t *testing.T, l Lock) {
	var captured []weak.Pointer[[64]byte]
	synctest.Test(t, func(*testing.T) {
		release := hold(l)
		for _, call := range []func(func()){l.Do, l.Go} {
			p := new([64]byte)
			captured = append(captured, weak.Make(p))
			arrive(func() { call(func() { p[0]++ }) })
		}
		release()
	})
	// One collection leaves the spare nodes alive. A second would hide a leak.
	runtime.GC()
	for _, p := range captured {
		require.Nil(t, p.Value())
	}
	runtime.KeepAlive(l)
}

package numa

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/forage/forage"
)

// A journal is a forage.Logger that keeps its lines.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) Printf(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintf(format, args...))
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Join(j.lines, "\n")
}

func poolOf(t testing.TB, pools *Pools, node int) *Pool {
	t.Helper()
	p, err := pools.Pool(node)
	require.NoError(t, err)
	return p
}

// runOn runs task on p, and returns when p has finished with it.
func runOn(t testing.TB, p *Pool, task func()) {
	t.Helper()
	require.NoError(t, p.Submit(task))
	require.NoError(t, p.Wait(t.Context()))
}

// taskAffinity returns the affinity that a task of p has after it has blocked.
func taskAffinity(t testing.TB, p *Pool) (cpus []int) {
	t.Helper()
	runOn(t, p, func() {
		wander()
		cpus = affinity(t)
	})
	return cpus
}

func TestTasksStayOnABusyNodeWhileAnotherIdles(t *testing.T) {
	topo, a, b := twoNodes(t)
	// WithOptions replaces all earlier options, but must not drop the pinning.
	pools := newPools(t, topo, 4, forage.WithOptions(forage.Options{}), forage.WithBacklog(512))
	assert.Equal(t, a.CPUs, taskAffinity(t, poolOf(t, pools, a.ID)))

	var onNode atomic.Int32
	tasks := slices.Repeat([]func(){func() {
		if cpu, _, err := getcpu(); err == nil && contains(b.CPUs, cpu) {
			onNode.Add(1)
		}
	}}, 3*maxLocks/spareLocks)
	accepted, err := pools.SubmitBatch(t.Context(), b.ID, tasks)
	require.NoError(t, err)
	require.NoError(t, pools.Wait(t.Context()))

	assert.Equal(t, len(tasks), accepted)
	assert.EqualValues(t, len(tasks), onNode.Load())
	assert.Zero(t, poolOf(t, pools, b.ID).Unpinned())
}

func TestLocalIsTheCallersNode(t *testing.T) {
	topo, a, b := twoNodes(t)
	pools := newPools(t, topo, 2)
	for name, submit := range submitForms {
		for _, node := range []Node{a, b} {
			var got []int
			runOn(t, poolOf(t, pools, node.ID), func() {
				assert.NoError(t, submit(pools, Local, func() { got = affinity(t) }))
			})
			assert.Equal(t, node.CPUs, got, name)
		}
	}
}

func TestEveryWorkerIsPinnedUntilItExpires(t *testing.T) {
	const size = 8
	topo, a, _ := twoNodes(t)
	p := poolOf(t, newPools(t, topo, size, forage.WithExpiryDuration(time.Millisecond)), a.ID)
	var started sync.WaitGroup
	gate := make(chan struct{})
	started.Add(size)
	for range size {
		require.NoError(t, p.Submit(func() { started.Done(); <-gate }))
	}
	started.Wait()
	assert.GreaterOrEqual(t, len(pinnedThreads(t)), size)
	close(gate)
	assert.Eventually(t, func() bool { return len(pinnedThreads(t)) == 0 }, patience, time.Millisecond)
}

func unlock(times int) {
	for range times {
		runtime.UnlockOSThread()
	}
}

func TestUnrulyTaskHarmsNeitherTheNextNorTheRuntime(t *testing.T) {
	topo, a, b := twoNodes(t)
	pinAway := func() {
		_, err := topo.PinNode(b.ID)
		assert.NoError(t, err)
	}
	for name, c := range map[string]struct {
		task     func()
		unpinned uint64
	}{
		"panics":           {task: func() { panic("boom") }},
		"calls Goexit":     {task: runtime.Goexit},
		"locks":            {task: runtime.LockOSThread},
		"pins":             {task: func() { mustPin(t, topo, b.ID)() }},
		"never restores":   {task: pinAway},
		"pins and panics":  {task: func() { pinAway(); panic("boom") }},
		"pins and Goexits": {task: func() { pinAway(); runtime.Goexit() }},
		"unlocks": {task: func() {
			unlock(spareLocks)
			wander()
			assert.Equal(t, a.CPUs, affinity(t))
		}},
		"unlocks and panics": {task: func() { unlock(spareLocks); panic("boom") }},
		"sets its affinity":  {task: func() { assert.NoError(t, setAffinity(self, maskOf(b.CPUs))) }, unpinned: 5},
	} {
		t.Run(name, func(t *testing.T) {
			var log journal
			pools := newPools(t, topo, 1, forage.WithLogger(&log), forage.WithPanicHandler(func(v any) {
				assert.Equal(t, "boom", v)
				assert.Equal(t, a.CPUs, affinity(t), "in the panic handler")
			}))
			p := poolOf(t, pools, a.ID)
			for range 5 {
				runOn(t, p, c.task)
				assert.Equal(t, a.CPUs, taskAffinity(t, p))
			}
			require.NoError(t, pools.ReleaseTimeout(patience))
			assert.Empty(t, pinnedThreads(t))
			assert.Equal(t, c.unpinned, p.Unpinned())
			assert.Equal(t, c.unpinned > 0, log.String() != "", "log: %s", &log)
		})
	}
}

func TestWorkerThatLosesItsThreadFreesItAndPinsAnother(t *testing.T) {
	topo, a, _ := twoNodes(t)
	var log journal
	p := poolOf(t, newPools(t, topo, 1, forage.WithLogger(&log)), a.ID)

	// A thread that the runtime starts from the lost one would inherit its
	// affinity, which is beyond repair. With idle threads it starts none.
	var idle sync.WaitGroup
	const spareThreads = 64
	idle.Add(spareThreads)
	for range spareThreads {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			idle.Done()
			idle.Wait()
		}()
	}
	idle.Wait()

	runOn(t, p, func() {
		thread := unix.Gettid()
		unlock(maxLocks)
		for runtime.LockOSThread(); unix.Gettid() == thread; runtime.LockOSThread() {
			runtime.UnlockOSThread()
			wander()
		}
	})
	assert.Equal(t, a.CPUs, taskAffinity(t, p))
	assert.EqualValues(t, 1, p.Unpinned())
	assert.Contains(t, log.String(), "UnlockOSThread")
}

func TestLockCountIsBounded(t *testing.T) {
	_, a, _ := twoNodes(t)
	g := &guard{node: a, logger: new(journal)}
	defer g.enter()()
	most := 0
	for range 2 * maxLocks / spareLocks {
		g.run(func() {
			state, _ := threads.Load(unix.Gettid())
			most = max(most, state.(*thread).worker.pin.locks)
		})
	}
	assert.Less(t, most, maxLocks)
	assert.Equal(t, a.CPUs, affinity(t))
}

func TestNewPoolsFailsIfAPinDoes(t *testing.T) {
	topo, _, b := twoNodes(t)
	i, err := topo.index(b.ID)
	require.NoError(t, err)
	topo.nodes[i].CPUs = append(b.CPUs, absentCPU())
	topo.nodeOf[absentCPU()] = b.ID
	_, err = topo.NewPools(1)
	assert.ErrorIs(t, err, ErrPinFailed)
	assert.ErrorContains(t, err, fmt.Sprintf("node %d: ", b.ID))
}

func TestLaterPinFailureIsReportedAndLosesNoTask(t *testing.T) {
	topo, a, _ := twoNodes(t)
	var log journal
	pools := newPools(t, topo, 1, forage.WithLogger(&log))
	p := poolOf(t, pools, a.ID)
	p.guard.node.CPUs = []int{absentCPU()} // as if the cpuset had changed

	var ran atomic.Int32
	task := func() { ran.Add(1) }
	runOn(t, p, task)
	assert.ErrorIs(t, p.Err(), ErrPinFailed)
	for name, submit := range submitForms {
		assert.ErrorIs(t, submit(pools, a.ID, task), ErrForbiddenCPU, name)
	}
	s := p.Stats()
	assert.EqualValues(t, 1, ran.Load())
	assert.EqualValues(t, 1, p.Unpinned())
	assert.EqualValues(t, len(submitForms), s.Rejected)
	assert.Equal(t, s.Rejected, s.RejectedClosed)
	assert.Equal(t, 1, strings.Count(log.String(), "ran unpinned"), "log: %s", &log)

	require.NoError(t, p.ReleaseTimeout(patience))
	assert.Equal(t, forage.ErrPoolClosed, p.Submit(task))

	p.guard.node.CPUs = a.CPUs
	p.Reboot()
	assert.Equal(t, a.CPUs, taskAffinity(t, p))
	assert.NoError(t, p.Err())
	assert.EqualValues(t, 1, p.Unpinned())
}

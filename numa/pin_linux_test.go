package numa

import (
	"math/bits"
	"os"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// twoNodes returns a topology that really pins, and two of its nodes. On a
// machine with one node it makes up a second from half of the CPUs. When the
// test ends, no thread may be pinned.
func twoNodes(t *testing.T) (topo *Topology, a, b Node) {
	t.Helper()
	topo = discovered(t)
	all, err := processCPUs()
	require.NoError(t, err)
	if !topo.Pinning() || len(all) < 2 {
		t.Skipf("needs two CPUs to pin to, and has %v", topo)
	}
	t.Cleanup(func() { assert.Empty(t, pinnedThreads(t), "pinned threads remain") })

	var nodes []Node
	for _, n := range topo.Nodes() {
		if len(n.CPUs) > 0 {
			nodes = append(nodes, n)
		}
	}
	if len(nodes) < 2 {
		topo, err = readTopology(oddMachine("cpu/online", formatList(all),
			"node/node0/cpulist", formatList(all[:len(all)/2]),
			"node/node8/cpulist", formatList(all[len(all)/2:])), all)
		require.NoError(t, err)
		nodes = topo.Nodes()
	}
	return topo, nodes[0], nodes[1]
}

// affinity returns the CPUs that the kernel allows the calling thread.
func affinity(t testing.TB) []int {
	m := maskOf(nil)
	assert.NoError(t, getAffinity(self, m))
	return cpusOf(m)
}

// pinnedThreads returns the affinity of each thread that has less than another.
func pinnedThreads(t testing.TB) map[int]string {
	entries, err := os.ReadDir("/proc/self/task")
	require.NoError(t, err)
	masks, widest := map[int]mask{}, runtime.NumCPU()
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		require.NoError(t, err)
		if m := maskOf(nil); getAffinity(id, m) == nil { // or else it has just ended
			masks[id], widest = m, max(widest, len(cpusOf(m)))
		}
	}
	pinned := map[int]string{}
	for id, m := range masks {
		if len(cpusOf(m)) < widest {
			pinned[id] = formatList(cpusOf(m))
		}
	}
	return pinned
}

func mustPin(t testing.TB, topo *Topology, node int) (restore func()) {
	t.Helper()
	restore, err := topo.PinNode(node)
	require.NoError(t, err)
	return restore
}

// wander gives the runtime every chance to move an unlocked caller to another
// thread, and to run other goroutines on the one it was on.
func wander() {
	for range 8 {
		done := make(chan struct{})
		go func() {
			runtime.LockOSThread()
			done <- struct{}{}
			<-done
			runtime.UnlockOSThread()
		}()
		<-done
		close(done)
	}
}

// absentCPU is one that no machine running these tests has.
func absentCPU() int { return maskBits() - 1 }

func TestPinsNest(t *testing.T) {
	topo, a, b := twoNodes(t)
	before := affinity(t)

	outer := mustPin(t, topo, a.ID)
	wander()
	assert.Equal(t, a.CPUs, affinity(t))
	assert.Len(t, pinnedThreads(t), 1)

	inner, err := topo.PinCPUs(b.CPUs[0], b.CPUs[0])
	require.NoError(t, err)
	assert.Equal(t, b.CPUs[:1], affinity(t))
	current, err := topo.Current()
	require.NoError(t, err)
	assert.Equal(t, b.ID, current)

	inner()
	inner()
	wander()
	assert.Equal(t, a.CPUs, affinity(t))
	outer()
	assert.Equal(t, before, affinity(t))
	threads.Range(func(id, _ any) bool { return assert.Fail(t, "a record remains", "thread %v", id) })
}

func TestRestoreOutOfOrder(t *testing.T) {
	topo, a, b := twoNodes(t)
	before := affinity(t)
	outer := mustPin(t, topo, a.ID)
	inner := mustPin(t, topo, b.ID)
	outer()
	assert.Equal(t, before, affinity(t))
	inner()
	assert.Equal(t, before, affinity(t))
}

func TestRestoreKeepsTheCallersOwnLockAndAffinity(t *testing.T) {
	topo, a, b := twoNodes(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before, thread := affinity(t), unix.Gettid()
	require.NoError(t, setAffinity(self, maskOf(a.CPUs)))
	defer func() { assert.NoError(t, setAffinity(self, maskOf(before))) }()

	mustPin(t, topo, b.ID)()
	wander()
	assert.Equal(t, thread, unix.Gettid())
	assert.Equal(t, a.CPUs, affinity(t))
}

func TestRestoreUnlocks(t *testing.T) {
	topo, a, _ := twoNodes(t)
	assert.Eventually(t, func() bool { // only an unlocked goroutine changes threads
		restore := mustPin(t, topo, a.ID)
		thread := unix.Gettid()
		restore()
		wander()
		return unix.Gettid() != thread
	}, patience, time.Millisecond)
}

func TestRestoreOnAnotherGoroutinePanics(t *testing.T) {
	topo, a, _ := twoNodes(t)
	restore := mustPin(t, topo, a.ID)
	defer restore()
	done := make(chan struct{})
	go func() {
		defer close(done)
		assert.PanicsWithValue(t, "numa: restore called outside the goroutine that was pinned", restore)
	}()
	<-done
	assert.Equal(t, a.CPUs, affinity(t))
}

func TestPinSurvivesStrayUnlocks(t *testing.T) {
	topo, a, _ := twoNodes(t)
	defer mustPin(t, topo, a.ID)()
	for range spareLocks {
		runtime.UnlockOSThread()
	}
	wander()
	assert.Equal(t, a.CPUs, affinity(t))
}

func TestThreadEndsWithAGoroutineThatNeverRestores(t *testing.T) {
	topo, a, _ := twoNodes(t)
	pinned := make(chan int)
	var abandon func()
	abandon = func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if unix.Gettid() == os.Getpid() { // the main thread cannot end: occupy it
			done := make(chan struct{})
			go func() { defer close(done); abandon() }()
			<-done
			return
		}
		_, err := topo.PinNode(a.ID)
		assert.NoError(t, err)
		pinned <- unix.Gettid()
	}
	go abandon()
	thread := <-pinned
	defer threads.Delete(thread)
	assert.Eventually(t, func() bool { return getAffinity(thread, maskOf(nil)) != nil }, patience, time.Millisecond)
}

func TestFailedPinChangesNothing(t *testing.T) {
	topo, a, b := twoNodes(t)
	defer mustPin(t, topo, a.ID)()

	_, err := topo.PinNode(-1)
	assert.ErrorIs(t, err, ErrUnknownNode)
	_, err = topo.PinCPUs()
	assert.ErrorIs(t, err, ErrNoCPUs)
	_, err = topo.PinCPUs(b.CPUs[0], -1)
	assert.ErrorIs(t, err, ErrForbiddenCPU)

	// The topology is out of date. The kernel refuses the first set, and would
	// quietly shrink the second.
	topo.nodeOf[absentCPU()] = b.ID
	for _, cpus := range [][]int{{absentCPU()}, {b.CPUs[0], absentCPU()}} {
		_, err = topo.PinCPUs(cpus...)
		assert.ErrorIs(t, err, ErrPinFailed)
		assert.ErrorIs(t, err, ErrForbiddenCPU)
		assert.ErrorContains(t, err, "forbidden CPU ["+strconv.Itoa(absentCPU())+"]")
		assert.Equal(t, a.CPUs, affinity(t))
	}
}

func TestDiscoverIgnoresTheCallersPin(t *testing.T) {
	topo, a, _ := twoNodes(t)
	want := discovered(t)
	defer mustPin(t, topo, a.ID)()
	assert.Equal(t, want, discovered(t))
}

func TestMasksGrowPast1024CPUs(t *testing.T) {
	n := findMaskBits(func(m mask) error { // a kernel with 5,000 possible CPUs
		if len(m)*bits.UintSize < 5000 {
			return unix.EINVAL
		}
		return nil
	})
	assert.Equal(t, 8192, n)

	m := newMask(n, -1, 0, 63, 64, 4999, n)
	assert.Equal(t, []int{0, 63, 64, 4999}, cpusOf(m))
}

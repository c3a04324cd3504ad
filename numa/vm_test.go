//go:build vmtest && linux

package numa

import (
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/forage/forage"
)

// pageNode asks the kernel which node holds the page of b, or returns -1.
func pageNode(b *byte) int {
	const nodeOfAddress = 1 | 2 // MPOL_F_NODE | MPOL_F_ADDR
	var node int32
	_, _, errno := unix.Syscall6(unix.SYS_GET_MEMPOLICY,
		uintptr(unsafe.Pointer(&node)), 0, 0, uintptr(unsafe.Pointer(b)), nodeOfAddress, 0)
	if errno != 0 {
		return -1
	}
	return int(node)
}

func alloc(t *testing.T, topo *Topology, node, size int) []byte {
	buf, err := topo.Alloc(node, size)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, buf.Free()) })
	return buf.Bytes()
}

func TestGuestTopology(t *testing.T) {
	topo := discovered(t)
	require.Equal(t, os.Getenv(wantEnv), topo.String())
	if !topo.Pinning() {
		return
	}
	distance, err := topo.Distance(1, 0)
	require.NoError(t, err)
	assert.Equal(t, 21, distance)

	for cpu := range 9 {
		restore, err := topo.PinCPUs(cpu)
		if _, usable := topo.nodeOf[cpu]; !usable {
			assert.ErrorIs(t, err, ErrForbiddenCPU)
			continue
		}
		require.NoError(t, err)
		gotCPU, gotNode, err := getcpu()
		restore()
		require.NoError(t, err)
		assert.Equal(t, []int{cpu, cpu / 4}, []int{gotCPU, gotNode})
	}
	for _, node := range topo.Nodes() {
		if len(node.CPUs) == 0 { // its memory is outside the cpuset too
			_, err := topo.PinNode(node.ID)
			assert.ErrorIs(t, err, ErrNoCPUs)
			_, err = topo.Alloc(node.ID, 1)
			assert.ErrorContains(t, err, "no memory that this process may use")
		}
	}
}

// The last node gets 99 tasks in 100, so the other's workers mostly idle.
func TestGuestLopsidedLoad(t *testing.T) {
	const total, batch, singles, pages = 100_000, 900, 100, 1024
	topo := discovered(t)
	if strings.HasSuffix(os.Getenv(wantEnv), "no pinning") {
		t.Skip("needs sysfs")
	}
	pools := newPools(t, topo, 4, forage.WithBacklog(2*batch), forage.WithDisablePurge(true))
	members := pools.All()

	var ran, offNode, remotePages atomic.Int32
	var submitters sync.WaitGroup
	left := total
	for i, p := range members {
		share := total / 100
		if i == len(members)-1 {
			share = left
		}
		left -= share
		memory := alloc(t, topo, p.Node(), pages*os.Getpagesize())
		task := func() {
			page := &memory[int(ran.Add(1))%pages*os.Getpagesize()]
			atomic.AddInt32((*int32)(unsafe.Pointer(page)), 1)
			if _, node, err := getcpu(); err != nil || node != p.Node() {
				offNode.Add(1)
			}
			if pageNode(page) != p.Node() {
				remotePages.Add(1)
			}
		}
		submitters.Go(func() {
			for range share / (batch + singles) {
				_, err := p.SubmitBatch(t.Context(), slices.Repeat([]func(){task}, batch))
				assert.NoError(t, err)
				for range singles {
					assert.NoError(t, pools.Submit(p.Node(), task))
				}
			}
		})
	}
	submitters.Wait()
	require.NoError(t, pools.Wait(t.Context()))

	assert.EqualValues(t, total, ran.Load())
	assert.Zero(t, offNode.Load(), "tasks off their node")
	assert.Zero(t, remotePages.Load(), "tasks whose page was off their node")
	for _, p := range members {
		assert.Zero(t, p.Unpinned())
	}
	if len(members) > 1 {
		assert.NotEmpty(t, pinnedThreads(t), "the idle workers")
	}
	require.NoError(t, pools.ReleaseTimeout(patience))
	assert.Empty(t, pinnedThreads(t))
}

// Unbound, a page would land on the node of the thread that touches it first.
func TestBufferIsBoundWhoeverTouchesIt(t *testing.T) {
	topo := guestWithBothNodes(t)
	for node := range 2 {
		memory := alloc(t, topo, node, 4<<20)
		restore := mustPin(t, topo, 1-node)
		placed := touch(memory)
		restore()
		assert.Equal(t, map[int]int{node: len(memory) / os.Getpagesize()}, placed)
	}
}

// touch writes to every page of memory, and counts the pages on each node.
func touch(memory []byte) map[int]int {
	pagesOn := map[int]int{}
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
		pagesOn[pageNode(&memory[i])]++
	}
	return pagesOn
}

func TestBufferKeepsItsNodeWhenTheCpusetChanges(t *testing.T) {
	const pages = 64
	topo := guestWithBothNodes(t)
	setMems := func(mems string) { require.NoError(t, writeFile(cgroup+"/cpuset.mems", mems)) }
	t.Cleanup(func() { setMems("0-1") })
	for _, c := range []struct {
		node int
		mems []string // the first holds at Alloc
	}{
		{1, []string{"1", "0-1"}},
		{1, []string{"0-1", "1", "0-1"}},
		{1, []string{"0-1", "0", "0-1"}},
		{0, []string{"0-1", "1", "0-1"}},
	} {
		setMems(c.mems[0])
		memory := alloc(t, topo, c.node, pages*os.Getpagesize())
		for _, mems := range c.mems[1:] {
			setMems(mems)
		}
		assert.Equal(t, map[int]int{c.node: pages}, touch(memory), "after mems %q", c.mems)
	}
}

// guestWithBothNodes returns the whole machine. When the test ends, the cpuset
// is whole again and no thread may be pinned.
func guestWithBothNodes(t *testing.T) *Topology {
	if os.Getenv(wantEnv) != wholeMachine {
		t.Skip("needs the whole machine")
	}
	topo, _, _ := twoNodes(t)
	t.Cleanup(func() { setCpuset(t, "0-7") })
	return topo
}

func setCpuset(t *testing.T, cpus string) {
	assert.NoError(t, writeFile(cgroup+"/cpuset.cpus", cpus))
}

func TestCpusetShrinksAndGrowsAroundANode(t *testing.T) {
	p := poolOf(t, newPools(t, guestWithBothNodes(t), 1, forage.WithDisablePurge(true)), 1)
	for _, c := range [][2]string{{"0-7", "4-7"}, {"2-5", "4-5"}, {"0-7", "4-7"}} {
		setCpuset(t, c[0])
		assert.Equal(t, c[1], formatList(taskAffinity(t, p)), "in cpuset %s", c[0])
	}
	assert.Zero(t, p.Unpinned())
}

func TestCpusetLosesANodeAndRegainsIt(t *testing.T) {
	const queued = 10
	topo := guestWithBothNodes(t)
	var log journal
	pools := newPools(t, topo, 1, forage.WithBacklog(queued), forage.WithDisablePurge(true), forage.WithLogger(&log))
	p := poolOf(t, pools, 1)

	started, gate := make(chan struct{}), make(chan struct{})
	require.NoError(t, p.Submit(func() { close(started); <-gate }))
	<-started
	var ran atomic.Int32
	for range queued {
		require.NoError(t, p.Submit(func() { ran.Add(1) }))
	}
	setCpuset(t, "0-3")
	close(gate)
	require.NoError(t, p.Wait(t.Context()))

	assert.EqualValues(t, queued, ran.Load())
	assert.EqualValues(t, queued+1, p.Unpinned())
	assert.Contains(t, log.String(), "a task for node 1 ran unpinned")
	assert.Contains(t, log.String(), "forbidden CPU [4-7]")
	assert.ErrorIs(t, p.Submit(nil), ErrPinFailed)
	assert.Equal(t, "0-3", formatList(taskAffinity(t, poolOf(t, pools, 0))))
	_, err := topo.NewPools(1)
	assert.ErrorIs(t, err, ErrForbiddenCPU)

	setCpuset(t, "0-7")
	assert.Equal(t, "4-7", formatList(taskAffinity(t, p)))
	assert.EqualValues(t, queued+1, p.Unpinned())
}

func TestRestoreFollowsTheCpuset(t *testing.T) {
	topo := guestWithBothNodes(t)
	setCpuset(t, "0-3")
	restore := mustPin(t, topo, 0)
	setCpuset(t, "0-7")
	restore()
	assert.Empty(t, pinnedThreads(t), "after the cpuset grew")

	defer mustPin(t, topo, 0)()
	restore = mustPin(t, topo, 1)
	setCpuset(t, "4-7")
	restore()
	assert.Equal(t, "4-7", formatList(affinity(t)), "after the outer pin's CPUs went")
}

package numa

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// oddMachine is the sysfs of a machine with sparse node ids, a node that is only
// memory, an offline CPU (3) that its node still lists, and CPUs above 1,023.
// Each pair of changes is a file's name and its new text.
func oddMachine(changes ...string) fstest.MapFS {
	files := append([]string{
		"cpu/online", "0-2,4-7,1024-2047\n",
		"node/online", "0,8,255\n",
		"node/node0/cpulist", "0-3,1024-1535\n",
		"node/node0/distance", "10 21 80\n",
		"node/node8/cpulist", "4-7,1536-2047\n",
		"node/node8/distance", "22 10 81\n",
		"node/node255/cpulist", "\n",
		"node/node255/distance", "82 83 10\n",
	}, changes...)
	sys := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		sys[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	return sys
}

func list(t testing.TB, text string) []int {
	t.Helper()
	ids, err := parseList(text, maxCPUs)
	require.NoError(t, err)
	return ids
}

func discovered(t testing.TB) *Topology {
	t.Helper()
	topo, err := Discover()
	require.NoError(t, err)
	return topo
}

func TestTopologyIsCutDownToUsableCPUs(t *testing.T) {
	for allowed, want := range map[string]string{
		"0-4095":   "node 0: CPUs [0-2,1024-1535]; node 8: CPUs [4-7,1536-2047]; node 255: CPUs []",
		"2-5,2000": "node 0: CPUs [2]; node 8: CPUs [4-5,2000]; node 255: CPUs []",
		"3-4":      "node 0: CPUs []; node 8: CPUs [4]; node 255: CPUs []",
	} {
		topo, err := readTopology(oddMachine(), list(t, allowed))
		require.NoError(t, err)
		assert.Equal(t, want, topo.String())
		assert.True(t, topo.Pinning())
	}
}

func TestDistancesFollowSparseIDs(t *testing.T) {
	topo, err := readTopology(oddMachine(), list(t, "0-7"))
	require.NoError(t, err)
	for _, c := range [][3]int{{0, 0, 10}, {0, 8, 21}, {8, 0, 22}, {8, 255, 81}, {255, 0, 82}} {
		got, err := topo.Distance(c[0], c[1])
		require.NoError(t, err)
		assert.Equal(t, c[2], got, "from %d to %d", c[0], c[1])
	}
	_, err = topo.Distance(0, 1)
	assert.EqualError(t, err, "numa: unknown node 1: the nodes are [0,8,255]")
	_, err = topo.Distance(-1, 0)
	assert.ErrorIs(t, err, ErrUnknownNode)
}

func TestEmulatedNodesMayShareCPUs(t *testing.T) {
	topo, err := readTopology(oddMachine("node/node8/cpulist", "0-1"), list(t, "0-1"))
	require.NoError(t, err)
	assert.Equal(t, "node 0: CPUs [0-1]; node 8: CPUs [0-1]; node 255: CPUs []", topo.String())
	assert.Equal(t, map[int]int{0: 0, 1: 0}, topo.nodeOf)
}

func TestMalformedFileIsNamed(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"node/online", "0,eight", `"eight" is not a number`},
		{"node/online", "0,1024", "above the limit of 1023"},
		{"node/online", "\n", "lists no node"},
		{"cpu/online", "7-0", "7 is above 0"},
		{"cpu/online", "100", "lists no CPU"},
		{"node/node8/cpulist", "4-", "is not a number"},
		{"node/node8/cpulist", strings.Repeat("4,", maxFileSize) + "4", "longer than 65536 bytes"},
		{"node/node8/distance", "22 10", "2 distances for 3 nodes"},
		{"node/node255/distance", "82 -1 10", `"-1" is not a number`},
	} {
		_, err := readTopology(oddMachine(c.name, c.text), list(t, "0-7"))
		assert.ErrorContains(t, err, "/sys/devices/system/"+c.name+": ")
		assert.ErrorContains(t, err, c.want)
	}
}

func TestMissingFiles(t *testing.T) {
	read := func(missing string) (*Topology, error) {
		sys := oddMachine()
		delete(sys, missing)
		return readTopology(sys, list(t, "2-4"))
	}
	for _, name := range []string{"node/node8/cpulist", "node/node0/distance"} {
		_, err := read(name)
		assert.ErrorIs(t, err, fs.ErrNotExist)
		assert.ErrorContains(t, err, name)
	}
	for name, want := range map[string]string{
		"cpu/online":  "node 0: CPUs [2-3]; node 8: CPUs [4]; node 255: CPUs []",
		"node/online": "node 0: CPUs [2-4]; no pinning",
	} {
		topo, err := read(name)
		require.NoError(t, err)
		assert.Equal(t, want, topo.String())
	}
}

func TestEverythingRunsWithoutSysfs(t *testing.T) {
	topo, err := readTopology(fstest.MapFS{}, []int{0, 1})
	require.NoError(t, err)
	assert.False(t, topo.Pinning())

	restore, err := topo.PinNode(Local)
	require.NoError(t, err)
	restore()
	_, err = topo.PinCPUs(2)
	assert.ErrorIs(t, err, ErrForbiddenCPU)

	buf, err := topo.Alloc(Local, 1)
	require.NoError(t, err)
	pools := newPools(t, topo, 1)
	require.NoError(t, pools.Submit(Local, func() { buf.Bytes()[0] = 7 }))
	require.NoError(t, pools.Wait(t.Context()))
	assert.Equal(t, []byte{7}, buf.Bytes())
	assert.NoError(t, buf.Free())
}

func TestNodesReturnsACopy(t *testing.T) {
	topo := singleNode([]int{0, 1})
	topo.Nodes()[0].CPUs[0] = 9
	assert.Equal(t, []Node{{ID: 0, CPUs: []int{0, 1}}}, topo.Nodes())
}

func FuzzReadTopology(f *testing.F) {
	f.Add("0,8,255\n", "0-7\n", "0-3\n", "10 21 80\n")
	f.Add("0", "0-7:1/2", "0,4", "10")
	f.Add("8,0", "", "\x00", "10 x")
	allowed := list(f, "0-5,1030")
	f.Fuzz(func(t *testing.T, nodes, online, cpus, distance string) {
		topo, err := readTopology(oddMachine("node/online", nodes, "cpu/online", online,
			"node/node0/cpulist", cpus, "node/node0/distance", distance), allowed)
		if err != nil {
			require.ErrorContains(t, err, sysfsRoot+"/")
			return
		}
		usable := 0
		for _, from := range topo.Nodes() {
			require.Subset(t, allowed, from.CPUs)
			usable += len(from.CPUs)
			for _, to := range topo.Nodes() {
				_, err := topo.Distance(from.ID, to.ID)
				require.NoError(t, err)
			}
		}
		require.Positive(t, usable)
	})
}

package numa

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Local may be passed for any node id. It means the node on which the caller is
// running at that moment. It is not -1, which sysfs uses for "no node".
const Local = math.MinInt32

// localDistance is a node's distance from itself, by ACPI's convention.
const localDistance = 10

// A Node is a group of CPUs and the memory nearest to them.
type Node struct {
	// ID is the kernel's number for the node. The numbers may have gaps.
	ID int

	// CPUs are those of the node that this process may use, in increasing
	// order. There are none if the node is only memory or is off limits.
	CPUs []int
}

// A Topology is the machine as this process saw it at one moment. It comes from
// [Discover], never changes, and is safe for concurrent use.
type Topology struct {
	nodes     []Node      // by increasing ID
	distances [][]int     // indexed as nodes is, both ways
	nodeOf    map[int]int // from each usable CPU to its node's ID
	pinning   bool
}

// Discover reads the nodes from sysfs and cuts their CPUs down to those that
// this process may use, whether or not the caller is pinned. A file that cannot
// be read or parsed gives an error that names it.
//
// Off Linux, or if sysfs lists no nodes, the result has a node 0 with every
// usable CPU, and its [Topology.Pinning] reports false.
func Discover() (*Topology, error) { return discover() }

// singleNode is the topology of a machine that does not describe itself.
func singleNode(cpus []int) *Topology {
	t := &Topology{
		nodes:     []Node{{ID: 0, CPUs: cpus}},
		distances: [][]int{{localDistance}},
		nodeOf:    make(map[int]int),
	}
	for _, cpu := range cpus {
		t.nodeOf[cpu] = 0
	}
	return t
}

// Pinning reports whether pins and memory bindings take effect. If not, they
// check their arguments and succeed, and the system places threads and pages.
func (t *Topology) Pinning() bool { return t.pinning }

// Nodes returns a copy of the online nodes, by increasing ID.
func (t *Topology) Nodes() []Node {
	nodes := slices.Clone(t.nodes)
	for i := range nodes {
		nodes[i].CPUs = slices.Clone(nodes[i].CPUs)
	}
	return nodes
}

// Distance returns the firmware's estimate of what it costs one node to reach
// another's memory, on a scale where reaching its own costs 10.
func (t *Topology) Distance(from, to int) (int, error) {
	i, err := t.index(from)
	if err != nil {
		return 0, err
	}
	j, err := t.index(to)
	if err != nil {
		return 0, err
	}
	return t.distances[i][j], nil
}

// Current returns the ID of the node on which the caller is running. Unless the
// caller is pinned, it may have moved by the time it looks at the answer.
func (t *Topology) Current() (int, error) {
	if !t.pinning {
		return 0, nil
	}
	cpu, node, err := getcpu()
	if err != nil {
		return 0, fmt.Errorf("numa: %w", err)
	}
	if id, ok := t.nodeOf[cpu]; ok {
		return id, nil
	}
	return node, nil // the process has gained this CPU since Discover
}

// String lists the nodes and their CPUs on one line.
func (t *Topology) String() string {
	parts := make([]string, len(t.nodes))
	for i, n := range t.nodes {
		parts[i] = fmt.Sprintf("node %d: CPUs [%s]", n.ID, formatList(n.CPUs))
	}
	if !t.pinning {
		parts = append(parts, "no pinning")
	}
	return strings.Join(parts, "; ")
}

// index finds a node, which may be Local, in t.nodes.
func (t *Topology) index(node int) (int, error) {
	if node == Local {
		var err error
		if node, err = t.Current(); err != nil {
			return 0, err
		}
	}
	if i := slices.IndexFunc(t.nodes, func(n Node) bool { return n.ID == node }); i >= 0 {
		return i, nil
	}
	ids := make([]int, len(t.nodes))
	for i, n := range t.nodes {
		ids[i] = n.ID
	}
	return 0, fmt.Errorf("%w %d: the nodes are [%s]", ErrUnknownNode, node, formatList(ids))
}

// runnable is index for a node that must have CPUs.
func (t *Topology) runnable(node int) (int, error) {
	i, err := t.index(node)
	if err == nil && len(t.nodes[i].CPUs) == 0 {
		return 0, fmt.Errorf("%w on node %d", ErrNoCPUs, t.nodes[i].ID)
	}
	return i, err
}

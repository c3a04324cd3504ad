// Package numa runs tasks on the NUMA node that holds their data.
//
// [Discover] returns the machine's [Topology], from which the rest follows:
//
//   - [Topology.NewPools] makes one forage pool for each node, whose workers
//     are locked to threads that run on that node alone.
//   - [Topology.Alloc] maps memory that is bound to a node. The Go heap is not.
//   - [Topology.PinNode] and [Topology.PinCPUs] pin the calling goroutine for
//     a while.
//
// Waking a pinned worker is a thread switch in the kernel, far dearer than
// waking a goroutine. Keep ordinary work on an ordinary pool, and hand the
// node pools long tasks or batches.
//
// Off Linux, and where sysfs does not describe the nodes, there is one node,
// everything still runs, and [Topology.Pinning] reports false.
//
// A pin covers one goroutine. Goroutines that it starts are not pinned;
// processes that it starts are.
package numa

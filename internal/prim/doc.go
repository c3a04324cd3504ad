// Package prim is the scheduler's only source of concurrency primitives:
// atomics, locks,
// parking, pinning, goroutine start, randomness and time.
//
// In a normal build every name is an alias of, or inlines to, its counterpart
// in the standard library; only Go and parking remain calls. The compiler finds
// the bodies of the atomics' methods only in a package that imports sync/atomic
// itself, so each user of prim does.
//
// Two build tags substitute other implementations:
//
//   - explore makes each operation a scheduling point of package explore, so
//     that a model checker runs the real scheduler.
//   - census counts the writes to shared cache lines and the scans of all Ps.
package prim

// A CacheLinePad keeps the fields on either side out of each other's cache lines, also
// where lines are 128 bytes long or fetched in pairs.
type CacheLinePad [128]byte

// PoolLabel is the key of the profiler label that holds a pool's name.
const PoolLabel = "forage.pool"

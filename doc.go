// Package forage is a goroutine pool with the API of
// github.com/panjf2000/ants/v2 and a work-stealing scheduler behind it.
// To switch, change the import:
//
//	import ants "github.com/forage/forage"
//
// A [Pool] runs functions, at most a given number at once. [PoolWithFunc] and
// [PoolWithFuncGeneric] run one function on many arguments, and the multi-pools
// spread tasks over several pools. [Async], [Join] and [For] build on a Pool.
// For servers there are [Pool.Do], [Pool.Sub], [WithShedding] and [WithTimings].
//
// # Promises
//
//   - Exactly once. A task whose Submit returned nil runs once. A task whose
//     Submit returned an error never runs.
//   - Accepted means started. Without [WithBacklog], an accepted task waits
//     neither for another task nor for a timer, so tasks may block for as long as
//     they like. Submit never runs a task on the caller's goroutine.
//   - The limit is exact. No more than size tasks run at once, and nobody is
//     refused or blocked while there is room.
//   - Nobody starves. Blocked submitters are served in arrival order, and later
//     callers overtake them for about a millisecond, or for one time slice of
//     the runtime (10 ms) if tasks turn from tiny to long at just that moment.
//     Shedding and sub-pools choose another order, as they describe.
//   - Order. Submit happens before the task. In a pool of one, each task happens
//     before the next, and one submitter's tasks run in order.
//   - Nothing is left behind. A pool has no goroutine before its first task,
//     after its workers expire, or after [Pool.ReleaseTimeout] succeeds.
//   - Pools share nothing, so a pool that is made and used within one
//     testing/synctest bubble works there.
//
// A pool holds at most 1<<32 unfinished tasks, whatever its size.
package forage

// Package explore runs a small concurrent program under many schedules, in the
// manner of CHESS and loom.
//
// The program uses this package's atomics, locks and parkers; the scheduler
// gets them through package prim when built with the explore tag. Its
// goroutines are coroutines, of which one runs at a time. Before each operation
// lies a point, where the explorer decides who goes on.
//
// # Schedules
//
// Every decision has a default: the running goroutine goes on, stays on its P,
// and draws 0 from Rand; no timer fires. A schedule is the list of decisions
// that went otherwise, which makes it short enough to print and to replay.
//
// Picking a successor for a goroutine that blocks, yields or ends is free. Any
// other departure from the default costs one preemption: stopping a goroutine
// that could go on, resuming one that yielded before the others had their turn,
// moving one to another P, firing a timer, or drawing another number.
//
// # The search
//
// Search first runs every schedule that costs nothing, then every one that
// costs 1, and so on up to a bound (Musuvathi and Qadeer, "Iterative Context
// Bounding"). It then samples deeper schedules by random priorities (Burckhardt
// et al., "A Randomized Scheduler with Probabilistic Guarantees of Finding
// Bugs").
//
// Schedules that differ only in the order of independent operations reach the
// same state, and the search branches from a state once. To recognise one, each
// goroutine keeps a hash of all that it has observed, each write leaves the
// writer's hash in the object, and the state is the sum over the goroutines.
// This is exact, up to collisions in 64 bits, if the program has no data race.
// So a scenario, too, must order what its goroutines share with the operations
// of this package.
//
// # Limits
//
// Memory is sequentially consistent. Plain loads and stores are not points:
// they happen together with the operation before them, except in runs that also
// stop goroutines straight after a write (see Config.AfterWrites).
//
// One search runs at a time in a process. The goroutines of a failed run are
// abandoned, because unwinding them would run the program's deferred calls.
package explore

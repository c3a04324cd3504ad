// Package sched measures the scheduler beside ants, on workloads
// in the shape of Tokio's multi-threaded runtime benchmarks.
//
//	go test ./sched -run '^$' -bench . -benchtime 5x
//
// An iteration is a round in which every contender has a turn on a fresh pool,
// and each figure is the median over the rounds. A benchmark fails unless all of
// its tasks ran.
//
// Tokio has one worker per core, whereas forage starts another whenever tasks
// are queued and its size allows. So forage is measured in two shapes:
//
//   - tight has a backlog, and GOMAXPROCS slots besides those that the workload
//     holds while it waits. Its workers saturate as Tokio's do.
//   - roomy has more slots than the workload has tasks.
//
// ants has no backlog, so tasks that submit tasks would deadlock a tight pool. It
// is measured roomy, and as ants1k with 1,000 slots besides those held, which
// spares it a goroutine for every task of a burst.
package sched

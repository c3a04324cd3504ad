// Package keyed runs tasks on a [forage.Pool] in order for each key, and in
// parallel across keys: the events of one account, the messages of one session.
//
// A key that has tasks takes one slot of the pool, however many they are, and
// gives it up when others want it. A key that has none takes no memory. Keys never
// wait for each other except for a slot, so one slow key delays only itself.
//
// A key that has given up its slot waits for another among the pool's blocked
// submitters, and counts as one in Waiting and towards MaxBlockingTasks. But it is
// never refused: an accepted task runs within the pool's limit even after Release,
// and the pool's Wait and ReleaseTimeout wait for it. The pool's Stats count a
// key's turns, not its tasks.
//
// # Timings
//
// The pool's timings are of turns too, and leave out the wait behind a key's earlier
// tasks. [forage.Pool.Longest] names the function that the key is running now, with
// the age of the turn. On a pool with timings, turns end even if nobody wants the
// slot, so only a slow task makes an old one.
package keyed

// A key with unfinished tasks has a lane, which one task of the pool, its runner,
// works through (runner.go). Lanes are found in the hash table (table.go) of a
// shard (shard.go), whose lock is never held while a task runs or anybody waits.
// The tasks behind a lane's first are in its backlog (backlog.go). All calls into
// the pool are in pool.go.
//
//	idle     No lane. A submitter offers a runner to the pool while it holds the
//	         shard's lock, so nobody sees a lane whose fate is undecided, unless
//	opening  the pool is full and the submitter, the opener, waits for it. Others
//	         wait in line behind it, and if it is refused the next takes over.
//	open     The pool has accepted the runner. Tasks are accepted without asking it.
//
// The invariants:
//
//	Runner  An open lane has exactly one runner, which is running or which the pool
//	        is bound to run. So an accepted task runs, and never beside its key's others.
//	Line    While a submitter is in line, the lane is opening, or its backlog is
//	        full, or the runner is about to serve the line.
//
// A task for an open lane costs its submitter a lock and an unlock, and the runner
// one locked instruction on a cache line of its own. A task for an idle key costs
// each a lock and an unlock, besides the pool's Submit. Both hash the key once, and
// in a steady state neither allocates.
//
// A shard's lock is taken before any of the pool's. Only Wait holds several.

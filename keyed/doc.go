// Package keyed runs tasks on a [forage.Pool] in order for each key, and in
// parallel across keys: the events of one account, the messages of one session.
//
// A key that has tasks takes one slot of the pool, however many they are, and
// gives it up when others want it. A key that has none takes no memory. Keys never
// wait for each other except for a slot, so one slow key delays only itself.
//
// A key that has given up its slot waits in the pool's line for another. It is not a
// blocked caller: it does not count in Waiting or towards MaxBlockingTasks, and is
// never refused or shed. An accepted task runs within the pool's limit even after
// Release, and the pool's Wait and ReleaseTimeout wait for it.
//
// Every caller that is blocked because its key needs a slot counts in Waiting, and is
// subject to the pool's options. Under [Queue.SetMaxPending] there is no such caller: the
// key waits in its place. A caller that waits for room under its key, or under that bound,
// is limited only by its context. The pool's Stats count a key's turns, not its tasks;
// [Queue.Stats] counts the tasks.
//
// # Timings
//
// The pool's timings are of turns too, and leave out the wait behind a key's earlier
// tasks. [forage.Pool.Longest] names the function that the key is running now, with
// the age of the turn. On a pool with timings, turns end even if nobody wants the
// slot, so only a slow task makes an old one.
package keyed

// A key with unfinished tasks has an entry, which one task of the pool, its runner,
// works through (runner.go). Entries are found in the hash table (table.go) of a
// shard (shard.go), whose lock is never held while a task runs or anybody waits.
// The tasks behind a key's first are in its taskQueue, as are its blocked callers
// (waiter.go).
//
//	idle    The key has no task, and has an entry only while callers are blocked on it.
//	        A caller offers a runner to the pool while it holds the shard's lock. If
//	        the pool is full, each caller waits in the pool's line, and the first to
//	        get a slot makes the key active for all of them. Under a bound nobody waits
//	        there: the first with a permit makes the key active, and the key joins the line.
//	active  The key has a runner. Tasks are accepted without asking the pool.
//
// The invariants:
//
//	Runner   An active key has exactly one runner, which is running, or which the pool
//	         or the timer of a retry is bound to start. So an accepted task runs, and
//	         never beside its key's others.
//	Claim    A pending task goes to whoever lowers its countdown: the runner or Drop.
//	Waiters  Callers on one key are accepted in order, and only the first may hold a
//	         permit of the pendingLimit. So none waits for a permit that is behind it.
//
// A task for an active key costs its caller a lock and an unlock, and the runner one
// locked instruction on a cache line of its own. A task for an idle key costs each a
// lock, an unlock and one more locked instruction, besides the pool's Submit.
// SetMaxPending adds one to each. In a steady state only a caller that blocks allocates.
//
// A shard's lock is taken before any of the pool's. Whoever holds several takes them in order.

// Package adaptive chooses a pool's limit. It is policy only: it starts no goroutine,
// holds no timer, and enforces nothing.
//
// The limit starts at the ceiling, and is lowered only on evidence that lowering it helps.
//
// # Calls
//
// A call is answered unless its context is done or it reports overload. One that fails
// after as long as an answer usually takes has timed out. One that fails sooner was
// refused if the backend said so, and otherwise abandoned, which is no sign of overload.
//
// A call is active at first. It becomes long-lived when it begins to stream, or when much
// younger calls have ended. The search limits only the active calls. The long-lived ones
// are added to its limit, and so count only against the ceiling.
//
// # The search
//
// Calls are gathered into samples. The cost of a sample is the run time spent for each
// answer, on timeouts and abandoned calls too, and its goodput is the slots in use over
// the cost. The knee is the least limit that gets all the goodput. Above it the cost
// grows, because calls queue in the backend.
//
//   - If calls time out, or the pool is full, a lower limit is tried. That is undone
//     unless the cost or the share of timeouts surely falls. The timeouts that remain are
//     then tolerated.
//   - A fall that helps goes on until it loses goodput. The limit then moves to a little
//     above the knee, which is the best goodput times the last cost.
//   - While nothing is answered, the limit stays at the floor. When answers come again, it
//     returns at once to the slots that the earlier goodput needs.
//   - If callers wait, a higher limit is tried. It is kept, and doubled, unless the lower
//     one was surely better. Trials that fail become rarer.
//   - Refusals need no trial. A backend that is full refuses the calls that start above
//     some level of concurrency, and the limit moves to that. A client who is barred is
//     refused at every level, and moves nothing.
//
// # What it cannot see
//
//   - A queue in the backend goes unnoticed until calls time out or the pool is full.
//   - A backend that limits the rate of calls, and not their number at once, looks like
//     one that bars some clients.
//   - The move to a refusing backend's capacity is no trial. If clients who hang up early
//     have a sub-pool of their own, their fair share of it then costs the others answers.
//   - A sample takes several calls and a run time, so trials are slow when calls are.
//   - Past about 64,000 calls a second most calls are untimed. One of those that stays
//     open counts against the limit as if it were active.
package adaptive

// Package adaptive finds the least concurrency limit that gets all the throughput
// that a backend has. It is policy only: it starts no goroutine, holds no timer,
// and is told the time.
//
// # The search
//
// The controller times a sample of calls at its base limit. If callers had to
// wait, it probes: it tries a higher or a lower limit for one sample. By Little's
// law, throughput is the slots in use over the mean run time. A higher limit is
// kept if it gained throughput, and a lower one if it lost none. The step doubles
// while probes succeed. When one fails, the step halves and turns round.
//
//   - Only neighbouring samples are compared. A long-lived baseline would either
//     drift up under overload, or take a backend that is farther away for a full one.
//   - A lower limit is rejected only if it loses to the samples before and after it.
//     If it clearly lost, its run time shows where the backend's queue begins, and for
//     a while the limit stays a little above that.
//   - A limit that nobody waits for is not probed, so it does not grow.
//   - When a quarter of a sample ends with its contexts done, the limit falls at once
//     to half of the slots in use, since deadlines hide the queue from run times.
//   - A sample waits only so long for its last calls, so one that hangs cannot stall
//     it. If such calls hold every slot, the next callers to wait raise the limit.
//
// # What it cannot see
//
//   - Errors that return quickly look like throughput, so a backend that refuses its
//     excess at once draws the limit up to the ceiling.
//   - A change in the mix of tasks looks like a change in the backend. A probe that
//     spans one is misjudged, and later ones must undo that.
//   - Contexts that end for other reasons than load look like overload. If a quarter
//     always do, the limit stays near the floor.
//   - A queue in the backend goes unnoticed while no caller waits and none expires,
//     as with fewer clients than the limit that each wait for their answers.
//   - A sample takes at least eight calls and two run times, so with calls that take
//     seconds, the limit moves in minutes.
//   - A few hundred calls a second of uneven length give noisy samples. The limit
//     then wanders, and now and then stays several times too high for tens of seconds.
//
// # Use
//
// When a call gets its slots:
//
//	var call adaptive.Call
//	if c.Start(n) {
//		call = c.Time(n, now())
//	}
//
// When it ends:
//
//	c.Done(n)
//	if call.Timed() && c.Record(call, now(), ctx.Err() != nil) {
//		apply(c.Limit())
//	}
//
// Start and Done each cost a locked instruction. A pool that counts its slots anyway can
// pass that count to CountWith, and then replace both with Skip whenever MaySkip allows.
//
// When a caller finds no room:
//
//	if c.Waited(now()) {
//		apply(c.Limit())
//	}
//
// Two goroutines may be told of changes at once, so read Limit under the lock that
// applies it.
package adaptive

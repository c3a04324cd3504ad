// Package foragegrpc limits how many gRPC calls a server works on at once.
//
// Its interceptors run each handler on the call's own goroutine while it holds a slot
// of a pool, so the pool's options say who waits and who is refused. With
// [forage.WithShedding] an overloaded server goes on answering as many calls in time
// as it can; with [forage.Pool.Sub] tenants share it fairly. [forage.Pool.Longest]
// reports a call under its full method name, such as "/shop.Cart/Add".
//
// An adaptive limit takes a handler's ResourceExhausted, Unavailable or DeadlineExceeded
// as a sign of overload, and so a deadline that passes while the call holds a slot.
//
// The methods of grpc.health.v1.Health have no limit, since a client whose health check
// is refused takes the whole server for down.
//
// A call that gets no slot ends with one of these codes:
//
//	ResourceExhausted  the pool is full and the call may not wait, or it was shed
//	Unavailable        the pool has been released
//	DeadlineExceeded   the call's deadline passed first
//	Canceled           the call was cancelled first
//	Internal           the chosen pool is a zero Pool
//
// grpc-go has read a request into memory before an interceptor sees it, so bound the
// line with shedding or [forage.WithMaxBlockingTasks]. A handler that waits for
// another slot of the pool that admitted it can deadlock; give its tasks a pool of
// their own.
package foragegrpc

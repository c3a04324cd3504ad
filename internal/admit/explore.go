//go:build explore

package admit

// AllowOvertaking lets submitters overtake waiters in a pool of any size. A scenario of the
// explorer has too few tasks to fill a pool that is large enough.
func (g *Gate[T]) AllowOvertaking() { g.minOvertakeLimit = 1 }

// WaiterWoken reports whether the gate counts on a woken waiter to serve the next.
func (g *Gate[T]) WaiterWoken() bool { return g.waiterWoken }

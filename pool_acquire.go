package forage

import (
	"context"
	"fmt"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
)

// Acquire waits for n of the pool's slots, and holds them until release is called.
// Any goroutine may call release, and a second call does nothing. On an error no slot
// is held, and release is nil. Use it for work that differs in cost, or that does not
// fit in one function; otherwise [Pool.Do] is cheaper, and cannot leak a slot.
//
// It waits and fails as Do does, in the same line. When its turn comes, those behind
// it wait until n slots are free, so a heavy caller is not starved by light ones, and if
// it gives up they go on at once. It holds no slot while it waits. But a caller that
// holds slots and asks for more can deadlock, as with any semaphore. Under shedding, a
// caller for which slots are being kept free may wait for the interval.
//
// It is an error, at once, if n is below 1, above 1<<32, or above the size of the pool
// or of one above it. If the limit is below n only because it is adaptive, or because
// Tune has since cut it, the caller waits until the pool is empty and runs alone.
//
// ctx ends only the wait. But an adaptive limit takes a deadline that has passed by the
// time of release as a sign of overload, so cancel a ctx that bounds the wait alone.
//
// Wait, ReleaseTimeout and Reboot wait for release. Running, Stats.Busy and shares count
// n slots. The other Stats count one task, which Longest reports with its caller's stack.
// The call takes one place in a backlog.
func (ps *poolState) Acquire(ctx context.Context, n int) (release func(), err error) {
	return ps.acquire(ctx, n, true)
}

// TryAcquire is like [Pool.Acquire], but returns [ErrPoolOverload] instead of waiting,
// whether for slots, behind other callers or in a backlog.
func (ps *poolState) TryAcquire(n int) (release func(), err error) {
	return ps.acquire(context.Background(), n, false)
}

func (ps *poolState) acquire(ctx context.Context, n int, mayWait bool) (release func(), err error) {
	err = ps.checkSlots(int64(n))
	if err != nil {
		return nil, err
	}
	var held struct {
		inlineTask
		released prim.Bool // set by the first call of release
	}
	held.inlineTask = inlineTask{pool: ps, extra: int64(n) - 1}
	name := ps.name
	if ps.timings != nil {
		name = hook.NameOfCaller(2)
	}
	err = held.begin(ctx, name, 0, mayWait)
	if err != nil {
		return nil, err
	}
	return func() {
		if held.released.Swap(true) {
			return
		}
		// Callers often cancel ctx as soon as the wait is over, which is no sign of overload.
		if ps.line.Adaptive() != nil && admit.Err(ctx) == context.DeadlineExceeded {
			held.end(ctx)
		} else {
			held.end(context.Background())
		}
	}, nil
}

// checkSlots returns an error unless n slots of the pool can be asked for.
func (ps *poolState) checkSlots(n int64) error {
	if ps == nil {
		return errNotMade
	}
	size := int64(ps.line.LeastSize())
	switch {
	case n < 1:
		return fmt.Errorf("forage: cannot acquire %d slots; the least is 1", n)
	case size > 0 && n > size:
		return fmt.Errorf("forage: cannot acquire %d slots; the size of the pool, or of one above it, is %d", n, size)
	case n > admit.MaxLimit:
		return fmt.Errorf("forage: cannot acquire %d slots; no pool has more than %d", n, int64(admit.MaxLimit))
	}
	return nil
}

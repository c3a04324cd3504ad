package forage

import (
	"context"
	"math"

	"github.com/forage/forage/internal/prim"
)

// A router is several pools behind a strategy. It takes the submissions of every
// multi-pool type. A nil router, as in a zero MultiPool, has no members.
type router[T any] struct {
	multi
	doors    []door[T]
	strategy LoadBalancingStrategy
}

// A multi is the part of a router that does not depend on the type of task.
type multi struct {
	members []controls
	closed  prim.Bool // written under mu

	mu    prim.Mutex // makes the members close and reopen together
	epoch uint64     // every member's epoch

	_    gap
	turn prim.Uint64 // of the round robin
	_    gap
}

// maxMembers is far more than there are CPUs to relieve, and takes some 500 MB.
const maxMembers = 1 << 18

func newRouter[T any](size int, lbs LoadBalancingStrategy, newMember func() (door[T], controls, error)) (*router[T], error) {
	if size <= 0 || size > maxMembers {
		return nil, ErrInvalidMultiPoolSize
	}
	if lbs != RoundRobin && lbs != LeastTasks {
		return nil, ErrInvalidLoadBalancingStrategy
	}
	r := &router[T]{strategy: lbs}
	for range size {
		d, member, err := newMember()
		if err != nil {
			return nil, err
		}
		r.doors, r.members = append(r.doors, d), append(r.members, member)
	}
	return r, nil
}

// route tries a submission on the member that the strategy chooses, and if need
// be on a second. A failure counts against the last one asked.
func (r *router[T]) route(try func(*door[T]) error) error {
	if r == nil {
		return ErrInvalidMultiPoolSize
	}
	if r.closed.Load() {
		return r.doors[0].tally(ErrPoolClosed)
	}
	if r.strategy == RoundRobin {
		d := &r.doors[(r.turn.Add(1)-1)%uint64(len(r.doors))]
		if err := try(d); err != ErrPoolOverload {
			return d.tally(err)
		}
	}
	d := r.leastLoaded()
	return d.tally(try(d))
}

// leastLoaded returns the first member with the fewest tasks.
func (r *router[T]) leastLoaded() (least *door[T]) {
	fewest := int64(math.MaxInt64)
	for i := 0; i < len(r.doors) && fewest > 0; i++ {
		if n := r.doors[i].inFlight(); n < fewest {
			least, fewest = &r.doors[i], n
		}
	}
	return least
}

func (r *router[T]) submit(ctx context.Context, task T, mayWait bool) error {
	return r.route(func(d *door[T]) error { return d.submit(ctx, task, mayWait) })
}

func (r *router[T]) submitBatch(ctx context.Context, tasks []T) (accepted int, err error) {
	for accepted < len(tasks) && err == nil {
		err = r.route(func(d *door[T]) error {
			run := (len(tasks)-1)/len(r.doors) + 1
			n, err := d.submitBatch(ctx, tasks[accepted:min(accepted+run, len(tasks))])
			if accepted += n; n > 0 && err == ErrPoolOverload {
				return nil // Another member may have room for the rest.
			}
			return err
		})
	}
	return accepted, err
}

// all returns the members.
func (m *multi) all() []controls {
	if m == nil {
		return nil
	}
	return m.members
}

func (m *multi) sum(count func(controls) int) (n int) {
	for _, member := range m.all() {
		n += count(member)
	}
	return n
}

func (m *multi) at(idx int, count func(controls) int) (int, error) {
	if idx < 0 || idx >= len(m.all()) {
		return -1, ErrInvalidPoolIndex
	}
	return count(m.members[idx]), nil
}

func (m *multi) stats() (s Stats) {
	for _, member := range m.all() {
		s.add(member.Stats())
	}
	return s
}

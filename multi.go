package forage

import (
	"context"
	"math"

	"github.com/forage/forage/internal/prim"
)

// A multi is several cores behind a strategy. It backs every multi-pool type.
type multi[T any] struct {
	members  []*core[T]
	strategy LoadBalancingStrategy
	closed   prim.Bool // written under mu

	mu    prim.Mutex // makes the members close and reopen together
	epoch uint64     // every member's epoch

	_    gap
	turn prim.Uint64 // of the round robin
}

// maxMembers is far more than there are CPUs to relieve, and takes 300 MB or so.
const maxMembers = 1 << 18

func newMulti[T any](size, sizePerPool int, fn func(T), lbs LoadBalancingStrategy, options []Option) (*multi[T], error) {
	if size <= 0 || size > maxMembers {
		return nil, ErrInvalidMultiPoolSize
	}
	if lbs != RoundRobin && lbs != LeastTasks {
		return nil, ErrInvalidLoadBalancingStrategy
	}
	m := &multi[T]{strategy: lbs}
	for range size {
		c, err := newCore(sizePerPool, fn, options)
		if err != nil {
			return nil, err
		}
		m.members = append(m.members, c)
	}
	return m, nil
}

// all returns the members. A nil multi, as in a zero MultiPool, has none.
func (m *multi[T]) all() []*core[T] {
	if m == nil {
		return nil
	}
	return m.members
}

// route tries a submission on the member that the strategy chooses, and if need
// be on a second. A failure counts against the last one asked.
func (m *multi[T]) route(try func(*core[T]) error) error {
	if m == nil {
		return ErrInvalidMultiPoolSize
	}
	if m.closed.Load() {
		return m.members[0].tally(ErrPoolClosed)
	}
	if m.strategy == RoundRobin {
		c := m.members[(m.turn.Add(1)-1)%uint64(len(m.members))]
		if err := try(c); err != ErrPoolOverload {
			return c.tally(err)
		}
	}
	c := m.leastLoaded()
	return c.tally(try(c))
}

func (m *multi[T]) leastLoaded() (least *core[T]) {
	fewest := int64(math.MaxInt64)
	for _, c := range m.members {
		if n := c.inFlight(); n < fewest {
			least, fewest = c, n
		}
	}
	return least
}

func (m *multi[T]) submit(ctx context.Context, task T) error {
	return m.route(func(c *core[T]) error { return c.submitContext(ctx, task) })
}

func (m *multi[T]) trySubmit(task T) error {
	return m.route(func(c *core[T]) error { return c.trySubmit(task) })
}

func (m *multi[T]) submitBatch(ctx context.Context, tasks []T) (accepted int, err error) {
	run := (len(tasks)-1)/max(len(m.all()), 1) + 1
	for accepted < len(tasks) && err == nil {
		err = m.route(func(c *core[T]) error {
			n, err := c.submitBatch(ctx, tasks[accepted:min(accepted+run, len(tasks))])
			if accepted += n; n > 0 && err == ErrPoolOverload {
				return nil // Another member may have room for the rest.
			}
			return err
		})
	}
	return accepted, err
}

func (m *multi[T]) sum(count func(*core[T]) int) (n int) {
	for _, c := range m.all() {
		n += count(c)
	}
	return n
}

func (m *multi[T]) at(idx int, count func(*core[T]) int) (int, error) {
	if idx < 0 || idx >= len(m.all()) {
		return -1, ErrInvalidPoolIndex
	}
	return count(m.members[idx]), nil
}

// Running returns the sum of [Pool.Running] over the members.
func (m *multi[T]) Running() int { return m.sum((*core[T]).Running) }

// RunningByIndex returns [Pool.Running] of one member.
func (m *multi[T]) RunningByIndex(idx int) (int, error) { return m.at(idx, (*core[T]).Running) }

// Free returns the sum of [Pool.Free] over the members; each unlimited one adds -1.
func (m *multi[T]) Free() int { return m.sum((*core[T]).Free) }

// FreeByIndex returns [Pool.Free] of one member.
func (m *multi[T]) FreeByIndex(idx int) (int, error) { return m.at(idx, (*core[T]).Free) }

// Waiting returns the sum of [Pool.Waiting] over the members.
func (m *multi[T]) Waiting() int { return m.sum((*core[T]).Waiting) }

// WaitingByIndex returns [Pool.Waiting] of one member.
func (m *multi[T]) WaitingByIndex(idx int) (int, error) { return m.at(idx, (*core[T]).Waiting) }

// Cap returns the sum of [Pool.Cap] over the members; each unlimited one adds -1.
func (m *multi[T]) Cap() int { return m.sum((*core[T]).Cap) }

// Stats returns the sum of [Pool.Stats] over the members. A P's Interval is the
// shortest that any member has there.
func (m *multi[T]) Stats() (s Stats) {
	for _, c := range m.all() {
		s.add(c.Stats())
	}
	return s
}

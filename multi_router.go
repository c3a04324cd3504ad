package forage

import (
	"context"
	"math"
	"slices"

	"github.com/forage/forage/internal/prim"
)

// A router chooses the member of a multi-pool that gets each task, for every
// multi-pool type. A nil router, as in a zero MultiPool, has no members.
type router[T any] struct {
	memberSet
	submitters []submitter[T]
	strategy   LoadBalancingStrategy

	// Under LeastTasks, loads counts each member's unfinished tasks and blocked callers,
	// because asking a member takes a scan of every P. It is nil if members wrap their
	// tasks.
	loads []prim.Int64
}

// maxMembers is far more than there are CPUs to relieve, and takes some 500 MB.
const maxMembers = 1 << 18

func newRouter[T any](size int, lbs LoadBalancingStrategy, newMember func() (submitter[T], poolMethods, error)) (*router[T], error) {
	if size <= 0 || size > maxMembers {
		return nil, ErrInvalidMultiPoolSize
	}
	if lbs != RoundRobin && lbs != LeastTasks {
		return nil, ErrInvalidLoadBalancingStrategy
	}
	r := &router[T]{strategy: lbs}
	for range size {
		s, member, err := newMember()
		if err != nil {
			return nil, err
		}
		s.setMembers(size)
		r.submitters, r.members = append(r.submitters, s), append(r.members, member)
	}
	if lbs == LeastTasks && !slices.ContainsFunc(r.submitters, func(s submitter[T]) bool { return s.sched == nil }) {
		r.loads = make([]prim.Int64, size)
		for i, s := range r.submitters {
			fn, load := s.sched.fn, &r.loads[i]
			s.sched.fn = func(task T) {
				defer load.Add(-1)
				fn(task)
			}
		}
	}
	return r, nil
}

// An attempt submits tasks to one member, and says how many were accepted.
type attempt[T any] func(*submitter[T]) (accepted int, err error)

// route makes an attempt at n tasks on the member that the strategy chooses, and if
// need be on a second. A failure counts against the last one asked.
func (r *router[T]) route(n int, try attempt[T]) error {
	if r.closed.Load() {
		return r.submitters[0].countRefusal(ErrPoolClosed)
	}
	if i, ok := r.choose(); ok {
		err := r.tryOn(i, n, try)
		if err != ErrPoolOverload {
			return r.submitters[i].countRefusal(err)
		}
	}
	i := least(len(r.submitters), func(i int) int64 { return r.submitters[i].load() })
	return r.submitters[i].countRefusal(r.tryOn(i, n, try))
}

// choose returns the member to ask first, if there is a quick way to tell.
func (r *router[T]) choose() (i int, ok bool) {
	if r.strategy == RoundRobin {
		return int((r.next.Add(1) - 1) % uint64(len(r.submitters))), true
	}
	return least(len(r.loads), func(i int) int64 { return r.loads[i].Load() }), r.loads != nil
}

func (r *router[T]) tryOn(i, n int, try attempt[T]) error {
	if r.loads != nil {
		r.loads[i].Add(int64(n))
	}
	accepted, err := try(&r.submitters[i])
	if r.loads != nil && accepted < n {
		r.loads[i].Add(int64(accepted - n))
	}
	return err
}

// least returns the first of n members that has the least load.
func least(n int, load func(i int) int64) (at int) {
	fewest := int64(math.MaxInt64)
	for i := 0; i < n && fewest > 0; i++ {
		if tasks := load(i); tasks < fewest {
			at, fewest = i, tasks
		}
	}
	return at
}

func (r *router[T]) submit(ctx context.Context, task T, mayWait bool) error {
	if r == nil {
		return ErrInvalidMultiPoolSize
	}
	return r.route(1, func(s *submitter[T]) (int, error) {
		if err := s.submit(ctx, task, mayWait); err != nil {
			return 0, err
		}
		return 1, nil
	})
}

func (r *router[T]) submitBatch(ctx context.Context, tasks []T) (accepted int, err error) {
	if r == nil {
		return 0, ErrInvalidMultiPoolSize
	}
	longest := (len(tasks)-1)/len(r.submitters) + 1
	for accepted < len(tasks) && err == nil {
		run := tasks[accepted:min(accepted+longest, len(tasks))]
		err = r.route(len(run), func(s *submitter[T]) (int, error) {
			n, err := s.submitBatch(ctx, run)
			accepted += n
			if n > 0 && err == ErrPoolOverload {
				return n, nil // Another member may have room for the rest.
			}
			return n, err
		})
	}
	return accepted, err
}

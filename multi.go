package forage

import "context"

//go:generate go run ./internal/forward multi_methods.go

// A LoadBalancingStrategy is how a multi-pool chooses a member for a task.
type LoadBalancingStrategy int

const (
	// RoundRobin takes the members in turn. If one refuses a task as overloaded,
	// the task is offered to the member with the fewest tasks.
	RoundRobin LoadBalancingStrategy = 1 << (iota + 1)

	// LeastTasks takes the member with the fewest unfinished tasks.
	LeastTasks
)

// A MultiPool spreads tasks over several pools. In ants that relieves a lock; here
// one [Pool] is faster, and MultiPool serves programs that already use it.
type MultiPool struct {
	multiMethods
	router *router[func()]
}

// NewMultiPool returns a multi-pool of size members, each a pool of sizePerPool
// with the given options. It has at most 262,144 members.
func NewMultiPool(size, sizePerPool int, lbs LoadBalancingStrategy, options ...Option) (*MultiPool, error) {
	r, err := newRouter(size, lbs, func() (submitter[func()], poolMethods, error) {
		p, err := NewPool(sizePerPool, options...)
		if err != nil {
			return submitter[func()]{}, poolMethods{}, err
		}
		return p.submitter, p.poolMethods, nil
	})
	if err != nil {
		return nil, err
	}
	return &MultiPool{r.controls(), r}, nil
}

// A MultiPoolWithFunc is a [MultiPool] whose members are like [PoolWithFunc].
type MultiPoolWithFunc struct {
	multiMethods
	router *router[any]
}

// NewMultiPoolWithFunc is like [NewMultiPool], for members that call fn.
func NewMultiPoolWithFunc(size, sizePerPool int, fn func(any), lbs LoadBalancingStrategy, options ...Option) (*MultiPoolWithFunc, error) {
	r, err := newRouter(size, lbs, func() (submitter[any], poolMethods, error) { return newFuncSubmitter(sizePerPool, fn, options) })
	if err != nil {
		return nil, err
	}
	return &MultiPoolWithFunc{r.controls(), r}, nil
}

// A MultiPoolWithFuncGeneric is a [MultiPoolWithFunc] with a typed argument.
type MultiPoolWithFuncGeneric[T any] struct {
	multiMethods
	router *router[T]
}

// NewMultiPoolWithFuncGeneric is like [NewMultiPool], for members that call fn.
func NewMultiPoolWithFuncGeneric[T any](size, sizePerPool int, fn func(T), lbs LoadBalancingStrategy, options ...Option) (*MultiPoolWithFuncGeneric[T], error) {
	r, err := newRouter(size, lbs, func() (submitter[T], poolMethods, error) { return newFuncSubmitter(sizePerPool, fn, options) })
	if err != nil {
		return nil, err
	}
	return &MultiPoolWithFuncGeneric[T]{r.controls(), r}, nil
}

// multiMethods keeps forage's own methods one level down; see poolMethods. Those of
// ants are declared on each multi-pool type itself, as they are there.
type multiMethods struct{ multi *memberSet }

func (r *router[T]) controls() multiMethods { return multiMethods{&r.memberSet} }

// Wait is [Pool.Wait] for all members at once.
func (mp multiMethods) Wait(ctx context.Context) error { return mp.multi.wait(ctx) }

// Longest is [Pool.Longest] over all members.
func (mp multiMethods) Longest(n int) []RunningTask { return longest(n, mp.multi.all()...) }

// Stats returns the sum of [Pool.Stats] over the members. A P's Interval is the
// shortest that any member has there.
func (mp multiMethods) Stats() Stats { return mp.multi.stats() }

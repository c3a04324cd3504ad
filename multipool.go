package forage

import "context"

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
	*multi[func()]
}

// NewMultiPool returns a multi-pool of size members, each a pool of sizePerPool
// with the given options.
func NewMultiPool(size, sizePerPool int, lbs LoadBalancingStrategy, options ...Option) (*MultiPool, error) {
	m, err := newMulti(size, sizePerPool, call, lbs, options)
	if err != nil {
		return nil, err
	}
	return &MultiPool{m}, nil
}

// Submit is [Pool.Submit] on the member that the strategy chooses.
func (mp *MultiPool) Submit(task func()) error {
	return mp.submit(context.Background(), task)
}

// SubmitContext is [Pool.SubmitContext] on the member that the strategy chooses.
func (mp *MultiPool) SubmitContext(ctx context.Context, task func()) error {
	return mp.submit(ctx, task)
}

// TrySubmit is [Pool.TrySubmit] on the member that the strategy chooses.
func (mp *MultiPool) TrySubmit(task func()) error {
	return mp.trySubmit(task)
}

// SubmitBatch is like [Pool.SubmitBatch]. It cuts tasks into as many runs as there
// are members, and the strategy chooses a member for each.
func (mp *MultiPool) SubmitBatch(ctx context.Context, tasks []func()) (accepted int, err error) {
	return mp.submitBatch(ctx, tasks)
}

// A MultiPoolWithFunc is a [MultiPool] whose members are like [PoolWithFunc].
type MultiPoolWithFunc struct {
	multiInvoker[any]
}

// NewMultiPoolWithFunc is like [NewMultiPool], for members that call fn.
func NewMultiPoolWithFunc(size, sizePerPool int, fn func(any), lbs LoadBalancingStrategy, options ...Option) (*MultiPoolWithFunc, error) {
	m, err := newMulti(size, sizePerPool, fn, lbs, options)
	if err != nil {
		return nil, err
	}
	return &MultiPoolWithFunc{multiInvoker[any]{m}}, nil
}

// A MultiPoolWithFuncGeneric is a [MultiPoolWithFunc] with a typed argument.
type MultiPoolWithFuncGeneric[T any] struct {
	multiInvoker[T]
}

// NewMultiPoolWithFuncGeneric is like [NewMultiPool], for members that call fn.
func NewMultiPoolWithFuncGeneric[T any](size, sizePerPool int, fn func(T), lbs LoadBalancingStrategy, options ...Option) (*MultiPoolWithFuncGeneric[T], error) {
	m, err := newMulti(size, sizePerPool, fn, lbs, options)
	if err != nil {
		return nil, err
	}
	return &MultiPoolWithFuncGeneric[T]{multiInvoker[T]{m}}, nil
}

// A multiInvoker gives a multi the method names of the function pools.
type multiInvoker[T any] struct {
	*multi[T]
}

// Invoke is [PoolWithFunc.Invoke] on the member that the strategy chooses.
func (mp *multiInvoker[T]) Invoke(args T) error {
	return mp.submit(context.Background(), args)
}

// InvokeContext is to Invoke as [MultiPool.SubmitContext] is to Submit.
func (mp *multiInvoker[T]) InvokeContext(ctx context.Context, args T) error {
	return mp.submit(ctx, args)
}

// TryInvoke is to Invoke as [MultiPool.TrySubmit] is to Submit.
func (mp *multiInvoker[T]) TryInvoke(args T) error {
	return mp.trySubmit(args)
}

// InvokeBatch is to Invoke as [MultiPool.SubmitBatch] is to Submit.
func (mp *multiInvoker[T]) InvokeBatch(ctx context.Context, args []T) (accepted int, err error) {
	return mp.submitBatch(ctx, args)
}

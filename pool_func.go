package forage

import "context"

// A PoolWithFunc is like a [Pool], but runs one function on many arguments.
type PoolWithFunc struct {
	invoker[any]
}

// NewPoolWithFunc returns a pool that runs at most size calls of pf at once, or
// any number if size is zero or less.
func NewPoolWithFunc(size int, pf func(any), options ...Option) (*PoolWithFunc, error) {
	c, err := newCore(size, pf, options)
	if err != nil {
		return nil, err
	}
	return &PoolWithFunc{invoker[any]{c}}, nil
}

// A PoolWithFuncGeneric is a [PoolWithFunc] with a typed argument, which Invoke
// passes on without allocating.
type PoolWithFuncGeneric[T any] struct {
	invoker[T]
}

// NewPoolWithFuncGeneric returns a pool that runs at most size calls of pf at
// once, or any number if size is zero or less.
func NewPoolWithFuncGeneric[T any](size int, pf func(T), options ...Option) (*PoolWithFuncGeneric[T], error) {
	c, err := newCore(size, pf, options)
	if err != nil {
		return nil, err
	}
	return &PoolWithFuncGeneric[T]{invoker[T]{c}}, nil
}

// An invoker gives a core the method names of the function pools.
type invoker[T any] struct {
	*core[T]
}

// Invoke calls the pool's function on a worker with a copy of arg, which may be
// nil or zero. It waits and fails as [Pool.Submit] does.
func (p *invoker[T]) Invoke(arg T) error {
	if p.offer(arg) {
		return nil
	}
	return p.submitWaiting(arg)
}

// InvokeContext is to Invoke as [Pool.SubmitContext] is to Submit.
func (p *invoker[T]) InvokeContext(ctx context.Context, arg T) error {
	return p.tally(p.submitContext(ctx, arg))
}

// TryInvoke is to Invoke as [Pool.TrySubmit] is to Submit.
func (p *invoker[T]) TryInvoke(arg T) error {
	return p.tally(p.trySubmit(arg))
}

// InvokeBatch is to Invoke as [Pool.SubmitBatch] is to Submit.
func (p *invoker[T]) InvokeBatch(ctx context.Context, args []T) (accepted int, err error) {
	accepted, err = p.submitBatch(ctx, args)
	return accepted, p.tally(err)
}

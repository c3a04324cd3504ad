package forage

//go:generate go run ./internal/forward pool_func_methods.go

// A PoolWithFunc is like a [Pool], but runs one function on many arguments.
type PoolWithFunc struct {
	controls
	door door[any]
}

// NewPoolWithFunc returns a pool that runs at most size calls of pf at once, or
// any number if size is zero or less.
func NewPoolWithFunc(size int, pf func(any), options ...Option) (*PoolWithFunc, error) {
	d, c, err := newFuncDoor(size, pf, options)
	if err != nil {
		return nil, err
	}
	return &PoolWithFunc{c, d}, nil
}

// A PoolWithFuncGeneric is a [PoolWithFunc] with a typed argument, which Invoke
// passes on without allocating.
type PoolWithFuncGeneric[T any] struct {
	controls
	door door[T]
}

// NewPoolWithFuncGeneric returns a pool that runs at most size calls of pf at
// once, or any number if size is zero or less.
func NewPoolWithFuncGeneric[T any](size int, pf func(T), options ...Option) (*PoolWithFuncGeneric[T], error) {
	d, c, err := newFuncDoor(size, pf, options)
	if err != nil {
		return nil, err
	}
	return &PoolWithFuncGeneric[T]{c, d}, nil
}

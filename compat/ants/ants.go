// Package ants stands in for github.com/panjf2000/ants/v2, so that one line in
// go.mod moves a whole build to forage, dependencies included:
//
//	replace github.com/panjf2000/ants/v2 => github.com/forage/forage/compat/ants VERSION
//
// It has the names of ants v2.12.1 and no others. Its types, errors and default
// pool are those of package forage, where they are documented, so a pool made
// by a dependency is a *forage.Pool with all of its methods.
//
// Do not import this package by its own path: the go command does not let one
// module serve under two. Code that you can edit should import forage.
package ants

import (
	"context"
	"time"

	"github.com/forage/forage"
)

// Defaults, states and strategies, with the values they have in forage.
const (
	DefaultAntsPoolSize      = forage.DefaultAntsPoolSize
	DefaultCleanIntervalTime = forage.DefaultCleanIntervalTime

	OPENED = forage.OPENED
	CLOSED = forage.CLOSED

	RoundRobin = forage.RoundRobin
	LeastTasks = forage.LeastTasks
)

// The errors of forage. Each is equal to its namesake there.
var (
	ErrInvalidLoadBalancingStrategy = forage.ErrInvalidLoadBalancingStrategy
	ErrInvalidMultiPoolSize         = forage.ErrInvalidMultiPoolSize
	ErrInvalidPoolExpiry            = forage.ErrInvalidPoolExpiry
	ErrInvalidPoolIndex             = forage.ErrInvalidPoolIndex
	ErrInvalidPreAllocSize          = forage.ErrInvalidPreAllocSize
	ErrLackPoolFunc                 = forage.ErrLackPoolFunc
	ErrPoolClosed                   = forage.ErrPoolClosed
	ErrPoolOverload                 = forage.ErrPoolOverload
	ErrTimeout                      = forage.ErrTimeout
)

type (
	// Pool is [forage.Pool].
	Pool = forage.Pool
	// PoolWithFunc is [forage.PoolWithFunc].
	PoolWithFunc = forage.PoolWithFunc
	// PoolWithFuncGeneric is [forage.PoolWithFuncGeneric].
	PoolWithFuncGeneric[T any] = forage.PoolWithFuncGeneric[T]
	// MultiPool is [forage.MultiPool].
	MultiPool = forage.MultiPool
	// MultiPoolWithFunc is [forage.MultiPoolWithFunc].
	MultiPoolWithFunc = forage.MultiPoolWithFunc
	// MultiPoolWithFuncGeneric is [forage.MultiPoolWithFuncGeneric].
	MultiPoolWithFuncGeneric[T any] = forage.MultiPoolWithFuncGeneric[T]
	// LoadBalancingStrategy is [forage.LoadBalancingStrategy].
	LoadBalancingStrategy = forage.LoadBalancingStrategy
	// Logger is [forage.Logger].
	Logger = forage.Logger
	// Option is [forage.Option].
	Option = forage.Option
	// Options is [forage.Options].
	Options = forage.Options
)

// NewPool calls [forage.NewPool].
func NewPool(size int, options ...Option) (*Pool, error) {
	return forage.NewPool(size, options...)
}

// NewPoolWithFunc calls [forage.NewPoolWithFunc].
func NewPoolWithFunc(size int, fn func(any), options ...Option) (*PoolWithFunc, error) {
	return forage.NewPoolWithFunc(size, fn, options...)
}

// NewPoolWithFuncGeneric calls [forage.NewPoolWithFuncGeneric].
func NewPoolWithFuncGeneric[T any](size int, fn func(T), options ...Option) (*PoolWithFuncGeneric[T], error) {
	return forage.NewPoolWithFuncGeneric(size, fn, options...)
}

// NewMultiPool calls [forage.NewMultiPool].
func NewMultiPool(size, sizePerPool int, lbs LoadBalancingStrategy, options ...Option) (*MultiPool, error) {
	return forage.NewMultiPool(size, sizePerPool, lbs, options...)
}

// NewMultiPoolWithFunc calls [forage.NewMultiPoolWithFunc].
func NewMultiPoolWithFunc(size, sizePerPool int, fn func(any), lbs LoadBalancingStrategy, options ...Option) (*MultiPoolWithFunc, error) {
	return forage.NewMultiPoolWithFunc(size, sizePerPool, fn, lbs, options...)
}

// NewMultiPoolWithFuncGeneric calls [forage.NewMultiPoolWithFuncGeneric].
func NewMultiPoolWithFuncGeneric[T any](size, sizePerPool int, fn func(T), lbs LoadBalancingStrategy, options ...Option) (*MultiPoolWithFuncGeneric[T], error) {
	return forage.NewMultiPoolWithFuncGeneric(size, sizePerPool, fn, lbs, options...)
}

// WithDisablePurge calls [forage.WithDisablePurge].
func WithDisablePurge(disable bool) Option { return forage.WithDisablePurge(disable) }

// WithExpiryDuration calls [forage.WithExpiryDuration].
func WithExpiryDuration(d time.Duration) Option { return forage.WithExpiryDuration(d) }

// WithLogger calls [forage.WithLogger].
func WithLogger(logger Logger) Option { return forage.WithLogger(logger) }

// WithMaxBlockingTasks calls [forage.WithMaxBlockingTasks].
func WithMaxBlockingTasks(n int) Option { return forage.WithMaxBlockingTasks(n) }

// WithNonblocking calls [forage.WithNonblocking].
func WithNonblocking(nonblocking bool) Option { return forage.WithNonblocking(nonblocking) }

// WithOptions calls [forage.WithOptions].
func WithOptions(options Options) Option { return forage.WithOptions(options) }

// WithPanicHandler calls [forage.WithPanicHandler].
func WithPanicHandler(handler func(any)) Option { return forage.WithPanicHandler(handler) }

// WithPreAlloc calls [forage.WithPreAlloc].
func WithPreAlloc(preAlloc bool) Option { return forage.WithPreAlloc(preAlloc) }

// Submit calls [forage.Submit].
func Submit(task func()) error { return forage.Submit(task) }

// Cap calls [forage.Cap].
func Cap() int { return forage.Cap() }

// Free calls [forage.Free].
func Free() int { return forage.Free() }

// Running calls [forage.Running].
func Running() int { return forage.Running() }

// Release calls [forage.Release].
func Release() { forage.Release() }

// ReleaseContext calls [forage.ReleaseContext].
func ReleaseContext(ctx context.Context) error { return forage.ReleaseContext(ctx) }

// ReleaseTimeout calls [forage.ReleaseTimeout].
func ReleaseTimeout(timeout time.Duration) error { return forage.ReleaseTimeout(timeout) }

// Reboot calls [forage.Reboot].
func Reboot() { forage.Reboot() }

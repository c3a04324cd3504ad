package contract

// Most of these tests run in a
// testing/synctest bubble, which makes three things exact. After
// synctest.Wait the pool has done all that it will ever do unprompted. A lost
// wake-up is a deadlock, reported at once. And a goroutine that outlives the
// test fails it.

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// controls are the methods that all six pool types spell alike.
type controls interface {
	Cap() int
	Free() int
	Running() int
	Waiting() int
	IsClosed() bool
	Tune(size int)
	Reboot()
	ReleaseTimeout(time.Duration) error
	ReleaseContext(context.Context) error
	Wait(context.Context) error
	Stats() forage.Stats
}

// A subject is a pool of any type, under the method names of Pool. A function
// pool gets the task as its argument, and calls it.
type subject struct {
	controls
	Submit        func(func()) error
	TrySubmit     func(func()) error
	SubmitContext func(context.Context, func()) error
	SubmitBatch   func(context.Context, []func()) (int, error)
}

// noContext is the nil context, with which ReleaseContext does not wait.
var noContext context.Context

// Release closes the pool without waiting. Multi-pools have no such method.
func (s *subject) Release() {
	if p, ok := s.controls.(interface{ Release() }); ok {
		p.Release()
		return
	}
	_ = s.ReleaseContext(noContext)
}

type submitter interface {
	controls
	Submit(func()) error
	TrySubmit(func()) error
	SubmitContext(context.Context, func()) error
	SubmitBatch(context.Context, []func()) (int, error)
}

func ofSubmitter(p submitter, err error) (*subject, error) {
	if err != nil {
		return nil, err
	}
	return &subject{p, p.Submit, p.TrySubmit, p.SubmitContext, p.SubmitBatch}, nil
}

type invoker[T any] interface {
	controls
	Invoke(T) error
	TryInvoke(T) error
	InvokeContext(context.Context, T) error
	InvokeBatch(context.Context, []T) (int, error)
}

func ofGeneric(p invoker[func()], err error) (*subject, error) {
	if err != nil {
		return nil, err
	}
	return &subject{p, p.Invoke, p.TryInvoke, p.InvokeContext, p.InvokeBatch}, nil
}

func ofAny(p invoker[any], err error) (*subject, error) {
	if err != nil {
		return nil, err
	}
	return &subject{
		controls:      p,
		Submit:        func(f func()) error { return p.Invoke(f) },
		TrySubmit:     func(f func()) error { return p.TryInvoke(f) },
		SubmitContext: func(ctx context.Context, f func()) error { return p.InvokeContext(ctx, f) },
		SubmitBatch: func(ctx context.Context, fs []func()) (int, error) {
			args := make([]any, len(fs))
			for i, f := range fs {
				args[i] = f
			}
			defer clear(args) // the slice is the caller's again
			return p.InvokeBatch(ctx, args)
		},
	}, nil
}

func call(f func()) { f() }
func callAny(f any) { f.(func())() }

// A shape is what a constructor is given. Single pools read only the size.
type shape struct {
	members, size int
	strategy      forage.LoadBalancingStrategy
}

// A kind is one of the six pool types.
type kind struct {
	name  string
	multi bool
	build func(shape, ...forage.Option) (*subject, error)
}

var kinds = []kind{
	{"Pool", false, func(s shape, o ...forage.Option) (*subject, error) {
		return ofSubmitter(forage.NewPool(s.size, o...))
	}},
	{"PoolWithFunc", false, func(s shape, o ...forage.Option) (*subject, error) {
		return ofAny(forage.NewPoolWithFunc(s.size, callAny, o...))
	}},
	{"PoolWithFuncGeneric", false, func(s shape, o ...forage.Option) (*subject, error) {
		return ofGeneric(forage.NewPoolWithFuncGeneric(s.size, call, o...))
	}},
	{"MultiPool", true, func(s shape, o ...forage.Option) (*subject, error) {
		return ofSubmitter(forage.NewMultiPool(s.members, s.size, s.strategy, o...))
	}},
	{"MultiPoolWithFunc", true, func(s shape, o ...forage.Option) (*subject, error) {
		return ofAny(forage.NewMultiPoolWithFunc(s.members, s.size, callAny, s.strategy, o...))
	}},
	{"MultiPoolWithFuncGeneric", true, func(s shape, o ...forage.Option) (*subject, error) {
		return ofGeneric(forage.NewMultiPoolWithFuncGeneric(s.members, s.size, call, s.strategy, o...))
	}},
}

// alone is the shape of a single pool, or of a multi-pool with one member,
// which must then keep every promise of a single pool.
func alone(size int) shape { return shape{1, size, forage.RoundRobin} }

// open returns a pool that is released and drained when the test ends.
func (k kind) open(t *testing.T, size int, options ...forage.Option) *subject {
	t.Helper()
	return k.openShape(t, alone(size), options...)
}

func (k kind) openShape(t *testing.T, s shape, options ...forage.Option) *subject {
	t.Helper()
	p, err := k.build(s, options...)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.Release()
		drain(t, p)
	})
	return p
}

// openPool is open for the tests that need a *forage.Pool.
func openPool(t *testing.T, size int, options ...forage.Option) (*forage.Pool, *subject) {
	t.Helper()
	s := kinds[0].open(t, size, options...)
	return s.controls.(*forage.Pool), s
}

// eachKind runs test in a bubble for each of the six pool types.
func eachKind(t *testing.T, test func(*testing.T, kind)) { inBubbles(t, kinds, test) }

// eachMulti runs test in a bubble for each of the three multi-pools.
func eachMulti(t *testing.T, test func(*testing.T, kind)) { inBubbles(t, kinds[3:], test) }

func inBubbles(t *testing.T, kinds []kind, test func(*testing.T, kind)) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, k) })
		})
	}
}

// eachKindLive is eachKind on the real clock, for tests that keep a goroutine
// runnable throughout: a bubble's clock would stand still.
func eachKindLive(t *testing.T, test func(*testing.T, kind)) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) { test(t, k) })
	}
}

// patience bounds the wait for something that must happen. Only a failing
// test waits this long.
const patience = 2 * time.Minute

// drain waits until p has no task.
func drain(t *testing.T, p interface{ Wait(context.Context) error }) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	require.NoError(t, p.Wait(ctx), "the pool did not drain")
}

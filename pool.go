package forage

import (
	"context"
	"sync"
	"time"

	"github.com/forage/forage/internal/hook"
)

// A Pool runs tasks on reused goroutines, at most Cap of them at once. Its
// methods may be called from any goroutine, tasks included. A Pool is a handle:
// a copy refers to the same pool.
type Pool struct {
	poolMethods
	*poolState // has Do, Call, Acquire and Sub; see poolMethods for why they lie one level down
	submitter  submitter[func()]
	hookHandle
}

// NewPool returns a pool that runs at most size tasks at once, or any number if
// size is zero or less. It starts no goroutine.
func NewPool(size int, options ...Option) (*Pool, error) {
	opts, err := resolve(size, options)
	if err != nil {
		return nil, err
	}
	return newPool(newPoolState(newRoot(size, call, opts), nil)), nil
}

func newPool(ps *poolState) *Pool {
	p := &Pool{poolMethods{ps.core}, ps, submitter[func()]{state: ps}, hook.NewHandle[*Pool](poolHooks{ps})}
	if ps.plain {
		p.submitter.sched = ps.sched
	}
	return p
}

// made reports whether p came from NewPool or Sub.
func (p *Pool) made() bool { return p != nil && p.poolState != nil }

func call(task func()) {
	if task != nil {
		task()
	}
}

// Submit runs task on a worker. If the pool is full it waits for room, or
// returns [ErrPoolOverload] if the options forbid waiting. On a released pool it
// returns [ErrPoolClosed]. The task runs once if the error is nil, and never
// otherwise. A nil task does nothing.
//
// A task that submits to its own full pool waits like any other caller, and if
// all tasks do so they wait forever. See [Pool.TrySubmit] and [Join].
func (p *Pool) Submit(task func()) error {
	if s := p.submitter.sched; s != nil && s.submitFast(task) {
		return nil
	}
	return p.submitter.submitSlow(task)
}

// SubmitContext is like Submit, but stops waiting for room once ctx is done, and
// then returns ctx.Err(). It submits nothing if ctx is done already. The context
// has no effect on a task that has been accepted. Here and throughout the package,
// a nil context is one that is never done; only ReleaseContext reads it otherwise.
func (p *Pool) SubmitContext(ctx context.Context, task func()) error {
	return p.submitter.countRefusal(p.submitter.submit(ctx, task, true))
}

// TrySubmit is like Submit, but never waits: on a full pool it returns
// [ErrPoolOverload].
func (p *Pool) TrySubmit(task func()) error {
	return p.submitter.countRefusal(p.submitter.submit(context.Background(), task, false))
}

// SubmitBatch submits tasks in order, as SubmitContext would one by one, but
// admits and queues as many at a time as there is room for. The batch may be
// larger than the pool. Exactly tasks[:accepted] run, and err is nil if that is
// all of them, as it is for an empty batch. The pool does not keep the slice.
func (p *Pool) SubmitBatch(ctx context.Context, tasks []func()) (accepted int, err error) {
	accepted, err = p.submitter.submitBatch(ctx, tasks)
	return accepted, p.submitter.countRefusal(err)
}

// defaultPool serves the package-level functions and nothing else: libraries
// release it in init.
var defaultPool = sync.OnceValue(func() *Pool {
	p, _ := NewPool(DefaultAntsPoolSize) // Only options can be wrong.
	return p
})

// Submit calls [Pool.Submit] on the default pool.
func Submit(task func()) error { return defaultPool().Submit(task) }

// Running calls [Pool.Running] on the default pool.
func Running() int { return defaultPool().Running() }

// Cap calls [Pool.Cap] on the default pool.
func Cap() int { return defaultPool().Cap() }

// Free calls [Pool.Free] on the default pool.
func Free() int { return defaultPool().Free() }

// Release calls [Pool.Release] on the default pool.
func Release() { defaultPool().Release() }

// ReleaseTimeout calls [Pool.ReleaseTimeout] on the default pool.
func ReleaseTimeout(timeout time.Duration) error { return defaultPool().ReleaseTimeout(timeout) }

// ReleaseContext calls [Pool.ReleaseContext] on the default pool.
func ReleaseContext(ctx context.Context) error { return defaultPool().ReleaseContext(ctx) }

// Reboot calls [Pool.Reboot] on the default pool.
func Reboot() { defaultPool().Reboot() }

package numa

import (
	"context"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

// An inner is the forage pool inside a Pool. It passes each task to one function.
type inner interface {
	Invoke(task func()) error
	InvokeContext(ctx context.Context, task func()) error
	TryInvoke(task func()) error
	InvokeBatch(ctx context.Context, tasks []func()) (accepted int, err error)

	Wait(context.Context) error
	Stats() forage.Stats
	Longest(n int) []forage.RunningTask
	Tune(size int)
	Cap() int
	Running() int
	Free() int
	Waiting() int
	IsClosed() bool
	Release()
	ReleaseTimeout(time.Duration) error
	ReleaseContext(context.Context) error
	Reboot()
}

// newInner returns a function pool, in which guarding a task allocates nothing. But
// Longest would name run for all its tasks, so with timings it returns a timed.
func newInner(size int, run func(task func()), options []forage.Option) (inner, error) {
	p, err := forage.NewPool(size, options...)
	if err != nil {
		return nil, err
	}
	if hook.PoolOf(p).Timed() {
		return timed{p, run}, nil
	}
	p.Release()
	return forage.NewPoolWithFuncGeneric(size, run, options...)
}

// A timed submits each call of run under the name of its task.
type timed struct {
	*forage.Pool
	run func(task func())
}

func (p timed) Invoke(task func()) error { return p.InvokeContext(context.Background(), task) }

func (p timed) InvokeContext(ctx context.Context, task func()) error {
	return hook.As(p.Pool, task).SubmitContext(ctx, func() { p.run(task) })
}

func (p timed) TryInvoke(task func()) error {
	return hook.As(p.Pool, task).TrySubmit(func() { p.run(task) })
}

func (p timed) InvokeBatch(ctx context.Context, tasks []func()) (accepted int, err error) {
	if len(tasks) == 0 {
		return p.SubmitBatch(ctx, nil)
	}
	for i, task := range tasks {
		if err := p.InvokeContext(ctx, task); err != nil {
			return i, err
		}
	}
	return len(tasks), nil
}

package numa

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
)

// A Pool is the pool of one node. It is a forage pool, with the promises and
// errors of [forage.Pool], whose workers are pinned to the node's CPUs. No
// other pool's workers take its tasks.
//
// If the process loses every CPU of the node, tasks accepted before a worker
// noticed still run. They are logged to the pool's Logger and counted in
// [Pool.Unpinned], and submitting fails with [ErrPinFailed] until a CPU comes back.
type Pool struct {
	inner   inner
	guard   guard
	maxSize int
	refused atomic.Uint64 // submit calls turned away on the guard's word
}

func newPool(node Node, pinning bool, size, maxSize int, options []forage.Option) (*Pool, error) {
	p := &Pool{guard: guard{node: node, logger: log.Default()}, maxSize: maxSize}
	run := call
	if pinning {
		run = p.guard.run
		// This goes last, because WithOptions replaces what came before it.
		options = append(options[:len(options):len(options)], func(o *forage.Options) {
			hook.Of(o).Enter = p.guard.enter
			hook.Of(o).LockedThreads = true
			if o.Logger != nil {
				p.guard.logger = o.Logger
			}
		})
	}
	var err error
	if p.inner, err = newInner(size, run, options); err != nil {
		return nil, err
	}
	return p, nil
}

// Node returns the ID of the pool's node.
func (p *Pool) Node() int { return p.guard.node.ID }

// Err returns nil unless a worker has failed to pin itself and pinning fails
// still. The error then wraps [ErrPinFailed], and is what submitting returns.
func (p *Pool) Err() error { return p.guard.check() }

// admit returns Err for a submit call, but leaves a closed pool to say so.
func (p *Pool) admit() error {
	err := p.Err()
	if err == nil || p.IsClosed() {
		return nil
	}
	p.refused.Add(1)
	return err
}

// Submit runs task on the node, waiting for room as [forage.Pool.Submit] does.
func (p *Pool) Submit(task func()) error {
	if err := p.admit(); err != nil {
		return err
	}
	return p.inner.Invoke(task)
}

// SubmitContext is Submit, but stops waiting for room when ctx is done.
func (p *Pool) SubmitContext(ctx context.Context, task func()) error {
	if err := p.admit(); err != nil {
		return err
	}
	return p.inner.InvokeContext(ctx, task)
}

// TrySubmit is Submit, but returns [forage.ErrPoolOverload] instead of waiting.
func (p *Pool) TrySubmit(task func()) error {
	if err := p.admit(); err != nil {
		return err
	}
	return p.inner.TryInvoke(task)
}

// SubmitBatch submits tasks as [forage.Pool.SubmitBatch] does: the first
// accepted of them run, and err says why the rest do not.
func (p *Pool) SubmitBatch(ctx context.Context, tasks []func()) (accepted int, err error) {
	if err := p.admit(); err != nil {
		return 0, err
	}
	return p.inner.InvokeBatch(ctx, tasks)
}

// Wait waits for the accepted tasks as [forage.Pool.Wait] does.
func (p *Pool) Wait(ctx context.Context) error { return p.inner.Wait(ctx) }

// Stats returns the pool's counters. A call refused with [ErrPinFailed] counts under
// RejectedClosed, for the pool takes no task meanwhile.
func (p *Pool) Stats() forage.Stats {
	s := p.inner.Stats()
	refused := p.refused.Load()
	s.Rejected += refused
	s.RejectedClosed += refused
	return s
}

// Longest returns the tasks that have been running longest, as [forage.Pool.Longest] does.
func (p *Pool) Longest(n int) []forage.RunningTask { return p.inner.Longest(n) }

// Unpinned returns the number of finished tasks that began or ended free to run
// off the pool's node. It stays zero where [Topology.Pinning] reports false.
func (p *Pool) Unpinned() uint64 { return p.guard.unpinned.Load() }

// Tune changes the pool's size as [forage.Pool.Tune] does. A size that
// [Topology.NewPools] would refuse gives the same error, and changes nothing.
func (p *Pool) Tune(size int) error {
	if err := checkPoolSize(size, p.maxSize); err != nil {
		return err
	}
	p.inner.Tune(size)
	return nil
}

func checkPoolSize(size, maxSize int) error {
	if size < 1 || size > maxSize {
		return fmt.Errorf("%w %d: a node's pool has 1 to %d workers here", ErrInvalidSize, size, maxSize)
	}
	return nil
}

// Cap returns the pool's size.
func (p *Pool) Cap() int { return p.inner.Cap() }

// Running returns the number of workers, idle ones included.
func (p *Pool) Running() int { return p.inner.Running() }

// Free returns Cap minus Running.
func (p *Pool) Free() int { return p.inner.Free() }

// Waiting returns the number of blocked submitters.
func (p *Pool) Waiting() int { return p.inner.Waiting() }

// IsClosed reports whether the pool has been released.
func (p *Pool) IsClosed() bool { return p.inner.IsClosed() }

// Release closes the pool without waiting. Accepted tasks still run, pinned.
func (p *Pool) Release() { p.inner.Release() }

// ReleaseTimeout closes the pool and waits as [forage.Pool.ReleaseTimeout]
// does. Once it has returned nil, none of the pool's threads is pinned.
func (p *Pool) ReleaseTimeout(timeout time.Duration) error { return p.inner.ReleaseTimeout(timeout) }

// ReleaseContext is ReleaseTimeout, waiting until ctx is done.
func (p *Pool) ReleaseContext(ctx context.Context) error { return p.inner.ReleaseContext(ctx) }

// Reboot opens a released pool again, as [forage.Pool.Reboot] does.
func (p *Pool) Reboot() { p.inner.Reboot() }

// call runs a task. A nil one does nothing, as in any pool.
func call(task func()) {
	if task != nil {
		task()
	}
}

package numa

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/forage/forage"
)

// MaxWorkers bounds the sizes of one [Pools]' members, added up. Each worker
// holds a thread, and by default a Go program dies when it has 10,000 of them.
const MaxWorkers = 8192

// Pools is one [Pool] for each node that has CPUs. Its methods take a node's ID
// or [Local], and are safe for concurrent use.
type Pools struct {
	topology *Topology
	byIndex  []*Pool // parallel to topology.nodes; nil for a node without CPUs
	members  []*Pool // the others
}

// NewPools makes a pool of the given size and options for each node that has
// CPUs. The size is from 1 to [MaxWorkers] divided by the number of such nodes.
// It tries a pin on every node, and returns the error of the first that fails.
// Workers start on demand.
func (t *Topology) NewPools(size int, options ...forage.Option) (*Pools, error) {
	count := 0
	for _, node := range t.nodes {
		if len(node.CPUs) == 0 {
			continue
		}
		restore, err := t.PinNode(node.ID)
		if err != nil {
			return nil, fmt.Errorf("node %d: %w", node.ID, err)
		}
		restore()
		count++
	}
	if count == 0 {
		return nil, fmt.Errorf("%w: the topology did not come from Discover", ErrNoCPUs)
	}
	if err := checkPoolSize(size, MaxWorkers/count); err != nil {
		return nil, err
	}

	ps := &Pools{topology: t, byIndex: make([]*Pool, len(t.nodes))}
	for i, node := range t.nodes {
		if len(node.CPUs) == 0 {
			continue
		}
		p, err := newPool(node, t.pinning, size, MaxWorkers/count, options)
		if err != nil {
			ps.Release()
			return nil, err
		}
		ps.byIndex[i], ps.members = p, append(ps.members, p)
	}
	return ps, nil
}

// Pool returns a node's pool, or [ErrUnknownNode] or [ErrNoCPUs].
func (ps *Pools) Pool(node int) (*Pool, error) {
	i, err := ps.topology.runnable(node)
	if err != nil {
		return nil, err
	}
	return ps.byIndex[i], nil
}

// All returns the pools, by increasing node ID.
func (ps *Pools) All() []*Pool { return slices.Clone(ps.members) }

// Submit calls [Pool.Submit] on a node's pool.
func (ps *Pools) Submit(node int, task func()) error {
	p, err := ps.Pool(node)
	if err != nil {
		return err
	}
	return p.Submit(task)
}

// SubmitContext calls [Pool.SubmitContext] on a node's pool.
func (ps *Pools) SubmitContext(ctx context.Context, node int, task func()) error {
	p, err := ps.Pool(node)
	if err != nil {
		return err
	}
	return p.SubmitContext(ctx, task)
}

// TrySubmit calls [Pool.TrySubmit] on a node's pool.
func (ps *Pools) TrySubmit(node int, task func()) error {
	p, err := ps.Pool(node)
	if err != nil {
		return err
	}
	return p.TrySubmit(task)
}

// SubmitBatch calls [Pool.SubmitBatch] on a node's pool.
func (ps *Pools) SubmitBatch(ctx context.Context, node int, tasks []func()) (accepted int, err error) {
	p, err := ps.Pool(node)
	if err != nil {
		return 0, err
	}
	return p.SubmitBatch(ctx, tasks)
}

// Wait calls [Pool.Wait] on each pool in turn. It can miss a task that is
// submitted meanwhile, also by a task on another node.
func (ps *Pools) Wait(ctx context.Context) error {
	for _, p := range ps.members {
		if err := p.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Release closes every pool without waiting.
func (ps *Pools) Release() {
	for _, p := range ps.members {
		p.Release()
	}
}

// ReleaseTimeout calls [Pool.ReleaseTimeout] on all the pools at once, and joins
// their errors, each of which names its node.
func (ps *Pools) ReleaseTimeout(timeout time.Duration) error {
	return ps.releaseAll(func(p *Pool) error { return p.ReleaseTimeout(timeout) })
}

// ReleaseContext is ReleaseTimeout, waiting until ctx is done.
func (ps *Pools) ReleaseContext(ctx context.Context) error {
	return ps.releaseAll(func(p *Pool) error { return p.ReleaseContext(ctx) })
}

// releaseAll releases concurrently, so that no pool stays open while another
// waits for its tasks.
func (ps *Pools) releaseAll(release func(*Pool) error) error {
	errs := make([]error, len(ps.members))
	var wg sync.WaitGroup
	for i, p := range ps.members {
		wg.Go(func() {
			if err := release(p); err != nil {
				errs[i] = fmt.Errorf("node %d: %w", p.Node(), err)
			}
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}

// Reboot calls [Pool.Reboot] on each pool in turn.
func (ps *Pools) Reboot() {
	for _, p := range ps.members {
		p.Reboot()
	}
}

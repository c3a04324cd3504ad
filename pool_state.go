package forage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/pprof"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
	"github.com/forage/forage/internal/timing"
)

// A poolState is what a Pool knows of itself, whether it is a root or a sub-pool. If there
// is more to do around a task than to call it, it wraps the task. It never changes once it
// is in use, so a handle whose tasks differ has a copy.
type poolState struct {
	core *poolCore[func()]

	// These are the fields of core, which every task needs.
	sched   *scheduler[func()]
	line    *admit.Line[func()]
	opts    *Options
	timings *timing.Pool

	plain   bool            // tasks need no wrapping
	samples bool            // it may leave short tasks unwrapped; see package timing
	name    *hook.Name      // whose code its tasks run, if not their own
	labels  context.Context // the profiler labels of its tasks, if they differ from the workers'
	taskCtx context.Context // what its tasks run under, if an adaptive limit is to know

	job          *poolJob    // whose tasks it submits, or nil
	waitingJoins *prim.Int64 // Joins that wait for a slot of this pool; each counts itself
}

// newPoolState returns the state of c, whose parent is nil if it is a root.
func newPoolState(c *poolCore[func()], parent *poolState) *poolState {
	s, opts := c.sched, c.opts
	ps := &poolState{core: c, sched: s, line: c.Line, opts: opts, timings: c.timings, waitingJoins: new(prim.Int64)}
	switch {
	case parent == nil:
		ps.plain = !opts.wrapsTasks()
		if opts.timings && !opts.callerLabels && opts.floor == nil {
			ps.samples, s.sampler = true, ps
		}
	case opts.name == parent.opts.name:
		ps.labels = parent.labels
	default:
		ps.labels = nameLabel(opts.name)
		// A task of the sub may start a worker, which must not keep the label that it inherits.
		if !s.labeledSubs.Load() {
			s.labeledSubs.Store(true)
		}
	}
	if !ps.plain && !s.mayBeWrapped.Load() {
		s.mayBeWrapped.Store(true)
	}
	return ps
}

// maxDepth bounds how deeply sub-pools nest, since each task visits every level.
const maxDepth = 64

var errTooDeep = fmt.Errorf("forage: sub-pools nest at most %d deep", maxDepth)

// Sub returns a pool inside p's limit, whose tasks run on p's workers. At most size
// of them run at once; zero or less adds no limit of its own. Every call that takes
// a *Pool works on it, Sub included, to a depth of 64.
//
// While p is full, its waiting subs get equal slot time, however long their tasks
// are, with p's own callers as one more; but see [WithShare] and [WithPriority]. So a
// quiet tenant is served beside a loud one, and no slot idles while someone may use it.
//
// A sub starts with p's options, except its priority, share, backlog and adaptive limit.
// It has its own line: Nonblocking, MaxBlockingTasks and shedding judge that line alone. [WithBacklog]
// gives it a queue of accepted tasks too. Options about workers are an error, for it
// has none.
//
// If p sheds, subs that have only just begun to wait are judged as callers are, and
// under overload go newest first; so a sub for each request keeps p serving too. Other
// subs of their priority, and work that cannot be shed, then still get every fourth slot
// that comes free.
//
// Releasing a sub leaves p open. A sub is closed while p is, and p's Wait and
// ReleaseTimeout wait for its tasks. An idle sub needs no Release to be collected.
// Running, Waiting and Stats count its tasks and those of its subs, but no workers.
func (ps *poolState) Sub(size int, options ...Option) (*Pool, error) {
	switch {
	case ps == nil:
		return nil, errors.New("forage: Sub called on a Pool that NewPool did not make")
	case ps.line.IsClosed():
		return nil, ErrPoolClosed
	case ps.line.Depth() == maxDepth:
		return nil, errTooDeep
	}
	opts, err := resolveSub(ps.opts, size, options)
	if err != nil {
		return nil, err
	}
	c := &poolCore[func()]{Line: ps.line.NewSub(size, opts.admission()), sched: ps.sched, opts: opts}
	if opts.timings {
		c.timings = ps.sched.registry.NewSub(ps.timings, opts.name)
	}
	return newPool(newPoolState(c, ps)), nil
}

// withTaskContext returns a handle on p's pool whose tasks tell an adaptive limit if ctx is
// done when they end.
func (p *Pool) withTaskContext(ctx context.Context) *Pool {
	if p.line.Adaptive() == nil || ctx.Done() == nil {
		return p
	}
	ps := *p.poolState
	ps.taskCtx = ctx
	return newPool(&ps)
}

// nameLabel returns the profiler labels of a pool's goroutines.
func nameLabel(name string) context.Context {
	if name == "" {
		return context.Background()
	}
	return pprof.WithLabels(context.Background(), pprof.Labels(prim.PoolLabel, name))
}

// addLabel adds the name of the pool, which must have one, to the calling goroutine's
// profiler labels. It returns the labels from before.
func (ps *poolState) addLabel() prim.Labels {
	old := prim.CurrentLabels()
	old.SetWith(cmp.Or(ps.labels, ps.sched.labels))
	return old
}

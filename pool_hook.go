package forage

import (
	"context"

	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
)

// The alias keeps the field that Pool embeds unexported.
type hookHandle = hook.Handle[*Pool]

// poolHooks is a poolState as a hook.Pool. The methods are not on poolState itself,
// where Pool would export them.
type poolHooks struct{ ps *poolState }

func (h poolHooks) Timed() bool        { return h.ps.timings != nil }
func (h poolHooks) Limit() int         { return h.ps.line.LeastSize() }
func (h poolHooks) StrictLimit() bool  { return h.ps.opts.strictLimit }
func (h poolHooks) CallerLabels() bool { return h.ps.opts.callerLabels }
func (h poolHooks) Adaptive() bool     { return h.ps.line.Adaptive() != nil }

func (h poolHooks) Rename(name *hook.Name) *Pool {
	ps := *h.ps
	ps.name, ps.samples = name, false
	return newPool(&ps)
}

func (h poolHooks) NewJob(work func()) hook.Job {
	j := new(poolJob)
	j.init(h.ps, workFunc(work))
	return j
}

func (h poolHooks) Do(ctx context.Context, f func(hook.Outcome)) error {
	t := &inlineTask{pool: h.ps}
	return t.do(ctx, prim.CodeOf(f), func() { f(&t.adaptive) })
}

func (h poolHooks) Acquire(ctx context.Context) (hook.Outcome, func(), error) {
	var held struct {
		inlineTask
		released prim.Bool
	}
	held.pool = h.ps
	err := held.begin(ctx, h.ps.name, 0, true)
	if err != nil {
		return nil, nil, err
	}
	return &held.adaptive, func() {
		if !held.released.Swap(true) {
			held.end(ctx)
		}
	}, nil
}

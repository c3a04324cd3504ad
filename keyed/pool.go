package keyed

import (
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/internal/hook"
	"github.com/forage/forage/internal/prim"
)

// A pool is a queue's forage.Pool.
type pool struct {
	public *forage.Pool // nil unless NewPool made it
	labels bool         // each task is to run under its submitter's labels
}

func newPool(p *forage.Pool) pool {
	if p == nil || *p == (forage.Pool{}) {
		return pool{}
	}
	return pool{public: p, labels: prim.HaveLabels && hook.PoolOf(p).CallerLabels()}
}

func (p *pool) valid() bool  { return p.public != nil }
func (p *pool) closed() bool { return p.public.IsClosed() }

// newJob returns the job of a new entry. With timings, it also returns the name by
// which Longest knows that key.
func (p *pool) newJob(runner func()) (hook.Job, *hook.Name) {
	if !hook.PoolOf(p.public).Timed() {
		return hook.PoolOf(p.public).NewJob(runner), nil
	}
	name := new(hook.Name)
	return hook.PoolOf(hook.PoolOf(p.public).Rename(name)).NewJob(runner), name
}

// announce says which task a key with the given name, if any, is about to run.
func announce[F func() | func() time.Duration](name *hook.Name, task F) {
	if name != nil {
		name.SetCode(prim.CodeOf(task))
	}
}

// prepare returns what to queue under e for a task, which is retry if that is not nil.
// The pool sees only the runner, so a task has to carry its submitter's labels itself.
func (e *entry[K]) prepare(p *pool, task func(), retry func() time.Duration) func() {
	if retry == nil && !p.labels {
		return task
	}
	var labels prim.Labels
	if p.labels {
		labels = prim.CurrentLabels()
	}
	return func() {
		if p.labels {
			labels.SetInPool()
		}
		if retry == nil {
			announce(e.name, task)
			task()
			return
		}
		announce(e.name, retry)
		e.retryAfter = retry()
	}
}

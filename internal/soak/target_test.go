package soak

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

type controls interface {
	Cap() int
	Tune(size int)
	Release()
	ReleaseTimeout(time.Duration) error
	Reboot()
	Wait(context.Context) error
	Stats() forage.Stats
}

// A target is a pool that takes a rig's tasks by number.
type target struct {
	controls
	name        string
	submit, try func(id int) error
	batch       func(from, to int) (accepted int, err error)
}

// targets returns the pools of a soak. Their expiries are so short that
// workers come and go within a round, between rounds, or never.
func (r *rig) targets(t *testing.T) []*target {
	ids, tasks := make([]int, maxTasks), make([]func(), maxTasks)
	for id := range ids {
		ids[id], tasks[id] = id, func() { r.run(id) }
	}
	handler := forage.WithPanicHandler(func(any) { r.handled.Add(1) })
	closures := func(name string, size int, options ...forage.Option) *target {
		p, err := forage.NewPool(size, append(options, handler)...)
		require.NoError(t, err)
		return &target{p, name,
			func(id int) error {
				if id%stride == 0 {
					// Only the pool keeps this closure alive, and it gives the collector work.
					return p.Submit(func() { r.run(id) })
				}
				return p.Submit(tasks[id])
			},
			func(id int) error { return p.TrySubmit(tasks[id]) },
			func(from, to int) (int, error) { return p.SubmitBatch(t.Context(), tasks[from:to]) }}
	}
	numbers := func(name string, options ...forage.Option) *target {
		p, err := forage.NewPoolWithFuncGeneric(1, r.run, append(options, handler)...)
		require.NoError(t, err)
		return &target{p, name, p.Invoke, p.TryInvoke,
			func(from, to int) (int, error) { return p.InvokeBatch(t.Context(), ids[from:to]) }}
	}
	return []*target{
		closures("plain", 1, forage.WithExpiryDuration(time.Millisecond)),
		closures("backlog", 1, forage.WithBacklog(2000), forage.WithExpiryDuration(20*time.Millisecond)),
		closures("unlimited", -1, forage.WithExpiryDuration(5*time.Millisecond)),
		numbers("generic", forage.WithDisablePurge(true)),
	}
}

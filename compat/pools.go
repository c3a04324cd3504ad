package compat

import (
	"context"

	"github.com/panjf2000/ants/v2"

	"github.com/forage/forage"
)

var (
	_ Tunable = (*forage.Pool)(nil)
	_ Tunable = antsPool{}
)

func newForage(c Config) (Pool, error) {
	p, err := forage.NewPool(c.Size,
		forage.WithNonblocking(c.Nonblocking),
		forage.WithMaxBlockingTasks(c.MaxBlockingTasks),
		forage.WithExpiryDuration(c.ExpiryDuration),
		forage.WithPanicHandler(c.PanicHandler))
	if err != nil {
		return nil, err
	}
	return p, nil
}

// antsPool adds SubmitContext to an ants pool and translates its errors.
type antsPool struct{ *ants.Pool }

func newAnts(c Config) (Pool, error) {
	p, err := ants.NewPool(c.Size,
		ants.WithNonblocking(c.Nonblocking),
		ants.WithMaxBlockingTasks(c.MaxBlockingTasks),
		ants.WithExpiryDuration(c.ExpiryDuration),
		ants.WithPanicHandler(c.PanicHandler))
	if err != nil {
		return nil, fromAnts(err)
	}
	return antsPool{p}, nil
}

func (p antsPool) Submit(task func()) error {
	if err := p.Pool.Submit(task); err != nil {
		return fromAnts(err)
	}
	return nil
}

func (p antsPool) SubmitContext(ctx context.Context, task func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return p.Submit(task)
}

func (p antsPool) ReleaseContext(ctx context.Context) error {
	return fromAnts(p.Pool.ReleaseContext(ctx))
}

// fromAnts returns forage's twin of an ants error, and any other error as it is.
func fromAnts(err error) error {
	switch err {
	case ants.ErrPoolOverload:
		return forage.ErrPoolOverload
	case ants.ErrPoolClosed:
		return forage.ErrPoolClosed
	case ants.ErrInvalidPoolExpiry:
		return forage.ErrInvalidPoolExpiry
	}
	return err
}

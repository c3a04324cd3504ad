package forage

import "context"

// A door is how every pool type submits tasks of type T. Its methods leave the
// counting of a failure to tally, for a multi-pool may try a second door.
type door[T any] struct {
	core *core[T]
}

func newDoor[T any](size int, fn func(T), options []Option) (door[T], controls, error) {
	c, err := newCore(size, fn, options)
	return door[T]{core: c}, controls{additions{c}}, err
}

// submit submits one task.
func (d *door[T]) submit(ctx context.Context, task T, mayWait bool) error {
	if err := ctxErr(ctx); err != nil {
		return err
	}
	if d.core.offer(task) {
		return nil
	}
	return d.core.submit(ctx, task, mayWait)
}

// submitSlow is Submit or Invoke once offer has failed.
func (d *door[T]) submitSlow(task T) error {
	return d.tally(d.core.submit(context.Background(), task, true))
}

func (d *door[T]) submitBatch(ctx context.Context, tasks []T) (accepted int, err error) {
	return d.core.submitBatch(ctx, tasks)
}

// tally counts a failed submission, and returns its error.
func (d *door[T]) tally(err error) error {
	if err != nil {
		d.core.counts.rejected.Add(1)
	}
	return err
}

func (d *door[T]) inFlight() int64 { return d.core.inFlight() }

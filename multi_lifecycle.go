package forage

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Tune calls [Pool.Tune] on every member, so size is the size of each.
func (m *multi[T]) Tune(size int) {
	for _, c := range m.all() {
		c.Tune(size)
	}
}

// IsClosed reports whether the multi-pool has been released and not rebooted.
func (m *multi[T]) IsClosed() bool { return m != nil && m.closed.Load() }

// ReleaseTimeout is [Pool.ReleaseTimeout] for all members at once. If it gives up,
// the error names the members that were not done, and errors.Is matches it with
// [ErrTimeout] and context.DeadlineExceeded.
func (m *multi[T]) ReleaseTimeout(timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return m.ReleaseContext(ctx)
}

// ReleaseContext is [Pool.ReleaseContext] for all members at once. If it gives up,
// the error names the members that were not done, and wraps ctx.Err().
func (m *multi[T]) ReleaseContext(ctx context.Context) error {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	epoch, closed := m.epoch, m.closed.Load()
	m.closed.Store(true)
	for _, c := range m.members {
		c.close()
	}
	m.mu.Unlock()
	if closed {
		return ErrPoolClosed
	}
	var late lateError
	for i, c := range m.members {
		if err := c.awaitGone(ctx, epoch); err != nil {
			late.members, late.cause = append(late.members, i), err
		}
	}
	if late.cause != nil {
		return &late
	}
	return nil
}

// Reboot is [Pool.Reboot] for all members at once.
func (m *multi[T]) Reboot() {
	if m == nil {
		return
	}
	m.mu.Lock()
	epoch, closed := m.epoch, m.closed.Load()
	m.mu.Unlock()
	if !closed {
		return
	}
	for _, c := range m.members {
		c.awaitStopped(epoch)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.epoch != epoch {
		return
	}
	for _, c := range m.members {
		c.reopen(epoch)
	}
	m.epoch++
	m.turn.Store(1) // As in ants, the round resumes with the second member.
	m.closed.Store(false)
}

// Wait is [Pool.Wait] for all members at once.
func (m *multi[T]) Wait(ctx context.Context) error {
	for {
		// A task can submit to a member that has been waited for already.
		before := m.Stats().Submitted
		for _, c := range m.all() {
			if err := c.Wait(ctx); err != nil {
				return err
			}
		}
		if s := m.Stats(); s.Submitted == before && s.Completed == before {
			return nil
		}
		if err := ctxErr(ctx); err != nil {
			return err
		}
	}
}

// A lateError lists the members that a release gave up on.
type lateError struct {
	members []int
	cause   error
}

func (e *lateError) Error() string {
	parts := make([]string, len(e.members))
	for i, member := range e.members {
		parts[i] = fmt.Sprintf("pool %d: %v", member, e.cause)
	}
	return strings.Join(parts, " | ")
}

func (e *lateError) Unwrap() error { return e.cause }

func (e *lateError) Is(target error) bool {
	return target == ErrTimeout && e.cause == context.DeadlineExceeded
}

package forage

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/forage/forage/internal/admit"
	"github.com/forage/forage/internal/prim"
)

// A memberSet is the pools of a multi-pool, and all that does not depend on the type of
// task.
type memberSet struct {
	members []poolMethods
	closed  prim.Bool // written under mu

	mu    prim.Mutex // makes the members close and reopen together
	epoch uint64     // every member's epoch

	_    prim.CacheLinePad
	next prim.Uint64 // the round robin's position; advanced by submitters
	_    prim.CacheLinePad
}

// all returns the members.
func (m *memberSet) all() []poolMethods {
	if m == nil {
		return nil
	}
	return m.members
}

func (m *memberSet) sum(count func(poolMethods) int) (n int) {
	for _, member := range m.all() {
		n += count(member)
	}
	return n
}

func (m *memberSet) at(idx int, count func(poolMethods) int) (int, error) {
	if idx < 0 || idx >= len(m.all()) {
		return -1, ErrInvalidPoolIndex
	}
	return count(m.members[idx]), nil
}

func (m *memberSet) stats() (s Stats) {
	for _, member := range m.all() {
		s.add(member.Stats())
	}
	return s
}

// multi_methods.go documents the methods below.

func (m *memberSet) tune(size int) {
	for _, c := range m.all() {
		c.Tune(size)
	}
}

func (m *memberSet) isClosed() bool { return m != nil && m.closed.Load() }

func (m *memberSet) releaseTimeout(timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return m.releaseContext(ctx)
}

func (m *memberSet) releaseContext(ctx context.Context) error {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	epoch, closed := m.epoch, m.closed.Load()
	m.closed.Store(true)
	for _, c := range m.members {
		c.Release()
	}
	m.mu.Unlock()
	if closed {
		return ErrPoolClosed
	}
	var late lateError
	for i, c := range m.members {
		if err := c.awaitExited(ctx, epoch); err != nil {
			late.members, late.cause = append(late.members, i), err
		}
	}
	if late.cause != nil {
		return &late
	}
	return nil
}

func (m *memberSet) reboot() {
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
		c.pool.Reopen(epoch)
	}
	m.epoch++
	m.next.Store(1) // As in ants, the round resumes with the second member.
	m.closed.Store(false)
}

func (m *memberSet) wait(ctx context.Context) error {
	for {
		// A task can submit to a member that has been waited for already.
		before := m.stats().Submitted
		for _, c := range m.all() {
			if err := c.Wait(ctx); err != nil {
				return err
			}
		}
		if s := m.stats(); s.Submitted == before && s.Completed == before {
			return nil
		}
		if err := admit.Err(ctx); err != nil {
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

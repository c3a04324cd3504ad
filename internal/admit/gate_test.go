//go:build !explore

package admit

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/prim"
)

// A rig is a gate whose scheduler has two procs, and only notes what it is asked to run.
// The test is always on the first proc.
type rig struct {
	*Line[int]
	t     *testing.T
	gate  Gate[int]
	short bool

	permits  [2]int64
	open     bool
	inFlight int64
	queued   []int
}

func withRig(t *testing.T, size int, c Config, play func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r, clock := &rig{t: t}, prim.NewClock()
		c.LetsWait, c.Weight = func(int64) bool { return true }, 1
		r.Line = r.gate.Init(r, r, &clock, size, c)
		play(r)
	})
}

func (r *rig) Enqueue(task int)          { r.queued = append(r.queued, task) }
func (r *rig) EnqueueShared(task int)    { r.Enqueue(task) }
func (r *rig) WakeFor(int)               {}
func (r *rig) Count(submitted, done int) { r.inFlight += int64(submitted - done) }
func (r *rig) InFlight() int64           { return r.inFlight }
func (r *rig) AnyQueued() bool           { return len(r.queued) > 0 }
func (r *rig) TasksAreShort() bool       { return r.short }
func (r *rig) SetSize(int)               {}
func (r *rig) SetClosed(bool)            {}
func (r *rig) Retired() bool             { return true }
func (r *rig) Exited() bool              { return true }
func (r *rig) Len() int                  { return len(r.permits) }
func (r *rig) Grant(n int64)             { r.permits[0], r.open = r.permits[0]+n, true }
func (r *rig) Shut()                     { r.open = false }
func (r *rig) Sum() int64                { return r.permits[0] + r.permits[1] }

func (r *rig) Spend() bool {
	ok := r.open && r.permits[0] > 0
	if ok {
		r.permits[0]--
	}
	return ok
}

func (r *rig) Recall(int, int64) (got int64, next int) {
	got, r.permits = r.Sum(), [2]int64{}
	return got, 0
}

// try asks for n slots without waiting, and says how many it got.
func (r *rig) try(n int) int {
	paid, _, _ := r.Admit(&Request[int]{NoWait: true, NoBacklog: true}, n)
	return paid
}

// block puts a request in line.
func (r *rig) block(request Request[int]) {
	_, w, err := r.Admit(&request, 1)
	require.NoError(r.t, err)
	require.NotNil(r.t, w)
}

// finish ends n tasks on the other proc.
func (r *rig) finish(n int) {
	for range n {
		r.Release(0, func() {
			r.permits[1]++
			r.gate.PermitFreed(1)
		})
	}
}

// accept adds tasks to the backlog.
func (r *rig) accept(tasks ...int) {
	for _, task := range tasks {
		paid, w, err := r.Admit(&Request[int]{Task: task}, 1)
		require.True(r.t, paid == 0 && w == nil && err == nil, "task %d did not join the backlog", task)
	}
}

// takeReady empties the ready queue.
func (r *rig) takeReady() (tasks []int) {
	for task, ok := r.gate.TakeReady(); ok; task, ok = r.gate.TakeReady() {
		tasks = append(tasks, task)
	}
	return tasks
}

func TestPermitsKeepTheLimit(t *testing.T) {
	withRig(t, 10, Config{}, func(r *rig) {
		assert.Equal(r.t, 1, r.try(1))
		assert.Positive(r.t, r.permits[0], "the proc has none for its next tasks")
		assert.Equal(r.t, 9, r.try(20), "the proc's permits are recalled")
		assert.Zero(r.t, r.try(1))
		r.finish(1)
		assert.Equal(r.t, 1, r.try(5), "a completion's permit is found")

		r.Tune(3)
		r.finish(7)
		assert.Zero(r.t, r.try(1), "three are still in flight")
		for range 3 {
			assert.False(r.t, r.gate.permits.unspent())
			r.finish(1)
		}
		assert.True(r.t, r.gate.permits.unspent())
	})
}

func TestOneWaiterAtATimeIsWoken(t *testing.T) {
	for _, c := range []struct {
		kind       Kind
		size, want int
		long       bool
	}{
		{kind: Submit, size: minOvertakeLimit, want: 2},
		{kind: Submit, size: minOvertakeLimit - 1},
		{kind: Inline, size: 3, want: 2},
		{kind: Inline, size: 3, long: true},
	} {
		withRig(t, c.size, Config{}, func(r *rig) {
			r.short = !c.long
			r.try(c.size)
			for range 3 {
				r.block(Request[int]{Kind: c.kind})
			}
			r.finish(3)
			assert.Equal(r.t, c.want, r.Waiting(), "%+v", c)
		})
	}
}

func TestACallerThatOnlyTriesOvertakesNobody(t *testing.T) {
	withRig(t, 2, Config{}, func(r *rig) {
		r.short = true
		r.try(2)
		for range 3 {
			r.block(Request[int]{Kind: Inline})
		}
		r.finish(1)
		r.permits[0], r.open = 1, true // The second slot comes free on this proc.
		require.False(r.t, r.gate.Wanted())
		_, _, err := r.Admit(&Request[int]{Kind: Inline, NoWait: true, NoBacklog: true}, 1)
		assert.Equal(r.t, ErrOverload, err)
		assert.Equal(r.t, 1, r.Waiting())
	})
}

// The cancelled caller was to serve the next. A job in its place never would, and the
// last caller would stay blocked on an idle pool.
func TestAJobBehindACancelledCallerIsNotTheWokenWaiter(t *testing.T) {
	for _, kind := range []Kind{JobRequest, JobRequeue} {
		withRig(t, minOvertakeLimit, Config{}, func(r *rig) {
			r.short = true
			r.try(minOvertakeLimit)
			ctx, cancel := context.WithCancel(r.t.Context())
			r.block(Request[int]{Ctx: ctx})
			r.block(Request[int]{Kind: kind})
			r.block(Request[int]{})
			cancel()
			r.finish(2)
			assert.Zero(r.t, r.Waiting(), "kind %d", kind)
		})
	}
}

func TestAWorkerKeepsItsSlotsForTheNextOfAChunk(t *testing.T) {
	withRig(t, 2, Config{Backlog: 10}, func(r *rig) {
		r.try(2)
		r.accept(1, 2, 3, 4, 5)
		r.finish(1)
		r.queued = []int{0}
		_, ok := r.KeepSlots()
		assert.False(r.t, ok, "while an older task is queued")
		r.queued = nil
		for _, want := range []int{1, 2, 3} {
			task, _ := r.KeepSlots()
			assert.Equal(r.t, want, task, "the ready task goes first")
		}
		_, ok = r.KeepSlots()
		assert.False(r.t, ok, "the last task changes the line")
		r.finish(1)
		assert.Equal(r.t, []int{4, 5}, r.takeReady())
	})
}

func TestABacklogHasAFastPathAtEachEnd(t *testing.T) {
	withRig(t, 1, Config{Backlog: 5}, func(r *rig) {
		r.try(1)
		r.accept(1)
		for task := 2; task <= 5; task++ {
			require.True(r.t, r.TryBacklog(task))
		}
		assert.False(r.t, r.TryBacklog(6), "the backlog is full")
		r.finish(1)
		assert.Equal(r.t, []int{1}, r.takeReady())
		for _, want := range []int{2, 3} {
			task, _ := r.KeepSlots()
			assert.Equal(r.t, want, task)
		}
		assert.Equal(r.t, 1, r.gate.fast.kept)
		require.True(r.t, r.TryBacklog(6))
		queued, _ := r.CountBacklog(func() {})
		assert.Equal(r.t, 3, queued)
		r.accept(7)
		r.Close()
		assert.False(r.t, r.TryBacklog(8), "the pool is closed")
	})
}

func TestANewTaskFollowsThoseThatAreReady(t *testing.T) {
	withRig(t, 2, Config{Backlog: 10}, func(r *rig) {
		r.try(1)
		r.try(1)
		r.accept(1)
		r.finish(2)
		assert.False(r.t, r.open, "a submitter could take the fast path")
		r.accept(2)
		assert.Equal(r.t, []int{1, 2}, r.takeReady())
	})
}

// A worker that runs dry tests each group of drain waiters, so their number is what others pay.
func TestWaitersForOneConditionAreTestedOnce(t *testing.T) {
	withRig(t, 2, Config{}, func(r *rig) {
		r.try(1)
		ctx, cancel := context.WithCancel(r.t.Context())
		for range 1000 {
			go func() { assert.Equal(r.t, context.Canceled, r.AwaitDrained(ctx, DrainCondition{})) }()
		}
		synctest.Wait()
		assert.Len(r.t, r.drain.groups, 1)
		cancel()
		synctest.Wait()
		assert.Empty(r.t, r.drain.groups)
		assert.False(r.t, r.drain.watched.Load())
	})
}

func TestAFifoKeepsOrderInBoundedMemory(t *testing.T) {
	var q fifo[int]
	const length = 100
	for i := range 100 * length {
		if q.push(i); i >= length {
			require.Equal(t, i-length, q.pop())
		}
	}
	assert.Equal(t, length, q.len())
	assert.Less(t, cap(q.items), 5*length)
}

//go:build !explore

package errgroup_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	xsync "golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/forage/forage/errgroup"
)

// A group is ours or x/sync's.
type group interface {
	Go(func() error)
	TryGo(func() error) bool
	SetLimit(int)
	Wait() error
}

// A step is one move in a script. N picks a running task, or a limit.
type step struct {
	Op string
	N  int
}

var steps = rapid.Custom(func(t *rapid.T) step {
	ops := []string{"go", "return", "go", "try", "limit", "wait", "go", "fail", "goexit", "nest", "return", "cancel"}
	return step{rapid.SampledFrom(ops).Draw(t, "op"), rapid.IntRange(0, 9).Draw(t, "n")}
})

// TestAgreesWithUpstream plays random scripts on x/sync's group and on ours in
// both modes. After each step the bubble settles, and all must look the same.
func TestAgreesWithUpstream(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, func(rt *rapid.T) {
		limit := rapid.IntRange(-1, 4).Draw(rt, "limit")
		script := rapid.SliceOfN(steps, 20, 100).Draw(rt, "script")
		play := func(fresh func(*testing.T, context.Context) (group, context.Context)) (trace []string) {
			synctest.Test(t, func(t *testing.T) {
				parent, cancel := context.WithCancelCause(t.Context())
				p := &player{cancel: cancel, limit: -1, running: map[int]chan func() error{}}
				p.group, p.ctx = fresh(t, parent)
				trace = p.play(limit, script)
			})
			return trace
		}
		want := play(func(_ *testing.T, ctx context.Context) (group, context.Context) {
			return xsync.WithContext(ctx)
		})
		require.Equal(rt, want, play(func(_ *testing.T, ctx context.Context) (group, context.Context) {
			return errgroup.WithContext(ctx)
		}), "own workers")
		require.Equal(rt, want, play(func(t *testing.T, ctx context.Context) (group, context.Context) {
			return mode{newPool(t, -1)}.withContext(ctx)
		}), "on a pool")
	})
}

// A player applies steps to a group and records what can be seen of it. It
// skips the steps on which x/sync hangs or races; limit_test.go covers those.
type player struct {
	group  group
	ctx    context.Context
	cancel context.CancelCauseFunc
	limit  int
	tasks  int

	mu               sync.Mutex
	running          map[int]chan func() error // takes the task's next move
	blocked, waiting int                       // calls to Go and to Wait
	events           []string                  // since the last step, in no order
}

var errGoOn = errors.New("the task goes on")

func (p *player) play(limit int, script []step) (trace []string) {
	p.setLimit(limit)
	do := func(s step) {
		p.apply(s)
		synctest.Wait()
		slices.Sort(p.events)
		trace = append(trace, fmt.Sprintf("%v: %q, running %v, %d blocked, %d waiting, cause %v",
			s, p.events, slices.Sorted(maps.Keys(p.running)), p.blocked, p.waiting, context.Cause(p.ctx)))
		p.events = nil
	}
	for _, s := range script {
		do(s)
	}
	for len(p.running) > 0 {
		do(step{Op: "return"})
	}
	do(step{Op: "wait"})
	return trace
}

func (p *player) apply(s step) {
	// At a limit of 1, x/sync's count touches zero between a task and the
	// blocked one after it, so a waiting Wait may or may not return.
	switch narrow := p.limit == 1; {
	case s.Op == "try", s.Op == "go" && (p.limit == 0 || narrow && p.waiting > 0):
		p.try(p.task())
	case s.Op == "go":
		p.blocked++
		go p.call(p.task())
	case s.Op == "wait" && !(narrow && p.blocked > 0):
		p.waiting++
		go p.wait()
	case s.Op == "limit":
		p.setLimit(s.N%6 - 1)
	case s.Op == "cancel" && s.N == 9:
		p.cancel(errors.New("parent"))
	case len(p.running) > 0:
		ids := slices.Sorted(maps.Keys(p.running))
		p.steer(ids[s.N%len(ids)], s.Op)
	}
}

// steer makes a running task do op.
func (p *player) steer(id int, op string) {
	switch moves := p.running[id]; op {
	case "return":
		moves <- succeed
	case "fail":
		moves <- failWith(fmt.Errorf("task %d", id))
	case "goexit":
		moves <- func() error { runtime.Goexit(); return nil }
	case "nest":
		child, room := p.task(), p.limit < 0 || len(p.running) < p.limit
		moves <- func() error {
			if room {
				p.group.Go(child)
			} else {
				p.try(child)
			}
			return errGoOn
		}
	}
}

func (p *player) task() func() error {
	p.tasks++
	id, moves := p.tasks, make(chan func() error)
	return func() error {
		p.note(func() { p.running[id] = moves }, "start ", id)
		defer p.note(func() { delete(p.running, id) }, "end ", id)
		for {
			if err := (<-moves)(); err != errGoOn {
				return err
			}
		}
	}
}

func (p *player) call(task func() error) {
	p.group.Go(task)
	p.note(func() { p.blocked-- }, "Go returned")
}

func (p *player) try(task func() error) { p.note(func() {}, "TryGo: ", p.group.TryGo(task)) }

func (p *player) wait() { p.note(func() { p.waiting-- }, "Wait: ", p.group.Wait()) }

func (p *player) setLimit(n int) {
	if n < 0 && p.blocked > 0 || n >= 0 && p.limit < 0 && len(p.running) > 0 {
		return // x/sync would strand the blocked calls, or the running tasks
	}
	defer func() { p.note(func() {}, "SetLimit: ", recover()) }()
	p.group.SetLimit(n)
	p.limit = n
}

func (p *player) note(change func(), event ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.events = append(p.events, fmt.Sprint(event...))
}

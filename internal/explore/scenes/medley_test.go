//go:build explore

package scenes

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"time"

	. "github.com/forage/forage"
	"github.com/forage/forage/internal/explore"
	"github.com/forage/forage/internal/explore/exploretest"
)

// A medley is a scene whose script the explorer makes up, to try the meetings
// that no written scenario thought of.
type medley struct {
	scene
	backlog int
	gate    *explore.Latch // blocking tasks wait for it
	ctx     context.Context
	cancel  func()
}

const medleyMaxSize = 3

func TestExploreMedley(t *testing.T) {
	t.Run("one pool", func(t *testing.T) { playMedley(t, false) })
	t.Run("with subs", func(t *testing.T) { playMedley(t, true) })
}

func playMedley(t *testing.T, subs bool) {
	exploretest.Sample(t, explore.Config{Procs: 3, Timers: true}, func() {
		m := newMedley(subs)
		for range 2 + explore.Choose(2) {
			steps := make([]func(), 1+explore.Choose(4))
			for i := range steps {
				if steps[i] = m.step(); subs && explore.Choose(3) > 0 {
					steps[i] = m.subStep()
				}
			}
			explore.Go(func() {
				for _, step := range steps {
					step()
				}
			})
		}
		m.assertNobodyWaitsInVain()
		m.gate.Arrive()
		if explore.Settle(); !m.IsClosed() && m.Cap() > 0 {
			m.assertRoom(m.Cap() + m.backlog)
		}
		m.end()
	})
}

func newMedley(subs bool) *medley {
	m := &medley{backlog: []int{0, 0, 1, 6}[explore.Choose(4)], gate: explore.NewLatch(1)}
	m.ctx, m.cancel = explore.WithCancel()
	size := explore.Choose(medleyMaxSize + 1)
	m.limit = int64(size)
	shed := func(*Options) {}
	if subs && explore.Choose(3) == 0 {
		shed = WithShedding(time.Millisecond, time.Millisecond)
	}
	var err error
	m.Pool, err = NewPool(size, WithBacklog(m.backlog), shed, WithPanicHandler(func(any) {}),
		WithMaxBlockingTasks([]int{0, 0, 1, -1}[explore.Choose(4)]))
	explore.Assert(err == nil, "NewPool: %v", err)
	m.in = InternalsOf(m.Pool)
	if explore.Choose(2) == 1 {
		m.in.Gate().AllowOvertaking()
	}
	if explore.Choose(2) == 0 {
		m.in.AssumeShortTasks()
	}
	m.warm(explore.Choose(size + 1))
	if subs {
		m.sub(m.sub(nil, explore.Choose(3)), explore.Choose(3))
		m.sub(nil, explore.Choose(3), WithPriority(explore.Choose(2)))
	}
	return m
}

// body makes up what a task does.
func (m *medley) body() func() {
	return []func(){
		nil, nil, m.gate.Wait, m.gate.Wait, runtime.Goexit,
		func() { panic("boom") },
		func() { m.offer(m.TrySubmit, m.gate.Wait) },
		func() { explore.Advance(2 * time.Millisecond) },
	}[explore.Choose(8)]
}

// step makes up one call on the pool.
func (m *medley) step() func() {
	a, b, size := m.body(), m.body(), 1+explore.Choose(medleyMaxSize)
	steps := []func(){
		func() { m.offer(m.Submit, a) },
		func() { m.offer(m.Submit, a); m.offer(m.Submit, b) },
		func() { m.offer(m.Submit, nil); m.offer(m.Submit, a); m.offer(m.Submit, nil) },
		func() { m.offer(m.TrySubmit, a) },
		func() { m.offer(m.under(m.ctx), a) },
		func() { _ = m.batch(m.ctx, a, nil, b) },
		func() { Join(m.Pool, func() {}, func() {}) },
		func() { _ = m.Wait(m.ctx) },
		func() { m.Release(); m.Reboot() },
		func() { _ = m.ReleaseContext(m.ctx) },
		func() {
			if m.limit > 0 {
				m.limit = max(m.limit, int64(size))
			}
			m.Tune(size)
		},
		func() { explore.Fire() },
		m.cancel,
	}
	return steps[explore.Choose(len(steps))]
}

// subStep makes up one call on a sub-pool, or of Do.
func (m *medley) subStep() func() {
	a, body, size := m.subs[explore.Choose(len(m.subs))], m.body(), 1+explore.Choose(medleyMaxSize)
	f := []func(){nil, m.gate.Wait}[explore.Choose(2)]
	steps := []func(){
		func() { a.offer(a.Submit, body) },
		func() { a.offer(a.Submit, nil); a.offer(a.Submit, body) },
		func() { a.offer(a.TrySubmit, body) },
		func() { a.offer(doOn(m.ctx, a.Pool), f) },
		func() { m.do(m.ctx, f) },
		func() { Join(a.Pool, func() {}, func() {}) },
		func() { For(a.Pool, 3, func(int) {}) },
		func() { _ = a.Wait(m.ctx) },
		func() { a.Release(); a.Reboot() },
		func() { _ = a.ReleaseContext(m.ctx) },
		func() {
			if a.limit > 0 {
				a.limit = max(a.limit, int64(size))
			}
			a.Tune(size)
		},
		m.cancel,
	}
	return steps[explore.Choose(len(steps))]
}

// stuck counts those who wait in or below a sub that is full.
func (m *medley) stuck() (n int) {
	full := func(a *subScene) bool { return a != nil && a.Cap() > 0 && a.Running()+a.Stats().Queued >= a.Cap() }
	for _, a := range m.subs {
		if full(a) && !full(a.up) {
			n += a.Waiting()
		}
	}
	return n
}

// hasFullSub reports whether a sub that has accepted tasks has no slot for them, as it may
// after Tune.
func (m *medley) hasFullSub() bool {
	return slices.ContainsFunc(m.subs, func(a *subScene) bool { return a.Cap() > 0 && a.Running() >= a.Cap() && a.Stats().Queued > 0 })
}

// assertNobodyWaitsInVain checks a pool in which all tasks left are blocked.
func (m *medley) assertNobodyWaitsInVain() {
	explore.Settle()
	explore.Calmly(func() {
		st, size, running := m.Stats(), m.Cap(), int(m.running.Load())
		explore.Assert(st.Queued == 0 || m.backlog > 0 && size > 0 && running >= size || m.hasFullSub(), "a task that may start is queued")
		explore.Assert(st.Waiting == m.stuck() || size > 0 && running >= size && st.Queued >= m.backlog, "a submitter waits though there is room")
		explore.Assert(st.Waiting == 0 || !m.IsClosed(), "a submitter waits on a closed pool")
		explore.Assert(st.Busy == running, "a worker is neither parked nor in a task")
		explore.Assert(m.limit == 0 || m.Running() <= int(m.limit), "there are more workers than the size ever was")
	})
}

package contract

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage/forage"
)

// A movingPool is a pool whose limit may move. The model does not predict the limit. It
// reads it after each step, and requires that the pool has kept to it and has used it all.
type movingPool struct {
	*forage.Pool
	parent      *movingPool
	floor, size int // floor is 0 if the limit is fixed
	limit, held int // after the last step
}

// A movingCall is a call that is waiting or running.
type movingCall struct {
	*pending
	pool    *movingPool
	slots   int
	runs    atomic.Int32
	running bool // after the last step
	finish  chan struct{}
	cancel  func()
}

type movingModel struct {
	pools      []*movingPool
	calls      []*movingCall
	tuned      bool
	rose, fell *int // times that a limit has moved other than by Tune
}

func (m *movingModel) addPool(t *rapid.T, parent *movingPool) *movingPool {
	p := &movingPool{parent: parent, size: rapid.IntRange(2, 12).Draw(t, "size")}
	p.floor, p.limit = rapid.IntRange(0, 2).Draw(t, "floor"), p.size
	open := forage.NewPool
	if parent != nil {
		open = parent.Sub
	}
	var options []forage.Option
	if p.floor > 0 {
		options = append(options, forage.WithAdaptiveLimit(p.floor))
	}
	var err error
	p.Pool, err = open(p.size, options...)
	require.NoError(t, err)
	m.pools = append(m.pools, p)
	return p
}

func (m *movingModel) drawPool(t *rapid.T) *movingPool {
	return m.pools[rapid.IntRange(0, len(m.pools)-1).Draw(t, "pool")]
}

func (m *movingModel) submit(t *rapid.T) {
	m.start(m.drawPool(t), rapid.SampledFrom([]string{"Do", "Do", "Do", "SubmitContext", "Acquire"}).Draw(t, "form"))
}

func (m *movingModel) start(p *movingPool, form string) {
	ctx, cancel := context.WithCancel(context.Background())
	c := &movingCall{pool: p, slots: 1, finish: make(chan struct{}), cancel: cancel}
	if form == "Acquire" {
		c.slots = 2
	}
	task := func() { c.runs.Add(1); <-c.finish }
	c.pending = begin(func() error {
		switch form {
		case "Do":
			return p.Do(ctx, task)
		case "Acquire":
			return viaAcquire(c.slots)(ctx, p.Pool, task)
		}
		return p.SubmitContext(ctx, task)
	})
	m.calls = append(m.calls, c)
}

// end ends a call, which mostly runs out of time first. One that was waiting gives up.
func (m *movingModel) end(t *rapid.T) {
	if len(m.calls) == 0 {
		t.Skip()
	}
	m.finish(t, rapid.IntRange(0, len(m.calls)-1).Draw(t, "call"), rapid.IntRange(0, 3).Draw(t, "in time") == 3)
}

func (m *movingModel) finish(t *rapid.T, i int, inTime bool) {
	c := m.calls[i]
	m.calls = slices.Delete(m.calls, i, i+1)
	if !c.running || !inTime {
		c.cancel()
	}
	close(c.finish)
	synctest.Wait()
	require.True(t, c.done.Load(), "the call has not returned")
	require.Equal(t, c.running, c.err == nil, "the call returned %v", c.err)
	require.Equal(t, c.running, c.runs.Load() == 1)
}

// outage keeps a pool busy while its backend answers, then hangs, and then answers again.
// Single steps seldom give a limit the evidence that it needs to move.
func (m *movingModel) outage(t *rapid.T) {
	p := m.drawPool(t)
	for _, answers := range []bool{true, false, true} {
		pause := 10 * time.Millisecond
		if !answers {
			pause = 2 * time.Second
		}
		for range 32 {
			for len(m.calls) <= p.size {
				m.start(p, "Do")
				m.checkAfter(t, 0)
			}
			m.checkAfter(t, pause)
			m.finish(t, slices.IndexFunc(m.calls, func(c *movingCall) bool { return c.running }), answers)
			m.checkAfter(t, 0)
		}
	}
}

func (m *movingModel) tune(t *rapid.T) {
	p := m.drawPool(t)
	p.size, m.tuned = rapid.IntRange(2, 12).Draw(t, "size"), true
	p.Tune(p.size)
}

// readLimits checks each limit against its bounds.
func (m *movingModel) readLimits(t *rapid.T) {
	for id, p := range m.pools {
		limit := p.Stats().Limit
		require.Equal(t, p.size, p.Cap())
		require.True(t, limit == p.size || p.floor > 0 && p.floor <= limit && limit < p.size, "pool %d has the limit %d", id, limit)
		if !m.tuned && limit > p.limit {
			*m.rose++
		} else if !m.tuned && limit < p.limit {
			*m.fell++
		}
		p.limit, p.held = limit, 0
	}
	m.tuned = false
}

// check follows every step.
func (m *movingModel) check(t *rapid.T) {
	m.checkAfter(t, rapid.SampledFrom([]time.Duration{time.Millisecond, 30 * time.Millisecond, 2 * time.Second}).Draw(t, "pause"))
}

func (m *movingModel) checkAfter(t *rapid.T, pause time.Duration) {
	time.Sleep(pause)
	synctest.Wait()
	m.readLimits(t)
	var started, waiting []*movingCall
	for _, c := range m.calls {
		if c.runs.Load() == 0 {
			require.False(t, c.done.Load(), "a call that has not run returned %v", c.err)
			waiting = append(waiting, c)
			continue
		}
		if !c.running {
			c.running, started = true, append(started, c)
		}
		for p := c.pool; p != nil; p = p.parent {
			p.held += c.slots
		}
	}
	for _, c := range started {
		for p := c.pool; p != nil; p = p.parent {
			require.LessOrEqual(t, p.held, max(p.limit, c.slots), "a call started above a limit")
		}
	}
	// A heavy caller may hold up light ones that would fit.
	blocked := func(c *movingCall) bool { return !c.fits() }
	heavy := slices.ContainsFunc(waiting, func(c *movingCall) bool { return c.slots > 1 && blocked(c) })
	require.True(t, heavy || !slices.ContainsFunc(waiting, (*movingCall).fits), "a call waits though there is room")
	require.True(t, len(waiting) == 0 || m.pools[0].held > 0, "a call waits in an idle pool")
}

func (c *movingCall) fits() bool {
	for p := c.pool; p != nil; p = p.parent {
		if p.held > 0 && p.held+c.slots > p.limit {
			return false
		}
	}
	return true
}

func TestModelOfMovingLimits(t *testing.T) {
	seedRapid(t)
	var rose, fell int
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			m := &movingModel{rose: &rose, fell: &fell}
			root := m.addPool(t, nil)
			m.addPool(t, m.addPool(t, root))
			m.addPool(t, root)
			defer func() {
				for _, c := range m.calls {
					close(c.finish)
				}
				require.NoError(t, root.Wait(context.Background()))
				root.Release()
			}()
			for range 2 {
				m.outage(t)
				t.Repeat(map[string]func(*rapid.T){
					"": m.check, "submit": m.submit, "submit again": m.submit, "submit more": m.submit,
					"end": m.end, "end again": m.end, "end more": m.end, "tune": m.tune,
				})
			}
		})
	})
	require.Positivef(t, min(rose, fell), "limits rose %d times, and fell %d", rose, fell)
}

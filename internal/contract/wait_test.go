package contract

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func beginWait(t *testing.T, p *subject) *pending {
	return begin(func() error { return p.Wait(t.Context()) })
}

func TestWaitReturnsOnceNothingIsQueuedOrRunning(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		p := k.open(t, 1, forage.WithBacklog(2))
		beginWait(t, p).requireReturned(t, nil)
		for _, then := range []func(){nothing, nothing, p.Release} {
			g := occupy(t, p, 3)
			early := beginWait(t, p)
			then()
			late := beginWait(t, p)
			g.let(2)
			early.requireBlocked(t)
			late.requireBlocked(t)
			g.let(1)
			early.requireReturned(t, nil)
			late.requireReturned(t, nil)
			beginWait(t, p).requireReturned(t, nil)
		}
	})
}

func TestWaitGivesUpWithItsContext(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1)
		g := occupy(t, p, 1)
		patient := beginWait(t, p)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		same(t, context.DeadlineExceeded, p.Wait(ctx))
		same(t, context.Canceled, p.Wait(cancelled()))
		require.False(t, p.IsClosed())
		patient.requireBlocked(t)
		g.open()
		patient.requireReturned(t, nil)
	})
}

func TestWaitIncludesThePanicHandlerAndWhatItSubmits(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		var p *subject
		var g *gate
		p = k.open(t, 1, forage.WithPanicHandler(func(any) {
			g.task()
			assert.NoError(t, p.Submit(g.task))
		}))
		g = newGate(t)
		require.NoError(t, p.Submit(explode))
		wait := beginWait(t, p)
		for range 2 {
			wait.requireBlocked(t)
			g.let(1)
		}
		wait.requireReturned(t, nil)
	})
}

// Each task submits the next, so the pool is never empty until the last ends.
func TestWaitIncludesTasksThatTasksSubmit(t *testing.T) {
	setProcs(t, 4)
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		p := k.open(t, -1)
		for range scaled(300) {
			left := 20
			var link func()
			link = func() {
				if left--; left > 0 {
					assert.NoError(t, p.Submit(link))
				}
			}
			require.NoError(t, p.Submit(link))
			drain(t, p)
			require.Zero(t, left)
		}
	})
}

func TestWaitRacesOtherCallers(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		for _, size := range []int{2, -1} {
			p := k.open(t, size)
			caller := func() {
				for range scaled(500) {
					var ran atomic.Bool
					assert.NoError(t, p.Submit(func() { runtime.Gosched(); ran.Store(true) }))
					assert.NoError(t, p.Wait(t.Context()))
					assert.True(t, ran.Load())
				}
			}
			together(0, caller, caller, caller)
		}
	})
}

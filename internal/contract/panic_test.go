package contract

// The behaviour of ants: tasks that panic, call Goexit or are nil.

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

var errBoom = errors.New("boom")

// explode is a frame to look for in stack traces.
func explode() { panic(errBoom) }

const explodeFrame = "contract.explode"

func TestPanicHandlerGetsTheValueOnTheTasksGoroutine(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		var value any
		var stack, inTask, inHandler string
		logger := new(logbook)
		p := k.open(t, 1, forage.WithLogger(logger), forage.WithPanicHandler(func(v any) {
			value, stack, inHandler = v, string(debug.Stack()), goroutineID()
		}))
		require.NoError(t, p.Submit(func() { inTask = goroutineID(); explode() }))
		drain(t, p)
		assert.Same(t, errBoom, value)
		assert.Contains(t, stack, explodeFrame)
		assert.Equal(t, inTask, inHandler)
		assert.Empty(t, logger.list())
	})
}

func TestPanicFreesTheSlotBeforeTheHandlerRuns(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		var p *subject
		var g *gate
		p = k.open(t, 1, forage.WithNonblocking(true), forage.WithPanicHandler(func(any) {
			assert.Zero(t, p.Running())
			assert.NoError(t, p.Submit(g.task))
			g.task()
		}))
		g = newGate(t)
		require.NoError(t, p.Submit(explode))
		require.Equal(t, 2, g.held(), "the handler and the task that it submitted")
	})
}

func TestPanicAdmitsAWaiterWhileTheHandlerRuns(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		var handler *gate
		p := k.open(t, 1, forage.WithPanicHandler(func(any) { handler.task() }))
		handler = newGate(t)
		fuse := newGate(t)
		require.NoError(t, p.Submit(func() { fuse.task(); explode() }))
		waiter := beginSubmit(p, fuse.task)
		fuse.let(1)
		waiter.requireReturned(t, nil)
		require.Equal(t, []int{1, 1}, []int{handler.held(), fuse.held()})
	})
}

func TestPanicWithoutAHandlerIsLogged(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		before := bubbleGoroutines()
		logger := new(logbook)
		p := k.open(t, 1, forage.WithLogger(logger))
		require.NoError(t, p.Submit(explode))
		drain(t, p)
		require.NoError(t, p.Submit(func() { panic("100%s sure") }))
		drain(t, p)
		lines := logger.list()
		require.Len(t, lines, 2)
		assert.Contains(t, lines[0], "boom")
		assert.Contains(t, lines[0], explodeFrame)
		assert.Contains(t, lines[1], "100%s sure")
		assert.Equal(t, before, bubbleGoroutines(), "the goroutine ends")
	})
}

func TestPanicIsLoggedToStderrByDefault(t *testing.T) {
	child := inChild(t, func() {
		p, _ := openPool(t, 1)
		fmt.Println(p.Submit(explode), p.ReleaseTimeout(patience))
	})
	assert.Zero(t, child.exitCode)
	assert.Equal(t, "<nil> <nil>\n", child.stdout)
	assert.Contains(t, child.stderr, "boom")
	assert.Contains(t, child.stderr, explodeFrame)
}

func TestPanicInTheHandlerCrashesTheProcess(t *testing.T) {
	child := inChild(t, func() {
		p, _ := openPool(t, 1, forage.WithPanicHandler(func(any) { panic("the handler failed") }))
		require.NoError(t, p.Submit(explode))
		select {}
	})
	assert.Equal(t, 2, child.exitCode)
	assert.Contains(t, child.stderr, "panic: the handler failed")
	assert.Contains(t, child.stderr, explodeFrame)
}

func panicNil() { panic(nil) }

func TestNoSlotIsLostHoweverATaskEnds(t *testing.T) {
	for name, c := range map[string]struct {
		task, handler func()
		handled       bool
	}{
		"panic":                 {explode, nothing, true},
		"panic(nil)":            {panicNil, nothing, true},
		"Goexit":                {runtime.Goexit, nothing, false},
		"Goexit in the handler": {explode, runtime.Goexit, true},
		"panic during Goexit":   {func() { defer explode(); runtime.Goexit() }, nothing, true},
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(t *testing.T, k kind) {
				noTimePasses(t)
				for _, backlog := range []int{0, 10} {
					var handled journal[any]
					p := k.open(t, 2, forage.WithBacklog(backlog), forage.WithDisablePurge(true),
						forage.WithPanicHandler(func(v any) { handled.add(v); c.handler() }))
					for range 50 {
						require.NoError(t, p.Submit(c.task))
					}
					requireRoom(t, p, 2+backlog)
					require.NoError(t, p.ReleaseTimeout(patience))
					if c.handled {
						require.Len(t, handled.list(), 50)
					} else {
						require.Empty(t, handled.list())
					}
				}
			})
		})
	}
}

// Under this setting recover returns nil for panic(nil), as it does for Goexit.
func TestNoSlotIsLostToAnOldStylePanicNil(t *testing.T) {
	t.Setenv("GODEBUG", "panicnil=1")
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, forage.WithLogger(new(logbook)))
		for range 5 {
			require.NoError(t, p.Submit(panicNil))
		}
		requireRoom(t, p, 1)
	})
}

func TestGoexitAndANilTaskAreSilent(t *testing.T) {
	inBubbles(t, []kind{kinds[0], kinds[3]}, func(t *testing.T, k kind) {
		logger := new(logbook)
		p := k.open(t, 1, forage.WithLogger(logger))
		for _, task := range []func(){nil, runtime.Goexit} {
			require.NoError(t, p.TrySubmit(task))
			require.NoError(t, p.Submit(task))
			require.NoError(t, p.SubmitContext(t.Context(), task))
			n, err := p.SubmitBatch(t.Context(), []func(){task, nothing, task})
			require.NoError(t, err)
			require.Equal(t, 3, n)
			requireRoom(t, p, 1)
		}
		synctest.Wait()
		require.Empty(t, logger.list())
		require.Zero(t, p.Stats().Panicked)
	})
}

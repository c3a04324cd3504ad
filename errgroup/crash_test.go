//go:build !explore

package errgroup_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/errgroup"
)

const crashEnv = "ERRGROUP_TEST_CRASH"

//go:noinline
func explode(v any) error { panic(v) }

func boom() error { return explode("boom") }

// A slowError delays the crash that prints it, and so gives a Wait that was
// wrongly released every chance to return.
type slowError struct{}

func (slowError) Error() string {
	for range 1000 {
		runtime.Gosched()
	}
	return "slow boom"
}

// Each crash runs in a process of its own, which then calls Wait.
var crashes = map[string]struct {
	start   func(*errgroup.Group)
	godebug string
	want    []string
}{
	"Go":    {start: func(g *errgroup.Group) { g.Go(boom) }, want: []string{"panic: boom", ".explode("}},
	"TryGo": {start: func(g *errgroup.Group) { g.TryGo(boom) }, want: []string{"panic: boom", ".explode("}},
	"no Wait": {
		start: func(g *errgroup.Group) { g.Go(boom); <-time.After(time.Hour) },
		want:  []string{"panic: boom", ".explode("},
	},
	"beside an endless task": {
		start: func(g *errgroup.Group) { g.Go(make(hold).task); g.Go(boom) },
		want:  []string{"panic: boom", ".explode("},
	},
	"after other tasks": {
		start: func(g *errgroup.Group) {
			g.SetLimit(3)
			for range 500 {
				g.Go(failWith(errFirst))
			}
			g.Go(boom)
		},
		want: []string{"panic: boom", ".explode("},
	},
	"slow to print": {
		start: func(g *errgroup.Group) { g.Go(func() error { return explode(slowError{}) }) },
		want:  []string{"panic: slow boom", ".explode("},
	},
	"during Goexit": {
		start: func(g *errgroup.Group) {
			g.Go(func() error { defer explode(slowError{}); runtime.Goexit(); return nil })
		},
		want: []string{"panic: slow boom", ".explode("},
	},
	"nil task": {start: func(g *errgroup.Group) { g.Go(nil) }, want: []string{"nil pointer dereference"}},
	"nil task that blocked": {
		start: func(g *errgroup.Group) { g.SetLimit(1); g.Go(succeed); g.Go(nil) },
		want:  []string{"nil pointer dereference"},
	},
	"nil value": {
		start: func(g *errgroup.Group) { g.Go(func() error { return explode(nil) }) },
		want:  []string{"panic called with nil argument", ".explode("},
	},
	"nil value under panicnil": {
		start:   func(g *errgroup.Group) { g.Go(func() error { return explode(nil) }) },
		godebug: "panicnil=1",
		want:    []string{"panic: ", ".explode("},
	},
}

func TestMain(m *testing.M) {
	if mode, name, ok := strings.Cut(os.Getenv(crashEnv), "/"); ok {
		crash(mode, name)
		return
	}
	m.Run()
}

// crash is the child process. It should die before it prints "survived".
func crash(mode, name string) {
	var g errgroup.Group
	if mode == "pool" {
		p, err := forage.NewPool(4, forage.WithPanicHandler(func(any) {
			fmt.Println("survived: the pool's handler got the panic")
			os.Exit(0)
		}))
		if err != nil {
			panic(err)
		}
		g.SetPool(p)
	}
	crashes[name].start(&g)
	fmt.Println("survived: Wait returned", g.Wait())
}

func TestPanicCrashesTheProcess(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	for _, mode := range []string{"own", "pool"} {
		for name, c := range crashes {
			t.Run(mode+"/"+name, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				child := exec.CommandContext(ctx, self)
				child.Env = append(os.Environ(), crashEnv+"="+mode+"/"+name, "GOTRACEBACK=single", "GODEBUG="+c.godebug)
				out, err := child.CombinedOutput()
				if errors.Is(err, syscall.ENOEXEC) {
					t.Skip("this emulator cannot start the test binary again")
				}
				require.NotNil(t, child.ProcessState, "%v", err)
				assert.Equal(t, 2, child.ProcessState.ExitCode(), "%s", out)
				assert.NotContains(t, string(out), "survived")
				for _, want := range c.want {
					assert.Contains(t, string(out), want)
				}
			})
		}
	}
}

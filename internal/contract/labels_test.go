package contract

import (
	"context"
	"regexp"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
	"github.com/forage/forage/errgroup"
	"github.com/forage/forage/keyed"
)

var profileRecord = regexp.MustCompile(`(?m)^(\d+) @.*\n# labels: (.*)$`)

// requireLabels requires that a goroutine profile has so many goroutines with each
// set of labels, and no others with any.
func requireLabels(t *testing.T, want map[string]int) {
	t.Helper()
	synctest.Wait()
	var profile strings.Builder
	require.NoError(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
	got := map[string]int{}
	for _, m := range profileRecord.FindAllStringSubmatch(profile.String(), -1) {
		n, err := strconv.Atoi(m[1])
		require.NoError(t, err)
		got[m[2]] += n
	}
	require.Equal(t, want, got)
}

func asUser(name string, f func()) {
	pprof.Do(context.Background(), pprof.Labels("user", name), func(context.Context) { f() })
}

func TestNameIsInStatsAndInTheLogOfAPanic(t *testing.T) {
	eachKindAndSub(t, func(t *testing.T, open opener) {
		const name = "100%d\nforged"
		var log logbook
		p := open(t, 1, forage.WithName(name), forage.WithLogger(&log))
		require.NoError(t, p.Submit(explode))
		synctest.Wait()
		require.Equal(t, name, p.Stats().Name)
		require.Len(t, log.list(), 1)
		require.Contains(t, log.list()[0], `boom [pool "100%d\nforged"]`)
	})
}

func TestNameLabelsWorkersBusyOrIdle(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 3, forage.WithName("images"))
		var g *gate
		asUser("ann", func() { g = occupy(t, p, 3) })
		g.let(1)
		requireLabels(t, map[string]int{`{"forage.pool":"images"}`: 3})
	})
}

func TestNameOfASubLabelsAWorkerOnlyDuringItsTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := kinds[0].open(t, 3, forage.WithName("root"))
		sub := subOf(t, root, 0, forage.WithName("tenant"))
		occupy(t, subOf(t, root, 0), 1)
		gates := []*gate{occupy(t, sub, 1), occupy(t, subOf(t, sub, 0), 1)}
		requireLabels(t, map[string]int{`{"forage.pool":"root"}`: 1, `{"forage.pool":"tenant"}`: 2})
		for _, g := range gates {
			g.open()
		}
		requireLabels(t, map[string]int{`{"forage.pool":"root"}`: 3})
	})
}

func TestCallerLabelsLastAsLongAsTheTask(t *testing.T) {
	if puregoBuild {
		t.Skip("this build cannot read labels")
	}
	eachKindAndSub(t, func(t *testing.T, open opener) {
		for _, end := range []func(){nothing, explode, runtime.Goexit} {
			p := open(t, 1, forage.WithCallerLabels(true), forage.WithPanicHandler(func(any) {}))
			g := newGate(t)
			task := func() {
				g.task()
				end()
			}
			asUser("ann", func() { require.NoError(t, p.Submit(task)) })
			go asUser("bob", func() { assert.NoError(t, p.Submit(task)) })
			synctest.Wait()
			beginSubmit(p, task)
			requireLabels(t, map[string]int{`{"user":"ann"}`: 1, `{"user":"bob"}`: 1}) // a task and a caller
			g.let(1)
			requireLabels(t, map[string]int{`{"user":"bob"}`: 1}) // a task
			g.let(1)
			requireLabels(t, map[string]int{}) // a task whose caller had none
			g.let(1)
			asUser("ann", func() { require.NoError(t, p.Submit(end)) })
			requireLabels(t, map[string]int{})
		}
	})
}

func TestCallerLabelsJoinTheName(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, forage.WithCallerLabels(true), forage.WithName("images"))
		var g *gate
		asUser("ann", func() { g = occupy(t, p, 1) })
		named := map[string]int{`{"forage.pool":"images"}`: 1}
		if puregoBuild {
			requireLabels(t, named)
		} else {
			requireLabels(t, map[string]int{`{"forage.pool":"images", "user":"ann"}`: 1})
		}
		g.open()
		requireLabels(t, named)
	})
}

func TestDoHasThePoolsLabelOnlyDuringItsFunction(t *testing.T) {
	for name, option := range map[string]forage.Option{
		"plain": forage.WithTimings(false), "timed": withTimings, "backlog": forage.WithBacklog(1),
		"caller labels": forage.WithCallerLabels(true),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const callers = `{"user":"ann"}`
				unnamed, unnamedRoot := openPool(t, 1, option)
				named, namedRoot := openPool(t, 1, option, forage.WithName("root"))
				for p, want := range map[any]string{
					unnamed:                           callers,
					named:                             `{"forage.pool":"root", "user":"ann"}`,
					subOf(t, unnamedRoot, 1).controls: callers,
					subOf(t, namedRoot, 1).controls:   `{"forage.pool":"root", "user":"ann"}`,
					subOf(t, unnamedRoot, 1, forage.WithName("sub")).controls: `{"forage.pool":"sub", "user":"ann"}`,
				} {
					if puregoBuild {
						want = callers
					}
					asUser("ann", func() {
						pool := p.(*forage.Pool)
						require.NoError(t, pool.Do(t.Context(), func() { requireLabels(t, map[string]int{want: 1}) }))
						requireLabels(t, map[string]int{callers: 1})
						require.Panics(t, func() { _ = pool.Do(t.Context(), explode) })
						requireLabels(t, map[string]int{callers: 1})
					})
				}
			})
		})
	}
}

// A goroutine inherits the labels of the one that starts it.
func TestAWorkerStartedByANamedSubDoesNotKeepItsLabel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, root := openPool(t, 3)
		sub, g := subOf(t, root, 0, forage.WithName("tenant")), newGate(t)
		require.NoError(t, sub.Submit(func() {
			assert.NoError(t, root.Submit(g.task))
			assert.NoError(t, root.Submit(g.task))
			g.task()
		}))
		requireLabels(t, map[string]int{`{"forage.pool":"tenant"}`: 1})
		g.open()
		requireLabels(t, map[string]int{})
	})
}

func TestTasksOfAGroupOrAKeyHaveThePoolsLabelToo(t *testing.T) {
	if puregoBuild {
		t.Skip("this build cannot read labels")
	}
	synctest.Test(t, func(t *testing.T) {
		pool, _ := openPool(t, 2, forage.WithName("images"), forage.WithCallerLabels(true))
		g := newGate(t)
		var group errgroup.Group
		group.SetPool(pool)
		asUser("ann", func() { group.Go(func() error { g.task(); return nil }) })
		asUser("bob", func() { require.NoError(t, keyed.New[int](pool, 1).Submit(t.Context(), 0, g.task)) })
		requireLabels(t, map[string]int{`{"forage.pool":"images", "user":"ann"}`: 1, `{"forage.pool":"images", "user":"bob"}`: 1})
	})
}

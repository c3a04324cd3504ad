package contract

// WithBacklog. Its order is checked with promise 5, its memory in memory_test.go.

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestBacklogMustNotBeNegative(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for _, size := range []int{1, -1} {
			_, err := k.build(alone(size), forage.WithBacklog(-1))
			same(t, forage.ErrInvalidBacklog, err)
		}
	})
}

func TestBacklogHoldsExactlyNMoreTasks(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		for _, c := range []struct{ size, n int }{{1, 0}, {1, 1}, {3, 2}, {2, 600}} {
			p := k.open(t, c.size, forage.WithBacklog(c.n))
			g := occupy(t, p, c.size+c.n)
			require.Equal(t, []int{c.size, c.size, 0}, []int{p.Cap(), p.Running(), p.Free()})
			same(t, forage.ErrPoolOverload, p.TrySubmit(never(t)))
			next := beginSubmit(p, g.task)
			next.requireBlocked(t)
			g.let(1)
			next.requireReturned(t, nil)
			require.Equal(t, c.size, g.held())
			g.let(c.size + c.n)
			require.Equal(t, c.size, g.most())
		}
	})
}

func TestBacklogOfTheLargestInt(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		for size, running := range map[int]int{2: 2, math.MaxInt: 10, -1: 10} {
			p := k.open(t, size, forage.WithBacklog(math.MaxInt))
			require.Equal(t, running, occupy(t, p, 10).held())
		}
	})
}

func TestBacklogNeverRunsMoreThanTheSize(t *testing.T) {
	setProcs(t, 4)
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		for _, size := range []int{1, 2, 5} {
			p := k.open(t, size, forage.WithBacklog(300), forage.WithPanicHandler(func(any) {}))
			var g gauge
			submit := func() {
				for range scaled(300) {
					assert.NoError(t, p.Submit(g.task))
					assert.NoError(t, p.Submit(g.task))
					assert.NoError(t, p.Submit(func() { g.task(); explode() }))
				}
			}
			together(0, submit, submit, submit)
			drain(t, p)
			require.LessOrEqual(t, g.most(), size)
		}
	})
}

func TestBacklogStillRunsAfterRelease(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 2, forage.WithBacklog(10))
		g := occupy(t, p, 12)
		release := begin(func() error { return p.ReleaseTimeout(time.Hour) })
		for left := 12; left > 0; left-- {
			require.Equal(t, min(left, 2), g.held())
			release.requireBlocked(t)
			g.let(1)
		}
		release.requireReturned(t, nil)
	})
}

func TestBacklogFollowsTune(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 1, forage.WithBacklog(10))
		g := occupy(t, p, 11)
		p.Tune(4)
		require.Equal(t, 4, g.held(), "growing starts queued tasks")
		p.Tune(2)
		for _, want := range []int{3, 2, 2, 2} {
			g.let(1)
			require.Equal(t, want, g.held(), "shrinking holds them back")
		}
		g.open()
		requireRoom(t, p, 12)
	})
}

func TestBacklogAfterShrinkingAWarmPool(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 16, forage.WithBacklog(20))
		for range scaled(50) {
			p.Tune(16)
			warm(t, p, 16)
			p.Tune(2)
			g := occupy(t, p, 22)
			require.Equal(t, 2, g.held())
			g.let(22)
			require.Equal(t, 2, g.most())
		}
	})
}

func TestBacklogKeepsOrderOnceTunedToOne(t *testing.T) {
	setProcs(t, 4)
	eachKind(t, func(t *testing.T, k kind) {
		p := k.open(t, 8, forage.WithBacklog(1000))
		warm(t, p, 8)
		p.Tune(1)
		var order []int
		for _, task := range numbered(2000, func(i int) { order = append(order, i) }) {
			require.NoError(t, p.Submit(task))
		}
		drain(t, p)
		require.Equal(t, upTo(2000), order)
	})
}

func TestBacklogRunsEachTaskExactlyOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind) {
		noTimePasses(t)
		for _, backlog := range []int{1, 400} {
			p := k.open(t, 2, forage.WithBacklog(backlog))
			checkOnce(t, p, scaled(3000), func(step int) {
				if p.Tune(1 + step%3); step%101 == 100 {
					p.Release()
					p.Reboot()
				}
			})
		}
	})
}

func TestBacklogDoesNotStarveBehindResubmittingTasks(t *testing.T) {
	eachKindLive(t, func(t *testing.T, k kind) {
		for _, size := range []int{1, 2} {
			p := k.open(t, size, forage.WithBacklog(100))
			_, stop := churn(t, p, 4)
			ran := make(chan struct{})
			require.NoError(t, p.Submit(func() { close(ran) }))
			await(t, ran, "a queued task")
			stop()
		}
	})
}

func TestBacklogOfLongTasksIsAQueue(t *testing.T) {
	for name, before := range map[string]int{"fresh": 0, "after short tasks": 1000} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(t *testing.T, k kind) {
				const size, tasks = 4, 1000
				p := k.open(t, size, forage.WithBacklog(100))
				for range before {
					require.NoError(t, p.Submit(nothing))
				}
				drain(t, p)
				var started journal[int]
				for i := range tasks {
					require.NoError(t, p.Submit(func() { started.add(i); time.Sleep(2 * time.Millisecond) }))
				}
				drain(t, p)
				require.LessOrEqual(t, mostOvertaken(started.list()), size+32)
			})
		})
	}
}

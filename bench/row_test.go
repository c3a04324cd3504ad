package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/bench/internal/work"
)

func scores(values ...float64) (all []score) {
	for _, v := range values {
		all = append(all, score{nanos("time", v), count("most", v).atWorst()})
	}
	return all
}

func TestSidesTakeTurnsWithinTheBudget(t *testing.T) {
	for rounds, want := range map[int]string{0: "acbcba", 3: "acbcbabac"} {
		synctest.Test(t, func(t *testing.T) {
			order := ""
			taking := func(name string) side {
				return afresh(func(float64) score { time.Sleep(time.Second); order += name; return nil })
			}
			r := row{rounds: 9, budget: 4 * time.Second, duels: []duel{
				{"a", "c", taking("a"), taking("c")}, {column: "unwanted"}, {"b", "c", taking("b"), taking("c")}}}
			jobs := plan{rows: []row{r}, columns: []string{"a", "b"}, rounds: rounds}.jobs()
			require.Len(t, jobs, 1)
			assert.Len(t, r.play(jobs[0])["c"], len(want)/3)
			assert.Equal(t, want, order)
		})
	}
}

func TestEachTurnOfAnIsolatedRowHasAProcess(t *testing.T) {
	var processes []string
	got, err := runner(func(j job) (samples, error) {
		processes = append(processes, fmt.Sprint(j.Sides, j.Rounds))
		return samples{j.Sides[0]: scores(1)}, nil
	}).measure(job{Sides: []string{"a", "b"}, Rounds: 2, isolated: true}, 1)
	require.NoError(t, err)
	assert.Equal(t, []string{"[a] 1", "[b] 1", "[b] 1", "[a] 1"}, processes)
	assert.Equal(t, samples{"a": scores(1, 1), "b": scores(1, 1)}, got)
}

func TestRatiosArePairedAndSayWhenTheyAreLevel(t *testing.T) {
	assert.Equal(t, score{nanos("time", 3.0), count("most", 9).atWorst()}, sumUp(scores(9, 1, 3)))
	assert.Equal(t, "2.00× (1.50–3.00)", ratioOf(scores(20, 3, 300), scores(10, 2, 100), 0).brief())
	assert.Equal(t, "2.00× (0.50–3.00) level", ratioOf(scores(20, 1, 300), scores(10, 2, 100), 0).String())
	assert.Equal(t, "level (1.00–1.00)", ratioOf(scores(0, 0), scores(0, 0), 0).brief())
	assert.Equal(t, "1.00× (1 round)", ratioOf(scores(1), scores(1), 0).brief())
	assert.Equal(t, "5.00× (2.00–8.00)", ratioOf(scores(0.1, 2, 3, 4, 5, 6, 7, 8, 99), scores(1, 1, 1, 1, 1, 1, 1, 1, 1), 0).brief())
}

// The rows check their own results, and panic at a wrong one.
func TestRowsRunAndLeaveNoFiles(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	slow := regexp.MustCompile(`neighbours|busy|^loop-.*-c4|^stream-10ms|^refused-endless`) // They wait for time slices.
	for _, r := range rows {
		if r.hasContenders() || r.procs > 2 || slow.MatchString(r.name) {
			continue
		}
		for _, j := range (plan{rows: []row{r}, rounds: 1, scale: 0.001}).jobs() {
			assert.Len(t, r.play(j), len(j.Sides), r.name)
		}
	}
	assert.Empty(t, must(os.ReadDir(temp)))
}

func TestRowsHaveUniqueNamesAndSayWhatTheyMeasure(t *testing.T) {
	all := names(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.suite == memorySuite }))
	assert.Equal(t, union(nil, all...), all)
	for _, r := range rows {
		assert.NotEmpty(t, r.about, r.name)
	}
}

func TestEveryCallRunsItsTasksAndWaits(t *testing.T) {
	for _, c := range calls {
		for _, open := range []fanner{c.ours, c.theirs} {
			var ran atomic.Int64
			fan := open(func() { runtime.Gosched(); ran.Add(1) })
			fan.renew()
			for _, n := range []int{preludeTasks, 2} {
				fan.run(n)
				assert.EqualValues(t, n, ran.Swap(0), c.column)
			}
			fan.release()
		}
	}
}

func TestAPreludeIsPlacedAndNotTimed(t *testing.T) {
	type run struct {
		tasks int
		at    time.Duration
	}
	for p, want := range map[prelude][]run{
		noPrelude:   {{2, nap}},
		beforePause: {{preludeTasks, 0}, {2, time.Second + nap}},
		afterPause:  {{longPrelude, nap}, {2, time.Second + nap}},
	} {
		work.StepsIn(0) // by the real clock
		synctest.Test(t, func(t *testing.T) {
			var runs []run
			start := time.Now()
			turn, _ := fanOut{tasks: 2, prelude: p}.through(func(work func()) fan {
				return fan{renew: func() {}, run: func(n int) {
					runs = append(runs, run{n, time.Since(start)})
					for range n {
						work()
					}
					time.Sleep(time.Second)
				}}
			})(1)
			assert.EqualValues(t, time.Second, turn()[0].Value)
			assert.Equal(t, want, runs)
		})
	}
}

func TestMostOvertaken(t *testing.T) {
	assert.Equal(t, 0, mostOvertaken([]int64{1, 2, 3}))
	assert.Equal(t, 3, mostOvertaken([]int64{1, 5, 2, 3, 4}))
	assert.Equal(t, 1, mostOvertaken([]int64{2, 3, 4, 5, 1}))
}

func TestOnEveryPReachesThemAll(t *testing.T) {
	const procs = 8
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
	var seen sync.Map
	onEveryP(func() { seen.Store(currentP(), true) })
	for id := range procs {
		_, ok := seen.Load(id)
		require.True(t, ok, id)
	}
}

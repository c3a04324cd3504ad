//go:build census && !explore && !purego

package forage

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/prim"
)

// The census counts what a task costs in writes that Ps share and in scans of all
// Ps:
//
//	go test -tags census -run Census -v .
//
// Counting makes tasks so slow that the pool would take them for long ones, and wake
// a worker for each. So it runs in a synctest bubble, where they take no time. What
// the pool does by the clock alone, such as yielding, is therefore not counted.
var censusScale = flag.Int("census.scale", 17, "count 2^n tasks for each row, 11 to 24; more reach more Ps")

// In steady state, no line gets this many foreign writes a task, and there are
// fewer scans. One shared write or scan for each task would be far above.
const censusBound = 0.25

// The records of running tasks move between Ps with preempted workers, so each comes to
// have writers on several. One shared write for each task would count 0.5 or more.
const timingsBound = 0.4

// Where each handler wakes a worker and waits, no line gets this many.
const requestBound = 0.1

// A censusLoad runs about n tasks through submit, and waits for them.
type censusLoad struct {
	name   string
	size   int
	steady bool // the pool has room and its workers have work
	run    func(submit func(func()), procs, n int)
	via    censusRoute
}

// A censusRoute is how tasks enter the pool.
type censusRoute uint8

const (
	viaSubmit censusRoute = iota
	viaDo
	viaSub   // whose exact count is a line that all its tasks write
	viaSubDo // likewise
	viaTimings
)

func (via censusRoute) open(t *testing.T, size int) (pool *Pool, enter func(func()) error) {
	pool, err := NewPool(size, WithTimings(via == viaTimings))
	require.NoError(t, err)
	target := pool
	if via == viaSub || via == viaSubDo {
		target, err = pool.Sub(size)
		require.NoError(t, err)
	}
	if via == viaDo || via == viaSubDo {
		return pool, func(f func()) error { return target.Do(t.Context(), f) }
	}
	return pool, target.Submit
}

var censusLoads = []censusLoad{
	{"chains", 0, true, censusChains, viaSubmit},
	{"chains-1000", 1000, true, censusChains, viaSubmit},
	{"tree", 0, true, censusTree, viaSubmit},
	{"flood", 0, true, censusFlood, viaSubmit},
	{"flood-1000", 1000, false, censusFlood, viaSubmit},
	{"fanout-8", 1000, false, censusRequests(8), viaSubmit},
	{"request", 1000, false, censusRequests(1), viaSubmit},
	{"do", 1000, true, censusFlood, viaDo},
	{"sub-chains", 1000, false, censusChains, viaSub},
	{"sub-do", 1000, false, censusFlood, viaSubDo},
	{"timed-chains", 1000, true, censusChains, viaTimings},
}

// censusChains keeps four tasks for each P resubmitting themselves.
func censusChains(submit func(func()), procs, n int) {
	var wg sync.WaitGroup
	for range 4 * procs {
		left := n / (4 * procs)
		var link func()
		link = func() {
			if left--; left > 0 {
				submit(link)
			} else {
				wg.Done()
			}
		}
		wg.Add(1)
		submit(link)
	}
	wg.Wait()
}

// censusTree has each task submit two.
func censusTree(submit func(func()), _, n int) {
	var wg sync.WaitGroup
	wg.Add(n / 2)
	node := wg.Done
	for leaves := 1; leaves < n/2; leaves *= 2 {
		child := node
		node = func() { submit(child); submit(child) }
	}
	submit(node)
	wg.Wait()
}

// censusFlood has a goroutine for each P submit as fast as it can.
func censusFlood(submit func(func()), procs, n int) {
	censusClients(procs, 1, n/procs, submit)
}

// censusRequests has 64 handlers each submit width tasks and wait, repeatedly.
func censusRequests(width int) func(func(func()), int, int) {
	return func(submit func(func()), _, n int) { censusClients(64, n/64/width, width, submit) }
}

func censusClients(clients, rounds, width int, submit func(func())) {
	var all sync.WaitGroup
	for range clients {
		all.Go(func() {
			var wg sync.WaitGroup
			done := wg.Done
			for range rounds {
				wg.Add(width)
				for range width {
					submit(done)
				}
				wg.Wait()
			}
		})
	}
	all.Wait()
}

// A censusRow is the census of one load on a warm pool.
type censusRow struct {
	prim.Census
	tasks   int
	busiest int // tasks that ended on the P with the most
}

func (l censusLoad) count(t *testing.T, procs int) (r censusRow) {
	require.True(t, 11 <= *censusScale && *censusScale <= 24, "-census.scale must be 11 to 24")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
	synctest.Test(t, func(t *testing.T) { r = l.countInBubble(t, procs, 1<<*censusScale) })
	return r
}

func (l censusLoad) countInBubble(t *testing.T, procs, n int) (r censusRow) {
	pool, enter := l.via.open(t, l.size)
	submit := func(task func()) {
		if err := enter(task); err != nil {
			panic(err) // The load would wait for ever.
		}
	}
	ran := map[int]int{}
	tally := func(sign int) {
		require.NoError(t, pool.Wait(t.Context()))
		for _, p := range pool.Stats().Procs {
			ran[p.ID] += sign * int(p.Run)
		}
	}
	prim.Count(func() { l.run(submit, procs, n/4) }) // Warm up at the same pace.
	tally(-1)
	r.Census = prim.Count(func() { l.run(submit, procs, n) })
	tally(+1)
	require.NoError(t, pool.ReleaseTimeout(time.Minute))
	for _, run := range ran {
		r.tasks, r.busiest = r.tasks+run, max(r.busiest, run)
	}
	require.InDelta(t, n, r.tasks, 1) // A tree is one short.
	return r
}

func (r censusRow) each(n int) float64 { return float64(n) / float64(r.tasks) }

// hottest returns the foreign writes a task to the line that has the most.
func (r censusRow) hottest() float64 {
	if len(r.Shared) == 0 {
		return 0
	}
	return r.each(r.Shared[0].Foreign.Total())
}

const censusHeading = "load         GOMAXPROCS  Ps  writes   locks  shared foreign hottest every-P   scans"

func (r censusRow) String() string {
	var shared, foreign, everyP int
	for _, l := range r.Shared {
		shared += l.Writes
		foreign += l.Foreign.Total()
		if l.Ps == r.Ps {
			everyP += l.Foreign.Total()
		}
	}
	return fmt.Sprintf("%3d %7.3f %7.3f %7.3f %7.3f %7.3f %7.3f %7.3f", r.Ps, r.each(r.Writes), r.each(r.Locks),
		r.each(shared), r.each(foreign), r.hottest(), r.each(everyP), r.each(r.Scans.Total()))
}

// blame names the chief sources of foreign writes and of scans.
func (r censusRow) blame() string {
	foreign := prim.Sites{}
	for _, l := range r.Shared {
		for site, n := range l.Foreign {
			foreign[site] += n
		}
	}
	var b strings.Builder
	list := func(what string, s prim.Sites, most int) {
		sites := slices.SortedFunc(maps.Keys(s), func(x, y string) int { return cmp.Compare(s[y], s[x]) })
		for _, site := range sites[:min(most, len(sites))] {
			fmt.Fprintf(&b, "\n%7.3f %-7s %s", r.each(s[site]), what, site)
		}
	}
	list("foreign", foreign, 5)
	list("scans", r.Scans, 2)
	return b.String()
}

// excess says which of l's bounds r breaks, or returns "".
func (l censusLoad) excess(r censusRow) string {
	writes, scans := math.Inf(1), math.Inf(1)
	switch {
	case l.via == viaTimings:
		writes = timingsBound
	case l.steady:
		writes = censusBound
	case l.name == "request":
		writes = requestBound
	}
	if l.steady || l.via != viaSubmit {
		scans = censusBound
	}
	if r.hottest() >= writes {
		return fmt.Sprintf("%.3f foreign writes a task to one line, where the bound is %v", r.hottest(), writes)
	}
	if got := r.each(r.Scans.Total()); got >= scans {
		return fmt.Sprintf("%.3f scans a task, where the bound is %v", got, scans)
	}
	return ""
}

func TestCensus(t *testing.T) {
	table := []string{censusHeading}
	for _, l := range censusLoads {
		for _, procs := range []int{2, 8, 64} {
			t.Run(fmt.Sprintf("%s/%d", l.name, procs), func(t *testing.T) {
				r := l.count(t, procs)
				table = append(table, fmt.Sprintf("%-12s %10d %v", l.name, procs, r))
				t.Log(r.blame())
				assert.GreaterOrEqual(t, r.each(r.Writes), 2.0, "the census misses writes")
				assert.Empty(t, l.excess(r))
			})
		}
	}
	t.Log("counts for each task:\n" + strings.Join(table, "\n"))
}

// The bounds can fail: tasks that share a counter and scan the Ps break both.
func TestCensusSeesASharedCounter(t *testing.T) {
	var counter prim.Int64
	l := censusLoad{steady: true, run: func(submit func(func()), procs, n int) {
		censusChains(func(task func()) {
			submit(func() { counter.Add(1); prim.Scan(); task() })
		}, procs, n)
	}}
	r := l.count(t, 8)
	for tries := 1; r.each(r.busiest) > 0.5; tries++ { // One P alone shares nothing.
		require.Less(t, tries, 50, "the tasks never spread over the Ps")
		r = l.count(t, 8)
	}
	assert.Greater(t, r.hottest(), censusBound)
	assert.Greater(t, r.each(r.Scans.Total()), censusBound)
	assert.NotEmpty(t, l.excess(r))
	assert.Regexp(t, `foreign .*TestCensusSeesASharedCounter`, r.blame())
}

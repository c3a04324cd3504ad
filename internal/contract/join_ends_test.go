package contract

// Every way in which a part can end, beside and inside every other.

import (
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// A fate is how a goroutine ends. The caller of a fork meets the worst of its parts'.
type fate int

const (
	returns fate = iota
	exits
	panics
)

type partEnd struct {
	name string
	fate fate
	do   func()
}

func partEnds(panicnil bool) []partEnd {
	nilDuringGoexit := panics
	if panicnil {
		nilDuringGoexit = exits // Recovering it leaves no trace.
	}
	return []partEnd{
		{"return", returns, nothing},
		{"panic", panics, explode},
		{"panic(nil)", panics, panicNil},
		{"Goexit", exits, runtime.Goexit},
		{"recovered panic", returns, func() { defer func() { _ = recover() }(); explode() }},
		{"panic during panic", panics, func() { defer explode(); explode() }},
		{"panic during Goexit", panics, func() { defer explode(); runtime.Goexit() }},
		{"panic(nil) during Goexit", nilDuringGoexit, func() { defer panicNil(); runtime.Goexit() }},
		{"Goexit during panic", exits, func() { defer runtime.Goexit(); explode() }},
		{"Goexit during Goexit", exits, func() { defer runtime.Goexit(); runtime.Goexit() }},
		{"recovered panic during Goexit", exits, func() {
			defer func() { _ = recover() }()
			defer explode()
			runtime.Goexit()
		}},
	}
}

// eachEnd runs test under both meanings of panic(nil), on a pool that helps and
// on one that leaves everything to the caller.
func eachEnd(t *testing.T, test func(*testing.T, *forage.Pool, []partEnd)) {
	for panicnil := range 2 {
		for _, occupied := range []int{0, 3} {
			t.Run(fmt.Sprintf("panicnil=%d,occupied=%d", panicnil, occupied), func(t *testing.T) {
				t.Setenv("GODEBUG", fmt.Sprint("panicnil=", panicnil))
				synctest.Test(t, func(t *testing.T) {
					pool, p := openPool(t, 3, forage.WithPanicHandler(func(v any) { t.Error("the pool's handler got", v) }))
					occupy(t, p, occupied)
					test(t, pool, partEnds(panicnil == 1))
					synctest.Wait()
					requireRoom(t, p, 3-occupied)
				})
			})
		}
	}
}

func fateOf(t *testing.T, f func()) fate {
	returned, v := ending(f)
	switch {
	case returned:
		return returns
	case v == nil:
		return exits
	}
	require.IsType(t, &forage.PanicError{}, v)
	return panics
}

// counted is a part that lets helpers start, and counts its end.
func (e partEnd) counted(ends *atomic.Int32) func() {
	return func() {
		defer ends.Add(1)
		time.Sleep(time.Second)
		e.do()
	}
}

func TestJoinEndsAsTheWorstOfTwoParts(t *testing.T) {
	eachEnd(t, func(t *testing.T, p *forage.Pool, ends []partEnd) {
		for i, fork := range forks {
			for _, a := range ends {
				for _, b := range ends {
					runs := make([]atomic.Int32, 2)
					got := fateOf(t, func() { fork(p, a.counted(&runs[0]), b.counted(&runs[1])) })
					require.Equal(t, max(a.fate, b.fate), got, "fork %d: %s, %s", i, a.name, b.name)
					requireEachOnce(t, runs)
				}
			}
		}
	})
}

func TestJoinEndsAsTheWorstOfNestedParts(t *testing.T) {
	eachEnd(t, func(t *testing.T, p *forage.Pool, ends []partEnd) {
		turn := 0
		for _, a := range ends {
			for _, b := range ends {
				for _, c := range append(ends[:4:4], ends[6]) { // one of each kind
					turn++ // The 16 pairs of forks shift against the ends.
					outer, inner := forks[turn%4], forks[turn/4%4]
					runs := make([]atomic.Int32, 3)
					got := fateOf(t, func() {
						outer(p, func() { inner(p, a.counted(&runs[0]), b.counted(&runs[1])) }, c.counted(&runs[2]))
					})
					require.Equal(t, max(a.fate, b.fate, c.fate), got, "(%s, %s), %s", a.name, b.name, c.name)
					requireEachOnce(t, runs)
				}
			}
		}
	})
}

func TestForResumesARunHoweverAPartEnds(t *testing.T) {
	eachEnd(t, func(t *testing.T, p *forage.Pool, ends []partEnd) {
		for _, e := range ends {
			runs := make([]atomic.Int32, 3000)
			got := fateOf(t, func() {
				forage.For(p, len(runs), func(i int) {
					if i%100 == 50 {
						e.counted(&runs[i])()
					} else {
						runs[i].Add(1)
					}
				})
			})
			require.Equal(t, e.fate, got, e.name)
			requireEachOnce(t, runs)
		}
	})
}

// goexits counts the calls of Goexit on the caller's stack. Each walks the frames
// of those before it, and keeps them alive.
func goexits() (n int) {
	pcs := make([]uintptr, 1<<12)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(0, pcs)])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasSuffix(frame.Function, "runtime.Goexit") {
			n++
		}
	}
	return n
}

func TestJoinUnwindsAnyDepthWithOneGoexit(t *testing.T) {
	p, _ := openPool(t, 1)
	p.Release() // The whole descent is on one stack.
	for _, fork := range forks {
		var seconds atomic.Int32
		var descend func(depth int)
		descend = func(depth int) {
			if depth == 0 {
				runtime.Goexit()
			}
			fork(p, func() { descend(depth - 1) }, func() { seconds.Add(1) })
		}
		calls := 0
		require.Equal(t, exits, fateOf(t, func() {
			defer func() { calls = goexits() }()
			descend(100)
		}))
		require.Equal(t, 1, calls)
		require.EqualValues(t, 100, seconds.Load())
	}
}

func TestForStacksNoExitsAndKeepsTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := openPool(t, 2)
		before := bubbleGoroutines()
		var running gauge
		runs := make([]atomic.Int32, 300)
		require.Equal(t, exits, fateOf(t, func() {
			forage.For(p, len(runs), func(i int) {
				runs[i].Add(1)
				running.enter()
				time.Sleep(time.Second)
				if i%50 == 49 {
					assert.Zero(t, goexits(), "a part runs on top of one that exited")
					assert.Less(t, bubbleGoroutines(), before+20)
				}
				running.leave()
				runtime.Goexit()
			})
		}))
		requireEachOnce(t, runs)
		require.Equal(t, 3, running.most(), "the caller and two workers")
	})
}

func TestJoinAndForNameWhatIsNil(t *testing.T) {
	p, _ := openPool(t, 2)
	part := never(t)
	for _, bad := range []*forage.Pool{nil, {}} {
		const cause = " called with a nil Pool, or one that NewPool did not make"
		assert.PanicsWithValue(t, "forage: Join"+cause, func() { forage.Join(bad, part, part) })
		assert.PanicsWithValue(t, "forage: For"+cause, func() { forage.For(bad, 1, func(int) { part() }) })
	}
	assert.PanicsWithValue(t, "forage: Join called with a nil function", func() { forage.Join(p, nil, part) })
	assert.PanicsWithValue(t, "forage: Join called with a nil function", func() { forage.Join(p, part, nil) })
	assert.PanicsWithValue(t, "forage: For called with a nil body", func() { forage.For(p, 1000, nil) })
	assert.Zero(t, p.Stats().Submitted)
}

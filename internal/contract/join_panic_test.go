package contract

// Parts of Join and For that panic or call Goexit.

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// forks are Join and For, as two ways to run two parts.
var forks = []func(p *forage.Pool, a, b func()){
	forage.Join,
	func(p *forage.Pool, a, b func()) { forage.Join(p, b, a) },
	func(p *forage.Pool, a, b func()) { forage.For(p, 2, func(i int) { []func(){a, b}[i]() }) },
	func(p *forage.Pool, a, b func()) { forage.For(p, 2, func(i int) { []func(){b, a}[i]() }) },
}

// ending runs f on a new goroutine, and tells how it ended.
func ending(f func()) (returned bool, panicked any) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() { panicked = recover() }()
		f()
		returned = true
	}()
	<-done
	return returned, panicked
}

func TestJoinRaisesAPanicOnceAllPartsHaveEnded(t *testing.T) {
	eachState(t, func(t *testing.T, p *forage.Pool) {
		for _, fork := range forks {
			var slow gauge
			_, v := ending(func() {
				fork(p, func() { time.Sleep(time.Second); explode() },
					func() { slow.enter(); time.Sleep(time.Minute); slow.leave() })
			})
			require.Zero(t, slow.now.Load(), "a part is still running")
			require.IsType(t, &forage.PanicError{}, v)
			assert.Same(t, errBoom, v.(*forage.PanicError).Value)
			assert.Contains(t, string(v.(*forage.PanicError).Stack), explodeFrame)
			started := slow.most()
			time.Sleep(time.Hour)
			require.Equal(t, started, slow.most(), "a part started after the panic was raised")
		}
	})
}

func TestJoinKeepsTheOriginalPanicThroughNesting(t *testing.T) {
	eachState(t, func(t *testing.T, p *forage.Pool) {
		_, v := ending(func() {
			forage.For(p, 3, func(int) { leaves(p, 4, func() { runtime.Gosched(); explode() }) })
		})
		require.IsType(t, &forage.PanicError{}, v)
		assert.Same(t, errBoom, v.(*forage.PanicError).Value)
		assert.Contains(t, string(v.(*forage.PanicError).Stack), explodeFrame)
	})
}

func TestJoinPassesGoexitToTheCaller(t *testing.T) {
	eachState(t, func(t *testing.T, p *forage.Pool) {
		for _, fork := range forks {
			var slow gauge
			returned, v := ending(func() {
				fork(p, func() { time.Sleep(time.Second); runtime.Goexit() },
					func() { slow.enter(); time.Sleep(time.Minute); slow.leave() })
			})
			require.False(t, returned)
			require.Nil(t, v)
			require.Zero(t, slow.now.Load(), "a part is still running")
		}
	})
}

func TestJoinDoesNotLoseAPanicToGoexit(t *testing.T) {
	setProcs(t, 2)
	synctest.Test(t, func(t *testing.T) {
		p, _ := openPool(t, 2)
		for _, fork := range forks {
			_, v := ending(func() {
				fork(p, func() { time.Sleep(time.Second); explode() },
					func() { time.Sleep(time.Minute); runtime.Goexit() })
			})
			require.IsType(t, &forage.PanicError{}, v)
		}
	})
}

// Under GODEBUG=panicnil=1 recover returns nil, as it does for Goexit, but
// unlike Goexit the goroutine then goes on.
func TestForRunsEachIndexOnceHoweverSomeEnd(t *testing.T) {
	t.Setenv("GODEBUG", "panicnil=1")
	for name, end := range map[string]func(){"panic": explode, "Goexit": runtime.Goexit, "panic(nil)": panicNil} {
		t.Run(name, func(t *testing.T) {
			eachState(t, func(t *testing.T, p *forage.Pool) {
				runs := make([]atomic.Int32, 2000)
				returned, _ := ending(func() {
					forage.For(p, len(runs), func(i int) {
						if runs[i].Add(1); i%100 == 0 {
							end()
						}
					})
				})
				require.False(t, returned)
				requireEachOnce(t, runs)
			})
		})
	}
}

//go:build !explore && !census && !purego

package prim

import (
	"math/rand/v2"
	"os/exec"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWordsAreAliases(t *testing.T) {
	assert.Equal(t, reflect.TypeFor[atomic.Bool](), reflect.TypeFor[Bool]())
	assert.Equal(t, reflect.TypeFor[atomic.Int64](), reflect.TypeFor[Int64]())
	assert.Equal(t, reflect.TypeFor[atomic.Uint64](), reflect.TypeFor[Uint64]())
	assert.Equal(t, reflect.TypeFor[atomic.Pointer[int]](), reflect.TypeFor[Pointer[int]]())
	assert.Equal(t, reflect.TypeFor[sync.Mutex](), reflect.TypeFor[Mutex]())
}

// Go and parking are not listed: beside a goroutine switch, a call is lost in the
// noise.
func TestWrappersInline(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("runs the compiler")
	}
	out, err := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-m", ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, name := range []string{
		"Pin", "Unpin", "Scan", "Yield", "Rand", "AfterFunc", "NewClock", "(*Clock).Now",
		"NewParker",
	} {
		assert.Contains(t, string(out), ": can inline "+name+"\n")
	}
}

// BenchmarkFacade times each primitive through the facade and directly.
func BenchmarkFacade(b *testing.B) {
	var (
		word    Int64
		rawWord atomic.Int64
		mu      Mutex
		rawMu   sync.Mutex
		cache   Cache[int]
		rawPool sync.Pool
		spare   = new(int)
		parker  = NewParker()
		token   = make(chan struct{}, 1)
		clock   = NewClock()
		start   = time.Now()
	)
	pair := func(name string, facade, direct func()) {
		for i, op := range []func(){facade, direct} {
			b.Run(name+"/"+[]string{"facade", "direct"}[i], func(b *testing.B) {
				for b.Loop() {
					op()
				}
			})
		}
	}
	pair("Add", func() { word.Add(1) }, func() { rawWord.Add(1) })
	pair("Lock", func() { mu.Lock(); *spare++; mu.Unlock() }, func() { rawMu.Lock(); *spare++; rawMu.Unlock() })
	pair("Pin", func() { Unpin(Pin()) }, func() { procPin(); procUnpin() })
	pair("Park", func() { parker.Unpark(); parker.Park() }, func() { token <- struct{}{}; <-token })
	pair("Cache", func() { cache.Put(spare); cache.Get() }, func() { rawPool.Put(spare); _, _ = rawPool.Get().(*int) })
	pair("Rand", func() { Rand(7) }, func() { rand.IntN(7) })
	pair("Now", func() { clock.Now() }, func() { time.Since(start) })
}

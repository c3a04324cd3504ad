//go:build !explore

package keyed_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage/forage"
	"github.com/forage/forage/keyed"
)

var flavours = []forage.Option{
	forage.WithNonblocking(false),
	forage.WithNonblocking(true),
	forage.WithMaxBlockingTasks(1),
	forage.WithBacklog(2),
}

// A step is one call of a random program.
type step struct {
	Call, Ending string
	Key          int
	Length       time.Duration
}

var steps = rapid.Custom(func(t *rapid.T) step {
	return step{
		Call:   rapid.SampledFrom([]string{"submit", "submit", "submit", "try", "impatient", "pool", "sleep", "wait"}).Draw(t, "call"),
		Ending: rapid.SampledFrom([]string{"return", "return", "panic", "goexit"}).Draw(t, "ending"),
		Key:    rapid.IntRange(0, 3).Draw(t, "key"),
		Length: time.Duration(rapid.IntRange(0, 3).Draw(t, "length")) * time.Millisecond,
	}
})

// An outcome is what a program's tasks did. Only the queue orders the writes to ran.
type outcome struct {
	ran    [4][]int
	panics atomic.Int32
	gauge
}

func (o *outcome) task(i int, s step) func() {
	return func() {
		o.add(1)
		defer o.add(-1)
		time.Sleep(s.Length)
		if s.Call != "pool" {
			o.ran[s.Key] = append(o.ran[s.Key], i)
		}
		switch s.Ending {
		case "panic":
			panic(i)
		case "goexit":
			runtime.Goexit()
		}
	}
}

// submit makes the step's call, and reports whether the task was accepted.
func (s step) submit(t *rapid.T, p *forage.Pool, q *keyed.Queue[int], task func()) bool {
	var err error
	switch s.Call {
	case "submit":
		err = q.Submit(ctx, s.Key, task)
	case "try":
		err = q.TrySubmit(s.Key, task)
	case "impatient":
		limited, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		err = q.Submit(limited, s.Key, task)
	case "pool":
		err = p.Submit(task)
	case "sleep":
		time.Sleep(s.Length)
		return false
	case "wait":
		assert.NoError(t, q.Wait(ctx))
		return false
	}
	assert.Contains(t, []error{nil, forage.ErrPoolOverload, forage.ErrPoolClosed, context.DeadlineExceeded}, err)
	return err == nil
}

func TestEachKeySeesTheSerialLoop(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" && os.Getenv("RAPID_SEED") == "" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		size, perKey := rapid.IntRange(1, 3).Draw(t, "size"), rapid.IntRange(0, 3).Draw(t, "perKey")
		flavour := flavours[rapid.IntRange(0, len(flavours)-1).Draw(t, "flavour")]
		program := rapid.SliceOfN(steps, 20, 80).Draw(t, "program")
		lifetime := time.Duration(rapid.IntRange(1, 100).Draw(t, "lifetime")) * time.Millisecond
		rapid.SyncTest(t, func(t *rapid.T) {
			var got, want outcome
			p, err := forage.NewPool(size, flavour, forage.WithPanicHandler(func(any) { got.panics.Add(1) }))
			require.NoError(t, err)
			q, released := keyed.New[int](p, perKey), make(chan error)
			time.AfterFunc(lifetime, func() { released <- p.ReleaseTimeout(time.Hour) })
			for i, s := range program {
				if !s.submit(t, p, q, got.task(i, s)) {
					continue
				}
				if s.Call != "pool" {
					want.ran[s.Key] = append(want.ran[s.Key], i)
				}
				if s.Ending == "panic" {
					want.panics.Add(1)
				}
			}
			require.NoError(t, <-released)
			assert.Equal(t, want.panics.Load(), got.panics.Load())
			assert.NoError(t, q.Wait(ctx))
			assert.Equal(t, want.ran, got.ran)
			assert.LessOrEqual(t, got.peak, size)
		})
	})
}

// Submitters race each other, their own deadlines, Release and Reboot, in real time.
func TestExactlyOnceUnderRaces(t *testing.T) {
	const submitters, keys, calls = 4, 3, 300
	for round := range 48 {
		size := 1 + round%3
		p := newPool(t, size, flavours[round%len(flavours)], forage.WithPanicHandler(func(any) {}))
		q := keyed.New[int](p, round/12)
		var (
			got, want [keys][submitters][]int
			counts    [keys]int // shared by the submitters, for the race detector
			running   gauge
			wg        sync.WaitGroup
		)
		for who := range submitters {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(uint64(round), uint64(who)))
				for i := range calls {
					key, dice := random.IntN(keys), random.IntN(100)
					task := func() {
						running.add(1)
						defer running.add(-1)
						counts[key]++
						got[key][who] = append(got[key][who], i)
						if runtime.Gosched(); i%16 == 0 {
							panic(i)
						}
					}
					if race(p, q, dice, key, task) == nil {
						want[key][who] = append(want[key][who], i)
					}
				}
			})
		}
		wg.Wait()
		require.NoError(t, q.Wait(ctx))
		require.Equal(t, want, got, "round %d", round)
		require.NotZero(t, counts)
		require.LessOrEqual(t, running.peak, size, "round %d", round)
	}
}

// race submits task in a way that dice, from 0 to 99, chooses.
func race(p *forage.Pool, q *keyed.Queue[int], dice, key int, task func()) error {
	switch {
	case dice < 2:
		p.Release()
		defer p.Reboot()
	case dice < 20:
		return q.TrySubmit(key, task)
	case dice < 40:
		own, cancel := context.WithCancel(ctx)
		go cancel()
		return q.Submit(own, key, task)
	}
	err := q.Submit(ctx, key, task)
	if err != nil {
		runtime.Gosched() // or the refusals would use up the round
	}
	return err
}

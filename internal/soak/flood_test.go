package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/forage/forage"
	"github.com/forage/forage/keyed"
)

const (
	floodCallers = 8
	floodWaves   = 32 // on one pool
	floodRuns    = 4  // the most that a caller makes in a wave
)

// floodSizes are mostly of 16 or more, where blocked callers may be overtaken.
var floodSizes = []int{1, 3, 16, 16, 16, 17, 32, 64, 256, maxLimit}

// A floodVariant is a kind of pool.
type floodVariant struct {
	name    string
	share   time.Duration // thirtieths of -soak.duration
	option  forage.Option
	subs    bool
	refuses bool // a caller that would wait may get ErrPoolOverload
	tuned   bool
}

// TestSoakFlood fills pools with empty tasks, by all ways in at once. Any later traffic
// would rescue a caller whose wake-up was lost, and so would Release, Tune or a deadline.
// So the tasks come in short waves, and each wave must end with no such help.
func TestSoakFlood(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	plain := forage.WithNonblocking(false)
	for _, v := range []floodVariant{
		{name: "plain", share: 8, option: plain},
		{name: "strict", share: 2, option: forage.WithStrictLimit(true)},
		{name: "backlog", share: 1, option: forage.WithBacklog(16)},
		{name: "adaptive", share: 1, option: forage.WithAdaptiveLimit(1)},
		{name: "timings", share: 1, option: forage.WithTimings(true)},
		{name: "expiry", share: 1, option: forage.WithExpiryDuration(50 * time.Microsecond)},
		{name: "shedding", share: 1, option: forage.WithShedding(100*time.Microsecond, 300*time.Microsecond), refuses: true},
		{name: "bounded", share: 1, option: forage.WithMaxBlockingTasks(3), refuses: true},
		{name: "subs", share: 1, option: plain, subs: true},
		{name: "tuned", share: 1, option: plain, tuned: true},
	} {
		t.Run(v.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(*seed, 0))
			waves, tasks := 0, 0
			for start := time.Now(); waves == 0 || time.Since(start) < *duration*v.share/30; {
				f := newFlood(t, v, random)
				for range floodWaves {
					ran, err := f.wave(random)
					require.NoError(t, err, "wave %d, pool of %d", waves, f.size)
					waves, tasks = waves+1, tasks+ran
				}
				require.NoError(t, f.pools[0].ReleaseTimeout(patience))
			}
			t.Logf("%d waves ran %d tasks", waves, tasks)
		})
	}
}

// A flood is a pool and its callers' choices.
type flood struct {
	floodVariant
	size   int
	pools  []*forage.Pool      // the root, and then its subs
	queues []*keyed.Queue[int] // one for each pool
	keys   int
	ways   []way // a few, so that each mixture has its turn

	running atomic.Int64 // tasks that hold a slot
	passed  atomic.Bool  // running has been above size
	dropped atomic.Int64 // by Drop, in this wave
}

func newFlood(t *testing.T, v floodVariant, random *rand.Rand) *flood {
	f := &flood{floodVariant: v, size: floodSizes[random.IntN(len(floodSizes))], keys: 1 << random.IntN(12)}
	root, err := forage.NewPool(f.size, v.option)
	require.NoError(t, err)
	f.pools = []*forage.Pool{root}
	if v.subs {
		for _, option := range []forage.Option{forage.WithBacklog(4), forage.WithStrictLimit(true), forage.WithPriority(1)} {
			sub, err := f.pools[random.IntN(len(f.pools))].Sub(random.IntN(f.size+1), option)
			require.NoError(t, err)
			f.pools = append(f.pools, sub)
		}
	}
	for _, p := range f.pools {
		q := keyed.New[int](p, random.IntN(3))
		q.SetMaxPending(max(0, random.IntN(8*f.size)-6*f.size))
		f.queues = append(f.queues, q)
	}
	for range 2 + random.IntN(len(ways)) {
		f.ways = append(f.ways, ways[random.IntN(len(ways))])
	}
	return f
}

// wave lets every caller make a few runs, waits for the pool to drain, and returns how
// many tasks ran.
func (f *flood) wave(random *rand.Rand) (ran int, err error) {
	runs := make([]*run, floodCallers+random.IntN(floodCallers*(floodRuns-1)))
	for i := range runs {
		runs[i] = f.newRun(random)
	}
	var callers sync.WaitGroup
	for c := range floodCallers {
		callers.Go(func() {
			for i := c; i < len(runs); i += floodCallers {
				runs[i].offer()
			}
		})
	}
	done := make(chan error, 1)
	go func() {
		callers.Wait()
		var err error
		for i, p := range f.pools {
			err = errors.Join(err, f.queues[i].Wait(context.Background()), p.Wait(context.Background()))
		}
		done <- err
	}()
	select {
	case err = <-done:
	case <-time.After(patience):
		_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
		return 0, fmt.Errorf("%w: %+v", errStuck, f.pools[0].Stats())
	}
	if err != nil {
		return 0, err
	}
	return f.audit(runs)
}

// audit checks the runs of a drained wave, and returns how many tasks ran.
func (f *flood) audit(runs []*run) (ran int, err error) {
	missing := int64(0)
	for _, r := range runs {
		r.cancel()
		err = errors.Join(err, r.strange)
		for i := range r.cells {
			c := &r.cells[i]
			n := int(c.runs.Load())
			ran += n
			switch {
			case n > 1 || n == 1 && !c.accepted:
				return 0, fmt.Errorf("%w: by %s, accepted %t, ran %d times", errDoubled, r.way.name, c.accepted, n)
			case n == 0 && c.accepted && !r.way.lossy:
				missing++
			}
		}
	}
	if dropped := f.dropped.Swap(0); missing != dropped {
		return 0, fmt.Errorf("%w: %d are missing, and %d were dropped", errLost, missing, dropped)
	}
	if f.passed.Load() {
		return 0, errLimit
	}
	if s := f.pools[0].Stats(); s.Queued+s.Waiting != 0 || s.Submitted != s.Completed {
		return 0, fmt.Errorf("a drained pool reports %+v", s)
	}
	return ran, err
}

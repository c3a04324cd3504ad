package compat_test

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/forage/forage"
	"github.com/forage/forage/compat"
)

// The differential test plays one random script on ants and on forage, lets
// each come to rest after every step, and requires that they then look the same.
// Tasks are told apart only by number, since ants wakes its blocked submitters
// in no fixed order. For a longer search:
//
//	go test ./compat -run Differential -rapid.checks 100000 -rapid.seed 2

// The two round expiry differently, so time passes in steps on which they agree.
const (
	expiry   = time.Minute
	maxSteps = 100
	moment   = expiry / (2 * maxSteps) // a script of these expires no worker
	age      = 3 * expiry              // one of these expires every idle worker
)

type verb string

const (
	submit  verb = "submit"
	finish  verb = "finish" // this and the next two end a task, if one is running
	explode verb = "panic"
	goexit  verb = "goexit"
	tune    verb = "tune"
	release verb = "release"
	drain   verb = "drain" // ReleaseContext, for at most expiry
	reboot  verb = "reboot"
	pause   verb = "pause" // for a moment
	idle    verb = "idle"  // for an age
)

type step struct {
	verb verb
	size int // for tune
}

// A view is all that a program can see of a pool at rest.
type view struct {
	Cap, Free, Running, Waiting int
	Closed                      bool

	Accepted, Overloaded, Refused int // what Submit returned
	Active, Ended, Handled        int // tasks running and ended; panics handled
	Drained, TimedOut, Reclosed   int // what ReleaseContext returned
	Pending                       int // calls of ReleaseContext and Reboot in progress
}

// A player plays steps on one pool, inside a bubble.
type player struct {
	pool    compat.Tunable
	endings chan verb // tells one running task how to end; closed, ends them all

	mu     sync.Mutex
	counts view
}

func (p *player) add(counter *int, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*counter += n
}

// tally counts err under its counter. It compares with ==, as programs do.
func (p *player) tally(err error, counters map[error]*int) {
	counter, ok := counters[err]
	if !ok {
		panic(fmt.Sprintf("unexpected error: %v", err))
	}
	p.add(counter, 1)
}

// look waits for the pool to come to rest.
func (p *player) look() view {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	v := p.counts
	v.Cap, v.Free, v.Running, v.Waiting = p.pool.Cap(), p.pool.Free(), p.pool.Running(), p.pool.Waiting()
	v.Closed = p.pool.IsClosed()
	return v
}

func (p *player) task() {
	p.add(&p.counts.Active, 1)
	ending := <-p.endings
	p.add(&p.counts.Active, -1)
	p.add(&p.counts.Ended, 1)
	switch ending {
	case explode:
		panic(explode)
	case goexit:
		runtime.Goexit()
	}
}

func (p *player) submit() {
	c := &p.counts
	p.tally(p.pool.Submit(p.task),
		map[error]*int{nil: &c.Accepted, forage.ErrPoolOverload: &c.Overloaded, forage.ErrPoolClosed: &c.Refused})
}

func (p *player) drain() {
	ctx, cancel := context.WithTimeout(context.Background(), expiry)
	defer cancel()
	c := &p.counts
	p.tally(p.pool.ReleaseContext(ctx),
		map[error]*int{nil: &c.Drained, context.DeadlineExceeded: &c.TimedOut, forage.ErrPoolClosed: &c.Reclosed})
}

// begin starts a call that may wait for tasks.
func (p *player) begin(call func()) {
	p.add(&p.counts.Pending, 1)
	go func() {
		call()
		p.add(&p.counts.Pending, -1)
	}()
}

func (p *player) play(s step) {
	switch s.verb {
	case submit:
		go p.submit()
	case finish, explode, goexit:
		select {
		case p.endings <- s.verb:
		default:
		}
	case tune:
		p.pool.Tune(s.size)
	case release:
		p.pool.Release()
	case drain:
		p.begin(p.drain)
	case reboot:
		p.begin(p.pool.Reboot)
	case pause:
		time.Sleep(moment)
	case idle:
		time.Sleep(age)
	}
}

// meetsAntsFault reports whether taking s from v would meet one of the faults
// of ants that forage does not share.
func meetsAntsFault(v view, s step) bool {
	switch s.verb {
	case tune: // ants goes on using idle workers that are over the new size
		return s.size > 0 && s.size < v.Running && v.Active < v.Running
	case drain, reboot: // ants' Reboot races with another, and with ReleaseContext
		return v.Pending > 0
	}
	return false
}

func skipNothing(view, step) bool { return false }

// perform plays the script, but for the steps it should skip, and returns those
// played with the view after each. One more view follows the pool's shutdown.
// The bubble fails if that leaves a goroutine behind.
func perform(t *testing.T, kind compat.Kind, config compat.Config, script []step, skip func(view, step) bool) (played []step, views []view) {
	synctest.Test(t, func(t *testing.T) {
		p := &player{endings: make(chan verb)}
		config.ExpiryDuration = expiry
		config.PanicHandler = func(v any) {
			if v == explode {
				p.add(&p.counts.Handled, 1)
			}
		}
		pool, err := compat.New(kind, config)
		require.NoError(t, err)
		p.pool = pool.(compat.Tunable)

		for _, s := range script {
			if !skip(p.look(), s) {
				p.play(s)
				played, views = append(played, s), append(views, p.look())
			}
		}
		close(p.endings)
		synctest.Wait()
		p.pool.Release()
		views = append(views, p.look())
	})
	return played, views
}

var (
	configs = rapid.Custom(func(t *rapid.T) compat.Config {
		return compat.Config{
			Size:             rapid.SampledFrom([]int{2, 1, 3, 4, 6, 0, -1}).Draw(t, "size"),
			Nonblocking:      rapid.SampledFrom([]bool{false, false, false, true}).Draw(t, "nonblocking"),
			MaxBlockingTasks: rapid.SampledFrom([]int{0, 0, 2, 1, -1}).Draw(t, "max blocking"),
		}
	})

	// A verb is repeated to make it likelier, so that pools fill up and are mostly open.
	verbs = rapid.SampledFrom([]verb{
		submit, submit, finish, submit, tune, submit, finish, reboot, submit, finish,
		explode, idle, tune, release, goexit, drain, reboot, pause,
	})

	steps = rapid.Custom(func(t *rapid.T) step {
		s := step{verb: verbs.Draw(t, "verb")}
		if s.verb == tune {
			s.size = rapid.IntRange(-1, 8).Draw(t, "size")
		}
		return s
	})

	// Slices of slices are long on average, and still shrink to a single step.
	scripts = rapid.SliceOfN(rapid.SliceOfN(steps, 1, maxSteps/10), 1, 10)
)

// defaultFlag changes the default of a flag: a value on the command line wins.
func defaultFlag(t *testing.T, name, value string) {
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	if !given {
		require.NoError(t, flag.Set(name, value))
	}
}

func TestDifferential(t *testing.T) {
	defaultFlag(t, "rapid.seed", "1")
	defaultFlag(t, "rapid.checks", "1000")
	rapid.Check(t, func(rt *rapid.T) {
		config := configs.Draw(rt, "config")
		var script []step
		for _, part := range scripts.Draw(rt, "script") {
			script = append(script, part...)
		}

		script, want := perform(t, compat.Ants, config, script, meetsAntsFault)
		_, got := perform(t, compat.Forage, config, script, skipNothing)
		for i := range script {
			require.Equal(rt, want[i], got[i], "ants (expected) and forage differ after %v", script[:i+1])
		}
		require.Equal(rt, want[len(script)], got[len(script)], "ants (expected) and forage differ after shutdown")
	})
}

// The comparison can tell the two apart: here is a step that it has to skip.
func TestDifferentialSeesAntsOverrunItsSize(t *testing.T) {
	script := []step{
		{verb: submit}, {verb: submit}, {verb: finish}, {verb: finish},
		{verb: tune, size: 1}, {verb: submit}, {verb: submit},
	}
	config, last := compat.Config{Size: 2}, len(script)-1

	_, ants := perform(t, compat.Ants, config, script, skipNothing)
	_, ours := perform(t, compat.Forage, config, script, skipNothing)
	assert.Equal(t, 2, ants[last].Active)
	assert.Equal(t, 1, ours[last].Active)

	played, _ := perform(t, compat.Ants, config, script, meetsAntsFault)
	assert.Len(t, played, len(script)-1)
	assert.NotContains(t, played, step{verb: tune, size: 1})
}

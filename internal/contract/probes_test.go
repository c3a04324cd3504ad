package contract

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// Set by the files built under these tags.
var raceBuild, puregoBuild bool

func nothing() {}

// never returns a task that must not run.
func never(t *testing.T) func() {
	return func() { t.Error("a task ran that must not") }
}

// scaled cuts a count of rounds or tasks for the slow builds.
func scaled(n int) int {
	if testing.Short() || raceBuild {
		return max(n/10, 1)
	}
	return n
}

// setProcs sets GOMAXPROCS until the test ends.
func setProcs(t *testing.T, n int) {
	old := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

// together runs the functions concurrently and waits for them. Which starts
// first depends on the round.
func together(round int, fs ...func()) {
	var wg sync.WaitGroup
	for i := range fs {
		wg.Go(fs[(i+round)%len(fs)])
	}
	wg.Wait()
}

// noTimePasses fails the test if the bubble's clock has moved by its end,
// which means that something got unstuck only by a timer.
func noTimePasses(t *testing.T) {
	start := time.Now()
	t.Cleanup(func() { assert.Zero(t, time.Since(start), "progress depended on a timer") })
}

// A gate holds tasks until the test lets them go, at the latest when it ends.
type gate struct {
	pass    chan struct{}
	open    func()
	entered atomic.Int64
	gauge
}

// newGate must follow the pool's creation, so that the gate opens before the
// pool is drained.
func newGate(t *testing.T) *gate {
	g := &gate{pass: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.pass) })
	t.Cleanup(g.open)
	return g
}

// task blocks at the gate.
func (g *gate) task() {
	g.entered.Add(1)
	g.enter()
	<-g.pass
	g.leave()
}

// held returns how many tasks are at the gate once the bubble is quiet.
func (g *gate) held() int {
	synctest.Wait()
	return int(g.now.Load())
}

// let lets n tasks through, and waits until the bubble is quiet.
func (g *gate) let(n int) {
	for range n {
		g.pass <- struct{}{}
	}
	synctest.Wait()
}

// occupy submits n tasks that block at the returned gate.
func occupy(t *testing.T, p *subject, n int) *gate {
	t.Helper()
	g := newGate(t)
	for range n {
		require.NoError(t, p.TrySubmit(g.task))
	}
	synctest.Wait()
	return g
}

// warm leaves p with n idle workers.
func warm(t *testing.T, p *subject, n int) {
	t.Helper()
	occupy(t, p, n).let(n)
}

// requireRoom requires that p takes exactly n more tasks, and leaves it as it was.
func requireRoom(t *testing.T, p *subject, n int) {
	t.Helper()
	synctest.Wait()
	g := occupy(t, p, n)
	same(t, forage.ErrPoolOverload, p.TrySubmit(never(t)))
	g.open()
	synctest.Wait()
}

// same requires the very sentinel, not an error that wraps it.
func same(t *testing.T, want, got error) {
	t.Helper()
	require.True(t, want == got, "got the error %#v, want %#v", got, want)
}

// A gauge counts the tasks between enter and leave, and keeps the peak.
type gauge struct{ now, peak atomic.Int64 }

func (g *gauge) enter() {
	n := g.now.Add(1)
	for old := g.peak.Load(); n > old && !g.peak.CompareAndSwap(old, n); {
		old = g.peak.Load()
	}
}

func (g *gauge) leave() { g.now.Add(-1) }

// task gives other tasks a chance to overlap with it.
func (g *gauge) task() {
	g.enter()
	runtime.Gosched()
	g.leave()
}

func (g *gauge) most() int { return int(g.peak.Load()) }

// A pending is a call in progress on a goroutine of its own.
type pending struct {
	done atomic.Bool
	err  error
}

// begin starts f, and waits until it has returned or is blocked.
func begin(f func() error) *pending {
	c := new(pending)
	go func() {
		c.err = f()
		c.done.Store(true)
	}()
	synctest.Wait()
	return c
}

// beginSubmit is begin for p.Submit.
func beginSubmit(p *subject, task func()) *pending {
	return begin(func() error { return p.Submit(task) })
}

func (c *pending) requireBlocked(t *testing.T) {
	t.Helper()
	synctest.Wait()
	require.False(t, c.done.Load(), "the call has returned")
}

func (c *pending) requireReturned(t *testing.T, want error) {
	t.Helper()
	synctest.Wait()
	require.True(t, c.done.Load(), "the call is still blocked")
	same(t, want, c.err)
}

// A journal is a list that any goroutine may add to.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *journal[T]) add(v T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, v)
}

func (j *journal[T]) list() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

// logbook is a forage.Logger that keeps its lines.
type logbook struct{ journal[string] }

func (l *logbook) Printf(format string, args ...any) { l.add(fmt.Sprintf(format, args...)) }

// upTo returns 0, 1, ..., n-1.
func upTo(n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = i
	}
	return s
}

// cancelled returns a context that is done already.
func cancelled() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// goroutineID returns the number in the header of the caller's stack trace.
func goroutineID() string {
	var buf [64]byte
	return strings.Fields(string(buf[:runtime.Stack(buf[:], false)]))[1]
}

var bubbleLabel = regexp.MustCompile(`synctest bubble \d+\b`)

// bubbleGoroutines counts the goroutines of the caller's bubble once it is
// quiet. Unlike runtime.NumGoroutine, it is blind to those of other tests.
func bubbleGoroutines() int {
	synctest.Wait()
	dump := make([]byte, 1<<20)
	dump = dump[:runtime.Stack(dump, true)]
	labels := bubbleLabel.FindAll(dump, -1) // the caller's comes first
	mine := labels[0]
	return len(slices.DeleteFunc(labels, func(l []byte) bool { return !bytes.Equal(l, mine) }))
}

// A process is what a child process left behind.
type process struct {
	stdout, stderr string
	exitCode       int
}

// inChild runs body in a fresh copy of the test binary, which exits after it.
// It must be called from a top-level test.
func inChild(t *testing.T, body func()) process {
	t.Helper()
	const marker = "FORAGE_TEST_CHILD"
	if os.Getenv(marker) == t.Name() {
		body()
		os.Exit(0)
	}
	if testing.Short() {
		t.Skip("an emulated binary cannot start itself")
	}
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self, "-test.run=^"+t.Name()+"$", "-test.timeout="+patience.String())
	cmd.Env = append(os.Environ(), marker+"="+t.Name(), "GORACE=atexit_sleep_ms=0", "GOTRACEBACK=single")
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return process{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

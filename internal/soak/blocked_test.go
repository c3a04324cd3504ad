package soak

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

var blocked = flag.Int("soak.blocked", 1_000_000, "how many tasks BenchmarkBlocked holds at once, against a tenth as many")

// holdVariable makes the test binary hold that many tasks, and print their cost.
const holdVariable = "FORAGE_SOAK_HOLD"

func TestMain(m *testing.M) {
	n, err := strconv.Atoi(os.Getenv(holdVariable))
	if err != nil {
		os.Exit(m.Run())
	}
	c, err := hold(n)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.nanoseconds, c.bytes)
}

// A cost is that of one task.
type cost struct{ nanoseconds, bytes float64 }

// hold has n tasks blocked at once, and then lets them end. The time is from
// the first Submit to the last task's end. The memory is the heap and the
// stacks in use while all are blocked.
func hold(n int) (cost, error) {
	inUse := func() float64 { m := memStats(); return float64(m.HeapInuse + m.StackInuse) }
	before, start := inUse(), time.Now()
	p, err := forage.NewPool(n, forage.WithNonblocking(true))
	if err != nil {
		return cost{}, err
	}
	defer p.Release()
	var started sync.WaitGroup
	finish := make(chan struct{})
	task := func() { started.Done(); <-finish }
	started.Add(n)
	for range n {
		if err := p.Submit(task); err != nil {
			return cost{}, err
		}
	}
	started.Wait()
	bytes, busy := inUse()-before, p.Stats().Busy
	close(finish)
	if err := p.Wait(context.Background()); err != nil {
		return cost{}, err
	}
	elapsed := time.Since(start)
	if completed := p.Stats().Completed; busy != n || completed != uint64(n) {
		return cost{}, fmt.Errorf("of %d tasks, %d were held and %d completed", n, busy, completed)
	}
	return cost{float64(elapsed) / float64(n), bytes / float64(n)}, nil
}

// holdInChild runs hold in a fresh process. In a used one, the goroutines and
// the memory of an earlier run would come for free.
func holdInChild(tb testing.TB, n int) (c cost) {
	self, err := os.Executable()
	require.NoError(tb, err)
	cmd := exec.CommandContext(tb.Context(), self)
	cmd.Env = append(os.Environ(), holdVariable+"="+strconv.Itoa(n), "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	require.NoError(tb, err)
	_, err = fmt.Sscan(string(out), &c.nanoseconds, &c.bytes)
	require.NoError(tb, err)
	return c
}

func TestBlockedTasksCostAGoroutineEach(t *testing.T) {
	if testing.Short() {
		t.Skip("an emulated binary cannot start itself")
	}
	c := holdInChild(t, 5000)
	require.Greater(t, c.bytes, 2048.0, "less than the smallest stack")
	require.Less(t, c.bytes, 32768.0)
}

func BenchmarkBlocked(b *testing.B) {
	require.GreaterOrEqual(b, *blocked, 10, "-soak.blocked")
	counts := [2]int{*blocked / 10, *blocked}
	var sums [2]cost
	for b.Loop() {
		for i, n := range counts {
			c := holdInChild(b, n)
			sums[i].nanoseconds += c.nanoseconds
			sums[i].bytes += c.bytes
		}
	}
	for i, n := range counts {
		b.ReportMetric(sums[i].nanoseconds/float64(b.N), fmt.Sprintf("ns/task-of-%d", n))
		b.ReportMetric(sums[i].bytes/float64(b.N), fmt.Sprintf("B/task-of-%d", n))
	}
	b.ReportMetric(sums[1].nanoseconds/sums[0].nanoseconds, "time-ratio")
	b.ReportMetric(sums[1].bytes/sums[0].bytes, "memory-ratio")
	b.ReportMetric(0, "ns/op") // hides it
}

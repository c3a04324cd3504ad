// Httpload loads examples/server over loopback, on forage and on ants.
//
// Usage:
//
//	go -C bench run ./httpload [-d duration]
//
// It builds the server and finds how many requests a second it can serve. Then,
// for each pool, it offers a fresh server half of that rate, and another ten
// times that rate. Requests leave on a schedule, whatever became of earlier
// ones, and latency counts from the scheduled time, so a stall is not hidden.
// The load and the server share the machine.
//
// Every answer is checked. The exit status is 1 if an accepted request was lost:
// the tasks that the server accepted, those it finished, and the right digests
// that came back must be the same number.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/forage/forage"
)

var (
	pools = []string{"forage", "ants"}
	loads = []float64{0.5, 10} // multiples of what the server can serve
)

// The bounds of -d.
const (
	minDuration = 100 * time.Millisecond
	maxDuration = time.Minute
)

func main() {
	d := flag.Duration("d", 5*time.Second, "length of each of the four runs")
	flag.Parse()
	if flag.NArg() > 0 || *d < minDuration || *d > maxDuration {
		fmt.Fprintf(os.Stderr, "usage: httpload [-d duration], from %v to %v\n", minDuration, maxDuration)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := compare(ctx, *d, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "httpload:", err)
		os.Exit(1)
	}
}

// compare runs every load on every pool for d each, and prints the table.
func compare(ctx context.Context, d time.Duration, stdout, progress io.Writer) error {
	dir, err := os.MkdirTemp("", "httpload")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Fprintln(progress, "building the server")
	binary, err := buildServer(ctx, dir)
	if err != nil {
		return err
	}

	// Both pools are offered the same rates, from the better of their capacities.
	var capacity float64
	for _, pool := range pools {
		fmt.Fprintf(progress, "finding the capacity on %s\n", pool)
		r, err := trial(ctx, binary, pool, func(c *client) { c.saturate(ctx, d/2) })
		if err != nil {
			return err
		}
		capacity = max(capacity, r.throughput())
	}
	if capacity == 0 {
		return errors.New("the server served no request")
	}

	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "load\tpool\toffered/s\tserved/s\tp50 ms\tp99 ms\trefused\trefusal p99 ms\tunsent\tfailed\tlost\tpeak MiB\t")
	var lost error
	for _, load := range loads {
		for _, pool := range pools {
			fmt.Fprintf(progress, "offering %g times the capacity to %s\n", load, pool)
			r, err := trial(ctx, binary, pool, func(c *client) { c.offer(ctx, load*capacity, d) })
			if err != nil {
				return err
			}
			fmt.Fprintf(table, "%gx\t%s\t%.0f\t%.0f\t%s\t%s\t%d\t%s\t%d\t%d\t%d\t%s\t\n",
				load, pool, load*capacity, r.throughput(), percentile(r.served, 50), percentile(r.served, 99),
				len(r.refused), percentile(r.refused, 99), r.unsent, r.failed, r.lost(), r.peakMiB)
			if r.failure != nil {
				fmt.Fprintln(progress, "first failure:", r.failure)
			}
			if err := r.audit(); err != nil {
				lost = errors.Join(lost, fmt.Errorf("%s at %gx: %w", pool, load, err))
			}
		}
	}
	fmt.Fprintf(stdout, "%s, %s, GOMAXPROCS=%d, fast path %s\n", cpuid.CPU.BrandName, runtime.Version(), runtime.GOMAXPROCS(0), forage.FastPath())
	fmt.Fprintf(stdout, "%d tasks a request, %d rounds of SHA-256 a task, capacity %.0f requests/s, %v a run\n\n", tasksPerRequest, rounds, capacity, d)
	return errors.Join(table.Flush(), lost)
}

// trial starts a server on the given pool, loads it, and stops it.
func trial(ctx context.Context, binary, pool string, load func(*client)) (*result, error) {
	s, err := startServer(ctx, binary, pool)
	if err != nil {
		return nil, err
	}
	c := newClient(s.url)
	start := time.Now()
	load(c)
	r := &c.result
	r.took = time.Since(start)
	c.transport.CloseIdleConnections()
	r.peakMiB = s.peakMiB()
	r.accepted, r.finished, err = s.stop()
	return r, cmp.Or(ctx.Err(), err)
}

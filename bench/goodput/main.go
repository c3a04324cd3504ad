// Goodput measures how many requests a limiter answers in time as the load grows.
//
// Usage:
//
//	go -C bench test ./goodput -run Publish -v -docs ../../docs
//	go -C bench run ./goodput
//
// The first runs in simulated time, which needs a test, and rewrites the table in
// performance.md and goodput.svg. It measures the order of service alone, not what a
// limiter costs, so the machine does not matter. The second checks the simulation over
// loopback HTTP, in about 35 s, with few slots so that one machine can offer ten times
// their capacity.
//
// A request sleeps in a slot, and is not cut short once it has begun. No contender
// begins one whose deadline has passed.
package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"time"
)

func main() {
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, "usage: goodput (it takes no arguments)")
		os.Exit(2)
	}
	s := scene{size: 2, length: 1500 * time.Millisecond}
	g := measure([]load{0.8, 2, 10}, func(c contender, l load) result {
		fmt.Fprintf(os.Stderr, "offering %v to %s\n", l, c.name)
		return s.overLoopback(c, l)
	})
	fmt.Print(g.table(s.String() + ", over loopback HTTP").Text())
}

// overLoopback offers a load to a fresh server in this process. The server learns
// of a deadline as most do: the client hangs up.
func (s scene) overLoopback(c contender, l load) result {
	do, release := c.open(s.size)
	defer release()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		work, err := time.ParseDuration(r.URL.Path[1:])
		if err != nil || work > deadline {
			http.Error(w, "the path is not a duration within the deadline", http.StatusBadRequest)
		} else if do(r.Context(), func() { time.Sleep(work) }) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()

	const maxConns = 512 // over twice what the highest load has open
	transport := &http.Transport{MaxConnsPerHost: maxConns, MaxIdleConnsPerHost: maxConns}
	defer transport.CloseIdleConnections()
	return s.offer(l, func(ctx context.Context, work time.Duration) error {
		return get(ctx, transport, server.URL+"/"+work.String())
	})
}

func get(ctx context.Context, transport http.RoundTripper, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err = io.Copy(io.Discard, resp.Body); err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("status %s", resp.Status)
	}
	return err
}

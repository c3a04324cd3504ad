// Server is a small HTTP service whose handlers fan work out on one shared pool.
//
// Usage:
//
//	go run ./examples/server [-addr host:port] [-pool forage|ants] [-size n] [-queue n] [-wait d]
//	printf 'one\ntwo\n' | curl --data-binary @- 'http://127.0.0.1:8080/hash?rounds=1000'
//
// Routes:
//
//	POST /hash?rounds=n  apply SHA-256 n times to each line of the body, one task a line
//	POST /panic          run a task that panics: the answer is 500, and the server goes on
//	GET  /metrics        counters and gauges in the text format of Prometheus
//	GET  /debug/longest  the requests and tasks that have been running longest, as plain text
//
// A request has at most 64 KiB, 256 lines and 100,000 rounds. When the pool is
// full the answer is 503 with Retry-After, and none of the request's tasks has run.
// On forage, at most twice -size requests have tasks at once. Once no request has had its
// turn within a tenth of -wait for the whole of -wait, the newest goes first, and the others
// are refused after a tenth of -wait.
//
// On SIGTERM or an interrupt the server stops listening, answers the requests
// it has begun, and exits once every accepted task has ended. A second signal
// ends it at once.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/forage/forage/compat"
)

// A config holds the flags.
type config struct {
	addr, kind  string
	size, queue int
	wait        time.Duration
}

func main() {
	c, err := parseFlags(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop) // the second signal is not caught

	s, err := newService(c, slog.Default())
	if err == nil {
		err = s.serve(ctx, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "server:", err)
		os.Exit(1)
	}
}

// parseFlags reads the command line, and explains any mistake in it to stderr.
func parseFlags(args []string, stderr io.Writer) (c config, err error) {
	flags := flag.NewFlagSet("server", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&c.addr, "addr", "127.0.0.1:8080", "address to listen on; port 0 picks a free one")
	flags.StringVar(&c.kind, "pool", string(compat.Forage), "forage or ants")
	flags.IntVar(&c.size, "size", runtime.GOMAXPROCS(0), "tasks that run at once")
	flags.IntVar(&c.queue, "queue", 32, "refuse new requests while this many wait for the pool")
	flags.DurationVar(&c.wait, "wait", 100*time.Millisecond, "refuse a request whose first task waits this long (ants cannot)")
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	switch kind := compat.Kind(c.kind); {
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case c.addr == "":
		err = errors.New("-addr is empty; want host:port") // net.Listen would take every interface
	case kind != compat.Forage && kind != compat.Ants:
		err = fmt.Errorf("-pool is %q; want forage or ants", c.kind)
	case c.size < 1 || c.queue < 1 || c.wait <= 0:
		err = fmt.Errorf("-size, -queue and -wait must be positive; they are %d, %d and %v", c.size, c.queue, c.wait)
	}
	if err != nil {
		fmt.Fprintln(stderr, "server:", err)
	}
	return c, err
}

// serve answers requests until ctx is done, and then finishes what it accepted.
func (s *service) serve(ctx context.Context, stdout io.Writer) error {
	listener, err := net.Listen("tcp", s.addr)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "listening on http://%s\n", listener.Addr())

	server := &http.Server{
		Handler:        s.routes(),
		MaxHeaderBytes: 16 << 10,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   5 * time.Minute, // covers the work too
		IdleTimeout:    time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	// Handlers first, then the pool: a request that is half submitted still needs it.
	fmt.Fprintln(stdout, "stopping")
	ctx = context.WithoutCancel(ctx)
	err = errors.Join(err, server.Shutdown(ctx), s.pool.ReleaseContext(ctx))
	fmt.Fprintf(stdout, "stopped: %d tasks accepted, %d finished\n", s.accepted.Load(), s.finished.Load())
	return err
}

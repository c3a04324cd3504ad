package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A running is a server on a loopback port. A task for the line "hold" reports
// on held and then waits for letGo; one for the line "panic" panics.
type running struct {
	*service
	client
	stdout *bufio.Scanner
	log    strings.Builder // read it only after exit
	held   chan struct{}
	letGo  func()
	stop   func()       // as SIGTERM does
	exit   func() error // waits for serve
}

func start(t *testing.T, args ...string) *running {
	c, err := parseFlags(append([]string{"-addr", "127.0.0.1:0", "-wait", "1h"}, args...), t.Output())
	require.NoError(t, err)
	gate := make(chan struct{})
	r := &running{held: make(chan struct{}, maxLines), letGo: sync.OnceFunc(func() { close(gate) })}
	r.service, err = newService(c, slog.New(slog.NewTextHandler(&r.log, nil)))
	require.NoError(t, err)
	r.hash = func(line []byte, rounds int) digest {
		switch string(line) {
		case "hold":
			r.held <- struct{}{}
			<-gate
		case "panic":
			panic("boom")
		}
		return hashRounds(line, rounds)
	}

	ctx, stop := context.WithCancel(context.Background())
	out, in, err := os.Pipe()
	require.NoError(t, err)
	served := make(chan error, 1)
	go func() { served <- errors.Join(r.serve(ctx, in), in.Close()) }()
	r.stop, r.exit, r.stdout = stop, sync.OnceValue(func() error { return <-served }), bufio.NewScanner(out)
	t.Cleanup(func() {
		r.letGo()
		r.stop()
		assert.NoError(t, r.exit())
		out.Close()
	})
	r.client = connect(t, r.stdout)
	return r
}

func nextLine(s *bufio.Scanner) string {
	s.Scan()
	return s.Text()
}

// A client talks to one server, on a new connection each time.
type client struct{ url string }

// connect reads a server's address from its output.
func connect(t *testing.T, stdout *bufio.Scanner) client {
	url, ok := strings.CutPrefix(nextLine(stdout), "listening on ")
	require.True(t, ok, "the server said %q", stdout.Text())
	return client{url}
}

// An answer is a response. Its status is 0, and its body the error, if none came.
type answer struct {
	status int
	body   string
	header http.Header
}

func (c client) do(ctx context.Context, method, path string, body io.Reader) answer {
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, body)
	if err != nil {
		return answer{body: err.Error()}
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return answer{body: err.Error()}
	}
	return answer{resp.StatusCode, string(text), resp.Header}
}

func (c client) post(path, body string) answer {
	return c.do(context.Background(), "POST", path, strings.NewReader(body))
}

func (c client) postLater(path, body string) <-chan answer {
	ch := make(chan answer, 1)
	go func() { ch <- c.post(path, body) }()
	return ch
}

func (c client) metrics() string { return c.do(context.Background(), "GET", "/metrics", nil).body }

// awaitWaiters returns once n requests are blocked on the pool, which signals no such event.
func (r *running) awaitWaiters(n int) {
	for r.waiting() != n {
		runtime.Gosched()
	}
}

// sums is the answer to one round over lines.
func sums(lines ...string) string {
	var b strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&b, "%x\n", sha256.Sum256([]byte(line)))
	}
	return b.String()
}

func onEachPool(t *testing.T, test func(t *testing.T, kind string)) {
	for _, kind := range []string{"forage", "ants"} {
		t.Run(kind, func(t *testing.T) { test(t, kind) })
	}
}

package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"runtime"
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

func TestHash(t *testing.T) {
	onEachPool(t, func(t *testing.T, kind string) {
		r := start(t, "-pool", kind, "-size", "3")
		assert.Equal(t, "4f8b42c22dd3729b519ba6f68d2da7cc5b2d606d05daed5ad5128cc03e6c6358\n", r.post("/hash?rounds=2", "abc").body)
		assert.Equal(t, sums("a", "", "b", "\xff\x00\r"), r.post("/hash", "a\r\n\nb\n\xff\x00\r").body)

		var wg sync.WaitGroup
		for client := range 8 {
			wg.Go(func() {
				lines := make([]string, maxLines)
				for i := range lines {
					lines[i] = fmt.Sprint(client, i)
				}
				assert.Equal(t, sums(lines...), r.post("/hash", strings.Join(lines, "\n")+"\n").body)
			})
		}
		wg.Wait()
	})
}

func TestBadRequests(t *testing.T) {
	r := start(t)
	for _, tc := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"/hash", "", 400, "the body is empty"},
		{"/hash?rounds=0", "a", 400, `rounds is "0"; want 1 to 100000`},
		{"/hash?rounds=100001", "a", 400, `rounds is "100001"`},
		{"/hash?rounds=", "a", 400, `rounds is ""`},
		{"/hash?rounds=%zz", "a", 400, "bad query"},
		{"/hash?rounds=%3Cb%3E%0A", "a", 400, `rounds is "<b>\n"`},
		{"/hash", strings.Repeat("a", maxBody+1), 413, "over 65536 bytes"},
		{"/hash", strings.Repeat("\n", maxLines+1), 413, "over 256 lines"},
		{"/metrics", "", 405, "Method Not Allowed"},
	} {
		got := r.post(tc.path, tc.body)
		assert.Equal(t, tc.status, got.status, tc.path)
		assert.Contains(t, got.body, tc.want)
		assert.Equal(t, "text/plain; charset=utf-8", got.header.Get("Content-Type"))
	}
	assert.Zero(t, r.accepted.Load())

	largest := strings.Repeat("a", maxBody)
	assert.Equal(t, sums(largest), r.post("/hash", largest).body)
}

func TestFullPoolRefusesNewRequestsOnly(t *testing.T) {
	onEachPool(t, func(t *testing.T, kind string) {
		r := start(t, "-pool", kind, "-size", "1", "-queue", "1")
		first := r.postLater("/hash", "hold\na\nb")
		r.awaitWaiters(1)

		got := r.post("/hash", "c")
		assert.Equal(t, 503, got.status)
		assert.Equal(t, "1", got.header.Get("Retry-After"))
		assert.Contains(t, r.metrics(), `server_requests_refused_total{pool="`+kind+`"} 1`+"\n")
		assert.Contains(t, r.metrics(), `server_requests_waiting{pool="`+kind+`"} 1`+"\n")

		r.letGo()
		assert.Equal(t, sums("hold", "a", "b"), (<-first).body)
		assert.Equal(t, sums("c"), r.post("/hash", "c").body)
		assert.Contains(t, r.metrics(), `server_tasks_finished_total{pool="`+kind+`"} 4`+"\n")
	})
}

func TestWaitIsBounded(t *testing.T) {
	r := start(t, "-size", "1", "-wait", "1ms")
	require.NoError(t, r.pool.Submit(func() { r.hash([]byte("hold"), 1) }))
	<-r.held
	assert.Equal(t, 503, r.post("/hash", "a").status)
	assert.Contains(t, r.metrics(), `forage_busy_workers{pool="forage"} 1`+"\n")
	assert.Zero(t, r.accepted.Load())
}

func TestTurnsKeepThePoolBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := newService(config{kind: "forage", size: 8, queue: 1000, wait: time.Hour}, slog.Default())
		require.NoError(t, err)
		require.Equal(t, 16, s.turns.Stats().Limit)
		start := time.Now()
		var wg sync.WaitGroup
		for range 30 {
			wg.Go(func() {
				for range 15 {
					assert.NoError(t, s.run(t.Context(), 8, func(int) { time.Sleep(10 * time.Millisecond) }))
				}
			})
		}
		wg.Wait()
		assert.Equal(t, 30*15*10*time.Millisecond, time.Since(start), "the pool was never idle")
		require.NoError(t, s.pool.ReleaseContext(t.Context()))
	})
}

// Without shedding the requests would be served in order, or refused only after -wait.
func TestStandingLineServesTheNewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const wait, work, gap = 100 * time.Millisecond, 10 * time.Millisecond, time.Millisecond
		s, err := newService(config{kind: "forage", size: 1, queue: 1000, wait: wait}, slog.Default())
		require.NoError(t, err)
		var served atomic.Uint64
		var wg sync.WaitGroup
		for i := range 1000 {
			wg.Go(func() {
				start := time.Now()
				err := s.run(t.Context(), 2, func(int) { time.Sleep(work / 2) })
				if err == nil {
					served.Add(1)
				} else {
					assert.Equal(t, forage.ErrPoolOverload, err)
				}
				if i > 200 {
					assert.Less(t, time.Since(start), wait/2)
				}
			})
			time.Sleep(gap)
		}
		wg.Wait()
		require.NoError(t, s.pool.ReleaseContext(t.Context()))
		assert.InDelta(t, 100, served.Load(), 3)
		assert.Equal(t, 2*served.Load(), s.accepted.Load(), "a request runs whole or not at all")
	})
}

func TestSlowBodyHoldsNoTurn(t *testing.T) {
	r := start(t, "-size", "1")
	const slow = 3 // more than there are turns
	for range slow {
		body, sender := io.Pipe()
		defer sender.Close()
		go r.do(t.Context(), "POST", "/hash", body)
	}
	for len(r.open.Longest(slow)) < slow {
		runtime.Gosched()
	}
	assert.Equal(t, sums("a"), r.post("/hash", "a").body)
}

func TestTooManyOpenRequests(t *testing.T) {
	r := start(t)
	r.open.Tune(1)
	r.postLater("/hash", "hold")
	<-r.held
	assert.Equal(t, 503, r.post("/hash", "a").status)
	assert.Contains(t, r.metrics(), `server_requests_refused_total{pool="forage"} 1`+"\n")
}

func TestLongest(t *testing.T) {
	onEachPool(t, func(t *testing.T, kind string) {
		r := start(t, "-pool", kind)
		r.postLater("/hash?rounds=1&secret=<b>", "hold")
		<-r.held
		got := r.do(t.Context(), "GET", "/debug/longest", nil)
		assert.Equal(t, "text/plain; charset=utf-8", got.header.Get("Content-Type"))
		assert.Equal(t, "nosniff", got.header.Get("X-Content-Type-Options"))
		assert.Regexp(t, `^request\t\S+s\tPOST /hash\n`, got.body)
		if kind == "forage" {
			assert.Regexp(t, `\ntask\t\S+s\t.*fanOut.*service\.go:\d+\n$`, got.body)
		}
	})
}

func TestClientThatLeavesStopsWaiting(t *testing.T) {
	r := start(t, "-size", "1")
	ctx, leave := context.WithCancel(t.Context())
	go r.do(ctx, "POST", "/hash", strings.NewReader("hold\nnever\nrun"))
	r.awaitWaiters(1)
	leave()
	r.awaitWaiters(0)

	r.letGo()
	r.stop()
	require.NoError(t, r.exit())
	assert.EqualValues(t, 1, r.finished.Load())
}

func TestPanicFailsOneRequest(t *testing.T) {
	onEachPool(t, func(t *testing.T, kind string) {
		r := start(t, "-pool", kind, "-size", "2")
		assert.Equal(t, 500, r.post("/panic", "").status)
		got := r.post("/hash", "a\npanic\nb")
		assert.Equal(t, 500, got.status)
		assert.Equal(t, errPanicked.Error()+"\n", got.body)
		assert.Equal(t, sums("a"), r.post("/hash", "a").body)

		if kind == "forage" { // ants does not wait for its panic handlers
			r.stop()
			require.NoError(t, r.exit())
			assert.EqualValues(t, 2, r.panicked.Load())
			assert.Regexp(t, `value=boom stack=.*harness_test\.go`, r.log.String())
		}
	})
}

func TestStopFinishesWhatWasAccepted(t *testing.T) {
	onEachPool(t, func(t *testing.T, kind string) {
		r := start(t, "-pool", kind, "-size", "1")
		halfSubmitted := r.postLater("/hash", "hold\na\nb")
		r.awaitWaiters(1)
		waiting := r.postLater("/hash", "c")
		r.awaitWaiters(2)

		r.stop()
		require.Equal(t, "stopping", nextLine(r.stdout))
		r.letGo()
		assert.Equal(t, sums("hold", "a", "b"), (<-halfSubmitted).body)
		assert.Equal(t, sums("c"), (<-waiting).body)
		assert.Equal(t, "stopped: 4 tasks accepted, 4 finished", nextLine(r.stdout))
	})
}

func TestFlags(t *testing.T) {
	c, err := parseFlags(nil, t.Output())
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1:8080", c.addr)

	for args, want := range map[string]string{
		"-pool pond": `-pool is "pond"; want forage or ants`,
		"-size 0":    "must be positive",
		"-queue -1":  "must be positive",
		"-wait 0":    "must be positive",
		"-wait soon": `invalid value "soon"`,
		"-addr=":     "-addr is empty",
		"8080":       `unexpected argument "8080"`,
	} {
		var stderr strings.Builder
		_, err := parseFlags(strings.Fields(args), &stderr)
		assert.Error(t, err, args)
		assert.Contains(t, stderr.String(), want)
	}
}

func TestAddressInUse(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	s := &service{config: config{addr: taken.Addr().String()}}
	assert.ErrorContains(t, s.serve(t.Context(), io.Discard), "listen tcp "+s.addr)
}

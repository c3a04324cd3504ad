package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"time"
)

const (
	// A request costs the server far more than it costs the client, so that one
	// machine can offer ten times what it can serve.
	tasksPerRequest = 8
	rounds          = 20_000

	maxInFlight    = 4096 // and so the most connections
	requestTimeout = 30 * time.Second
)

// A client sends one request over and over, and records what becomes of it.
type client struct {
	transport       *http.Transport
	url, body, want string

	mu     sync.Mutex
	result result
}

func newClient(url string) *client {
	c := &client{
		transport: &http.Transport{MaxIdleConnsPerHost: maxInFlight},
		url:       fmt.Sprintf("%s/hash?rounds=%d", url, rounds),
	}
	for i := range tasksPerRequest {
		line := fmt.Sprint("line ", i)
		sum := sha256.Sum256([]byte(line))
		for range rounds - 1 {
			sum = sha256.Sum256(sum[:])
		}
		c.body += line + "\n"
		c.want += fmt.Sprintf("%x\n", sum)
	}
	return c
}

// saturate keeps the server busy for d, with too few requests to be refused.
func (c *client) saturate(ctx context.Context, d time.Duration) {
	end := time.Now().Add(d)
	var wg sync.WaitGroup
	for range min(2*runtime.GOMAXPROCS(0), 32) {
		wg.Go(func() {
			for more := true; more; more = ctx.Err() == nil && time.Now().Before(end) {
				c.send(ctx, time.Now())
			}
		})
	}
	wg.Wait()
}

// offer sends rate requests a second for d, and waits for the answers.
func (c *client) offer(ctx context.Context, rate float64, d time.Duration) {
	inFlight := make(chan struct{}, maxInFlight)
	var wg sync.WaitGroup
	unsent := 0
	start := time.Now()
	for i := 0.0; i < rate*d.Seconds() && ctx.Err() == nil; i++ {
		due := start.Add(time.Duration(i / rate * float64(time.Second)))
		time.Sleep(time.Until(due))
		select {
		case inFlight <- struct{}{}:
			wg.Go(func() {
				c.send(ctx, due)
				<-inFlight
			})
		default:
			unsent++
		}
	}
	wg.Wait()
	c.result.unsent = unsent
}

// send makes one request that should have left at due.
func (c *client) send(ctx context.Context, due time.Time) {
	status, body, err := c.post(ctx)
	latency := time.Since(due)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch r := &c.result; {
	case err != nil:
		r.fail(err)
	case status == http.StatusOK && body == c.want:
		r.served = append(r.served, latency)
	case status == http.StatusServiceUnavailable:
		r.refused = append(r.refused, latency)
	default:
		r.fail(fmt.Errorf("status %d with the body %.80q", status, body))
	}
}

func (c *client) post(ctx context.Context) (status int, body string, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, strings.NewReader(c.body))
	if err != nil {
		return 0, "", err
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text), err
}

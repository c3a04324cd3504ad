package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/bench/internal/format"
	"github.com/forage/forage/foragehttp"
	"github.com/forage/forage/internal/adaptive/backends"
)

// A gateway is a reverse proxy with a pool, before a backend that has no bottleneck.
// Both listen on loopback.
type gateway struct {
	pool           *forage.Pool
	backend, proxy *httptest.Server
	transport      *http.Transport
	streams        []io.Closer
}

// serveBackend keeps an event stream open, or answers after the time that the query asks for.
func serveBackend(w http.ResponseWriter, r *http.Request) {
	takes, err := time.ParseDuration(r.URL.RawQuery)
	if err != nil {
		w.Header().Set("Content-Type", "text/event-stream")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		return
	}
	select {
	case <-time.After(takes):
	case <-r.Context().Done():
	}
}

func openGateway(options ...forage.Option) *gateway {
	g := &gateway{
		pool:      must(forage.NewPool(backends.Ceiling, append(options, forage.WithShedding(0, 0))...)),
		backend:   httptest.NewServer(http.HandlerFunc(serveBackend)),
		transport: &http.Transport{MaxIdleConnsPerHost: backends.Ceiling},
	}
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(g.backend.URL)))
	proxy.Transport, proxy.ErrorLog = g.transport, log.New(io.Discard, "", 0) // It logs each client that hangs up.
	g.proxy = httptest.NewServer(foragehttp.Limit(g.pool, proxy))
	return g
}

func (g *gateway) close() {
	for _, s := range g.streams {
		s.Close()
	}
	g.proxy.Close()
	g.backend.Close()
	g.transport.CloseIdleConnections()
	g.pool.Release()
}

func (g *gateway) openStreams(n int) error {
	for range n {
		response, err := (&http.Client{Transport: g.transport}).Get(g.proxy.URL)
		if err != nil {
			return err
		}
		g.streams = append(g.streams, response.Body)
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("an event stream got the status %s", response.Status)
		}
	}
	return nil
}

// get returns the status of a request that takes so long, or 0 if none comes within wait.
func (g *gateway) get(takes, wait time.Duration) int {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	query := url.URL{RawQuery: takes.String()}
	response, err := g.transport.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodGet, g.proxy.URL+query.String(), nil)))
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// offer sends random arrivals for so long, and returns the share that got a status of 200.
func (g *gateway) offer(perSecond float64, length, takes, wait time.Duration) float64 {
	var clients sync.WaitGroup
	var sent, answered atomic.Int64
	random := rand.New(rand.NewPCG(uint64(perSecond), 0))
	for due, end := time.Now(), time.Now().Add(length); due.Before(end); sent.Add(1) {
		time.Sleep(time.Until(due))
		clients.Go(func() {
			if g.get(takes, wait) == http.StatusOK {
				answered.Add(1)
			}
		})
		due = due.Add(time.Duration(random.ExpFloat64() / perSecond * float64(time.Second)))
	}
	clients.Wait()
	return float64(answered.Load()) / float64(sent.Load())
}

// withHangUps returns the share of patient clients that are answered, when a fifth of 400
// a second hang up after 20 ms of a call of 50.
func withHangUps(length time.Duration, options ...forage.Option) float64 {
	g := openGateway(options...)
	defer g.close()
	var impatient sync.WaitGroup
	defer impatient.Wait()
	impatient.Go(func() { g.offer(80, length, 50*time.Millisecond, 20*time.Millisecond) })
	return g.offer(320, length, 50*time.Millisecond, time.Second)
}

// withStreams returns the share of 100 requests a second that are answered beside 40 event
// streams, from the moment when the backend has recovered from taking 1 s for calls of 100 ms.
func withStreams(length, wait time.Duration, options ...forage.Option) (float64, error) {
	g := openGateway(options...)
	defer g.close()
	err := g.openStreams(40)
	if err != nil {
		return 0, err
	}
	g.offer(100, length/8, 100*time.Millisecond, wait)
	g.offer(100, length/2, time.Second, wait)
	return g.offer(100, length/2, 100*time.Millisecond, wait), nil
}

// compareProxies takes about seven times length.
func compareProxies(length time.Duration) (format.Table, error) {
	t := format.Table{
		Title:  "Through a reverse proxy on loopback, the share of patient clients who were answered",
		Labels: 1,
		Header: []string{"limit", "a fifth hang up", "40 streams, after a slowdown", "the same, after all timed out"},
	}
	for _, c := range []struct {
		name    string
		options []forage.Option
	}{{adaptive.name, []forage.Option{forage.WithAdaptiveLimit(4)}}, {fixed(backends.Ceiling).name, nil}} {
		row := []string{c.name, fmt.Sprintf("%.1f%%", 100*withHangUps(length*3/4, c.options...))}
		for _, wait := range []time.Duration{5 * time.Second, 500 * time.Millisecond} {
			share, err := withStreams(length, wait, c.options...)
			if err != nil {
				return t, fmt.Errorf("%s: %w", c.name, err)
			}
			row = append(row, fmt.Sprintf("%.1f%%", 100*share))
		}
		t.Rows = append(t.Rows, row)
	}
	return t, nil
}

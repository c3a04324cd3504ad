package foragehttp_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/foragehttp"
)

func ExampleLimit() {
	// Up to 512 requests run at once, and as few as 4 if more would fail. Under lasting
	// overload the rest get 503.
	pool, err := forage.NewPool(512, forage.WithAdaptiveLimit(4), forage.WithShedding(0, 0))
	if err != nil {
		log.Fatal(err)
	}
	handler := foragehttp.Limit(pool, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "hello")
	}))

	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequest("GET", "/", nil))
	fmt.Print(w.Code, " ", w.Body)

	pool.Release() // a closed pool refuses too
	w = httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequest("GET", "/", nil))
	fmt.Println(w.Code, "Retry-After:", w.Header().Get("Retry-After"))
	// Output:
	// 200 hello
	// 503 Retry-After: 1
}

func ExampleLimitBy() {
	pool, err := forage.NewPool(64, forage.WithShedding(0, 0))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()
	// Reports get at most 4 of the 64 slots, and only those that nobody else wants.
	reports, err := pool.Sub(4, forage.WithPriority(-1))
	if err != nil {
		log.Fatal(err)
	}

	handler := foragehttp.LimitBy(func(r *http.Request) *forage.Pool {
		switch r.URL.Path {
		case "/healthz":
			return nil
		case "/report":
			return reports
		}
		return pool
	}, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Println(r.URL.Path, "holds", reports.Running(), "of the reports' slots")
	}))

	for _, path := range []string{"/healthz", "/report"} {
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", path, nil))
	}
	// Output:
	// /healthz holds 0 of the reports' slots
	// /report holds 1 of the reports' slots
}

func ExampleLimiter() {
	pool, err := forage.NewPool(1, forage.WithNonblocking(true))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	limiter := foragehttp.Limiter{
		Choose: func(*http.Request) *forage.Pool { return pool },
		Refuse: func(w http.ResponseWriter, _ *http.Request, err error) {
			status := http.StatusServiceUnavailable
			if errors.Is(err, forage.ErrPoolOverload) {
				status = http.StatusTooManyRequests
			}
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Retry-After", "5")
			w.WriteHeader(status)
			fmt.Fprintln(w, `{"error": "busy"}`)
		},
	}
	handler := limiter.Wrap(http.NotFoundHandler())

	r, w := httptest.NewRequest("GET", "/", nil), httptest.NewRecorder()
	err = pool.Do(r.Context(), func() { handler.ServeHTTP(w, r) }) // while the only slot is taken
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(w.Code, " ", w.Body)
	// Output: 429 {"error": "busy"}
}

// One tenant's four requests are in line first, and yet the other's is not served last.
func ExampleLimiter_key() {
	pool, err := forage.NewPool(1)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	var served []string
	handler := foragehttp.Limiter{
		Choose: func(*http.Request) *forage.Pool { return pool },
		Key:    func(r *http.Request) string { return r.Host },
	}.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		served = append(served, r.Host)
		time.Sleep(10 * time.Millisecond) // the work
	}))

	var requests sync.WaitGroup
	err = pool.Do(context.Background(), func() { // while the only slot is taken
		for i, tenant := range []string{"loud", "loud", "loud", "loud", "quiet"} {
			requests.Go(func() { handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "http://"+tenant, nil)) })
			for pool.Waiting() <= i {
				runtime.Gosched()
			}
		}
	})
	requests.Wait()
	fmt.Println(len(served), served[4], err)
	// Output: 5 loud <nil>
}

func ExampleTransport() {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") }))
	defer backend.Close()

	// At most 64 requests at once, and fewer if the backend answers 429, 503 or 504.
	pool, err := forage.NewPool(64, forage.WithAdaptiveLimit(1))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()
	client := &http.Client{Transport: foragehttp.Transport(pool, nil)}

	resp, err := client.Get(backend.URL)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("slots held:", pool.Stats().Busy)
	resp.Body.Close()
	fmt.Println("slots held:", pool.Stats().Busy)
	// Output:
	// slots held: 1
	// slots held: 0
}

// Large HTTP/2 uploads may wait for a slot if the connection's flow-control window
// has room for those of all its streams. With the default settings they are refused.
func Example_http2Uploads() {
	pool, err := forage.NewPool(2)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	server := httptest.NewUnstartedServer(foragehttp.Limit(pool, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
	})))
	server.Config.HTTP2 = &http.HTTP2Config{
		MaxConcurrentStreams:          48,
		MaxReceiveBufferPerStream:     64 << 10,
		MaxReceiveBufferPerConnection: 48 * 64 << 10,
	}
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()

	file := make([]byte, 1<<20)
	var uploads sync.WaitGroup
	for range 4 {
		uploads.Go(func() {
			resp, err := server.Client().Post(server.URL, "application/octet-stream", bytes.NewReader(file))
			if err != nil {
				log.Fatal(err)
			}
			defer resp.Body.Close()
			fmt.Println(resp.Proto, resp.Status)
		})
	}
	uploads.Wait()
	// Output:
	// HTTP/2.0 200 OK
	// HTTP/2.0 200 OK
	// HTTP/2.0 200 OK
	// HTTP/2.0 200 OK
}

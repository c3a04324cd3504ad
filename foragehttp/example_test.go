package foragehttp_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/forage/forage"
	"github.com/forage/forage/foragehttp"
)

func ExampleLimit() {
	// At most 64 requests at once. Under lasting overload the rest get 503.
	pool, err := forage.NewPool(64, forage.WithShedding(0, 0))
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

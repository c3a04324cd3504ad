package prom_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/forage/forage"
	"github.com/forage/forage/prom"
)

func ExampleNewCollector() {
	pool, err := forage.NewPool(8)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	registry := prometheus.NewRegistry()
	registry.MustRegister(prom.NewCollector("thumbnails", pool))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	for range 100 {
		if err := pool.Submit(func() {}); err != nil {
			log.Fatal(err)
		}
	}
	if err := pool.Wait(context.Background()); err != nil {
		log.Fatal(err)
	}

	page := httptest.NewRecorder()
	mux.ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	for line := range strings.Lines(page.Body.String()) {
		if strings.HasPrefix(line, "forage_capacity") || strings.HasPrefix(line, "forage_tasks_completed") {
			fmt.Print(line)
		}
	}
	// Output:
	// forage_capacity_tasks{pool="thumbnails"} 8
	// forage_tasks_completed_total{pool="thumbnails"} 100
}

// A pool with timings also has histograms.
func ExampleNewCollector_timings() {
	pool, _ := forage.NewPool(8, forage.WithTimings(true))
	defer pool.Release()
	registry := prometheus.NewRegistry()
	registry.MustRegister(prom.NewCollector("thumbnails", pool))

	for range 100 {
		_ = pool.Submit(func() {})
	}
	_ = pool.Wait(context.Background())

	families, _ := registry.Gather()
	for _, f := range families {
		if h := f.Metric[0].Histogram; h != nil {
			fmt.Println(f.GetName(), h.GetSampleCount())
		}
	}
	// Output:
	// forage_task_run_seconds 100
	// forage_task_wait_seconds 100
}

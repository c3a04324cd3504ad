package otel_test

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/forage/forage"
	"github.com/forage/forage/otel"
)

func ExampleProducer() {
	ctx := context.Background()
	var pools otel.Producer
	reader := metric.NewManualReader(metric.WithProducer(&pools)) // or NewPeriodicReader, with an exporter
	provider := metric.NewMeterProvider(metric.WithReader(reader))
	defer provider.Shutdown(ctx)

	pool, _ := forage.NewPool(8, forage.WithTimings(true))
	defer pool.Release()
	if err := pools.Add("thumbnails", pool); err != nil {
		log.Fatal(err)
	}
	defer pools.Remove("thumbnails")

	for range 100 {
		_ = pool.Submit(func() {})
	}
	_ = pool.Wait(ctx)

	var collected metricdata.ResourceMetrics
	if err := reader.Collect(ctx, &collected); err != nil {
		log.Fatal(err)
	}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		if h, ok := m.Data.(metricdata.ExponentialHistogram[float64]); ok {
			fmt.Println(m.Name, h.DataPoints[0].Count)
		}
	}
	// Output:
	// forage.task.wait 100
	// forage.task.run 100
}

// Telemetry is a program that exports a pool through otel.
package main

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/forage/forage"
	"github.com/forage/forage/otel"
)

func main() {
	pool, err := forage.NewPool(4, forage.WithTimings(true))
	check(err)
	var pools otel.Producer
	check(pools.Add("test", pool))
	reader := metric.NewManualReader(metric.WithProducer(&pools))
	metric.NewMeterProvider(metric.WithReader(reader))
	for range 1000 {
		check(pool.Submit(func() {}))
	}
	check(pool.Wait(context.Background()))
	var collected metricdata.ResourceMetrics
	check(reader.Collect(context.Background(), &collected))
	for _, m := range collected.ScopeMetrics[0].Metrics {
		if m.Name == "forage.task.run" {
			fmt.Println("timed", m.Data.(metricdata.ExponentialHistogram[float64]).DataPoints[0].Count)
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Metrics is a program that exports a pool through prom.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/forage/forage"
	"github.com/forage/forage/prom"
)

func main() {
	pool, err := forage.NewPool(4)
	check(err)
	registry := prometheus.NewRegistry()
	check(registry.Register(prom.NewCollector("test", pool)))
	for range 1000 {
		check(pool.Submit(func() {}))
	}
	check(pool.Wait(context.Background()))
	families, err := registry.Gather()
	check(err)
	for _, f := range families {
		if f.GetName() == "forage_tasks_completed_total" {
			fmt.Println("completed", f.Metric[0].GetCounter().GetValue())
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

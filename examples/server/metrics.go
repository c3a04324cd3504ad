package main

import (
	"fmt"
	"net/http"

	"github.com/forage/forage"
)

// handleMetrics writes the text format by hand, so that the example needs no
// module of its own. A service that has a Prometheus registry would register
// prom.NewCollector(name, pool) instead; the forage_ names are the same there.
func (s *service) handleMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	put := func(kind, name, help string, value uint64) {
		fmt.Fprintf(w, "# HELP %[1]s %[2]s\n# TYPE %[1]s %[3]s\n%[1]s{pool=\"%[4]s\"} %[5]d\n", name, help, kind, s.kind, value)
	}
	put("counter", "server_requests_refused_total", "Requests answered with 503.", s.refused.Load()+s.open.Stats().Rejected)
	put("counter", "server_tasks_accepted_total", "Tasks that the pool accepted.", s.accepted.Load())
	put("counter", "server_tasks_finished_total", "Tasks that ended, including those that panicked.", s.finished.Load())
	put("counter", "server_tasks_panicked_total", "Tasks that panicked.", s.panicked.Load())
	put("gauge", "server_requests_waiting", "Requests that are waiting for room in the pool.", uint64(s.waiting()))

	pool, ok := s.pool.(*forage.Pool)
	if ok {
		put("gauge", "server_requests_limit", "Requests that may have tasks at once.", uint64(s.turns.Stats().Limit))
		stats := pool.Stats()
		put("gauge", "forage_capacity_tasks", "Tasks that may run at once.", uint64(pool.Cap()))
		put("gauge", "forage_busy_workers", "Workers that are running a task or looking for one.", uint64(stats.Busy))
		put("gauge", "forage_idle_workers", "Workers that are parked until work arrives or they expire.", uint64(stats.Idle))
		put("gauge", "forage_queued_tasks", "Tasks that were accepted and have not started.", uint64(stats.Queued))
	}
}

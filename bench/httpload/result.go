package main

import (
	"fmt"
	"time"

	"github.com/forage/forage/bench/internal/stat"
)

// A result is one run, as the client and the server saw it.
type result struct {
	served  []time.Duration // latencies of the right answers
	refused []time.Duration // latencies of the 503s
	unsent  int             // were due while maxInFlight requests were open
	failed  int             // got no answer, or a wrong one
	failure error           // the first of those
	took    time.Duration   // until the last answer

	accepted, finished int // tasks, by the server's count
	peakMiB            string
}

func (r *result) fail(err error) {
	if r.failed++; r.failure == nil {
		r.failure = err
	}
}

func (r *result) throughput() float64 { return float64(len(r.served)) / r.took.Seconds() }

// lost returns how many requests, at the least, had a task accepted and were
// not served. The server refuses a request whole or not at all.
func (r *result) lost() int {
	return (r.accepted+tasksPerRequest-1)/tasksPerRequest - len(r.served)
}

// audit returns an error unless every accepted task ended and was delivered.
func (r *result) audit() error {
	if delivered := len(r.served) * tasksPerRequest; r.accepted != delivered || r.finished != delivered {
		return fmt.Errorf("%d tasks accepted, %d finished, %d delivered", r.accepted, r.finished, delivered)
	}
	return nil
}

// percentile returns the pth percentile in milliseconds, or "-" if there is none.
func percentile(latencies []time.Duration, p int) string {
	if len(latencies) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f", stat.Quantile(latencies, float64(p)/100).Seconds()*1000)
}

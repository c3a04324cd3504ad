// Package otel exports the statistics of forage pools to OpenTelemetry.
//
// Give a [Producer] to the SDK's reader, and add pools to it at any time:
//
//	var pools otel.Producer
//	reader := metric.NewPeriodicReader(exporter, metric.WithProducer(&pools))
//	err := pools.Add("thumbnails", pool)
//
// It reads each pool's Stats when the reader collects. It starts no goroutine and
// adds nothing to the cost of a task. It is a producer, not a set of instruments,
// because no instrument takes a whole histogram. So the SDK's views do not apply,
// and sums and histograms are cumulative whatever the exporter prefers.
//
// # Metrics
//
// Every point has the attribute "pool". A pool's figures include those of its
// sub-pools, so do not add the two up.
//
//	forage.capacity.tasks      gauge  tasks that may run at once; absent if unlimited
//	forage.busy.workers        gauge  Stats.Busy
//	forage.idle.workers        gauge  Stats.Idle
//	forage.queued.tasks        gauge  Stats.Queued
//	forage.waiting.submitters  gauge  Stats.Waiting
//	forage.tasks.submitted     sum    Stats.Submitted
//	forage.tasks.completed     sum    Stats.Completed
//	forage.tasks.panicked      sum    Stats.Panicked
//	forage.submits.rejected    sum    Stats.Rejected
//	forage.tasks.stolen        sum    ProcStats.Stolen
//	forage.tasks.injected      sum    ProcStats.Injected
//	forage.tasks.overflowed    sum    ProcStats.Overflowed
//	forage.refusals            sum    Stats.Rejected by "reason": full, shed, closed, cancelled
//
// A pool made with [forage.WithTimings] has three more, in seconds, from the start of
// its first task. The histograms are exponential, at scale 3.
//
//	forage.task.wait        histogram  Stats.WaitTime
//	forage.task.run         histogram  Stats.RunTime
//	forage.oldest_task.age  gauge      Stats.Oldest; 0 while nothing runs
package otel

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/forage/forage"
)

// A Pool is what a producer reads. Every forage pool, sub-pool and multi-pool is one,
// and so is a pool of package numa.
type Pool interface {
	Cap() int
	Stats() forage.Stats
}

// A Producer is a Producer of go.opentelemetry.io/otel/sdk/metric for a set of pools.
// The zero value has none. It is safe for concurrent use, also by several readers.
type Producer struct {
	mu      sync.Mutex // guards sources, and what they hold
	sources []*source
}

// A source is a pool that has been added.
type source struct {
	name      string
	pool      Pool
	added     time.Time
	submitted uint64 // the most that has been reported
}

// Add exports a pool with the attribute pool=name, and keeps it reachable until
// Remove. A nil pool is an error, as is a name that is empty, not UTF-8 or taken.
// Each name adds series, so take names from the program, not from its input.
func (p *Producer) Add(name string, pool Pool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch v := reflect.ValueOf(pool); {
	case name == "" || !utf8.ValidString(name):
		return fmt.Errorf("otel: the pool's name, %q, is empty or not UTF-8", name)
	case pool == nil || v.Kind() == reflect.Pointer && v.IsNil():
		return fmt.Errorf("otel: pool %q is nil", name)
	case slices.ContainsFunc(p.sources, named(name)):
		return fmt.Errorf("otel: there is a pool named %q already", name)
	}
	p.sources = append(p.sources, &source{name: name, pool: pool, added: time.Now()})
	return nil
}

// Remove stops exporting the pool of that name, if there is one.
func (p *Producer) Remove(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sources = slices.DeleteFunc(p.sources, named(name))
}

func named(name string) func(*source) bool {
	return func(s *source) bool { return s.name == name }
}

// Produce reads the pools. It is for the SDK to call, and never fails.
func (p *Producer) Produce(context.Context) ([]metricdata.ScopeMetrics, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.sources) == 0 {
		return nil, nil
	}
	all := make(readings, len(p.sources))
	for i, s := range p.sources {
		all[i] = s.read()
	}
	return []metricdata.ScopeMetrics{{
		Scope:   instrumentation.Scope{Name: "github.com/forage/forage/otel"},
		Metrics: all.metrics(),
	}}, nil
}

// A reading is the state of a pool at one collection.
type reading struct {
	forage.Stats
	capacity   int
	sum        forage.ProcStats // over Procs
	pool       attribute.KeyValue
	start, now time.Time
}

func (s *source) read() *reading {
	r := &reading{
		Stats: s.pool.Stats(), capacity: s.pool.Cap(),
		pool: attribute.String("pool", s.name), start: s.added, now: time.Now(),
	}
	// Submitted may count a call that is then refused, and so step back. A backend
	// would take that for a restart.
	s.submitted = max(s.submitted, r.Submitted)
	r.Submitted = s.submitted
	for _, proc := range r.Procs {
		r.sum.Stolen += proc.Stolen
		r.sum.Injected += proc.Injected
		r.sum.Overflowed += proc.Overflowed
	}
	return r
}

package main

import (
	"testing"
	"time"

	"github.com/forage/forage/bench/internal/stat"
)

// The benchmarks are named so that benchstat can set contenders side by side:
//
//	go test -run - -bench Workload -count 10 | benchstat -col /pool -

func BenchmarkWorkload(b *testing.B) {
	for _, w := range workloads {
		for _, c := range contenders {
			if w.suits(c) {
				b.Run("work="+w.name+"/pool="+c.name, w.on(c).benchmark)
			}
		}
	}
}

func BenchmarkFeature(b *testing.B) {
	for _, f := range features {
		for _, t := range []trial{f.subject, f.baseline} {
			b.Run("feature="+f.String()+"/by="+t.name, t.benchmark)
		}
	}
}

func BenchmarkBystander(b *testing.B) {
	for _, c := range contenders {
		if c.inline {
			continue
		}
		b.Run("pool="+c.name, func(b *testing.B) {
			late, goroutines := napBeside(c, time.Duration(b.N)*nap)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(stat.Quantile(late, 0.95)), "p95-late-ns")
			b.ReportMetric(float64(goroutines), "goroutines")
		})
	}
}

// benchmark runs at least b.N tasks, and reports each figure by the task. The
// trial keeps its own clock, which leaves out the making of the pool.
func (t trial) benchmark(b *testing.B) {
	b.StopTimer()
	n := b.N
	if t.fixed {
		n = t.tasks
	}
	var sum usage
	for sum.tasks < b.N {
		b.StartTimer() // only so that the testing package can choose b.N
		sum = sum.plus(t.once(n))
		b.StopTimer()
	}
	b.ReportMetric(float64(sum.wall)/float64(sum.tasks), "ns/op")
	b.ReportMetric(float64(sum.cpu)/float64(sum.tasks), "cpu-ns/op")
	b.ReportMetric(float64(sum.allocs)/float64(sum.tasks), "allocs/task")
}

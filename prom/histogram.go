package prom

import (
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/forage/forage"
)

// Native bucket i ends at 2^(i/perOctave) seconds, as those of a forage.Histogram do.
const (
	schema    = 3
	perOctave = 1 << schema
	lastIndex = 17*perOctave + 1 // takes all that is too long for the others

	// The zero bucket is as wide as client_golang's. A width above 0 also tells a
	// server that a histogram with no bucket yet is native.
	zeroThreshold = 0x1p-128
)

// Classic buckets end where native ones do, so their counts are exact.
const (
	firstClassic = -20 * perOctave // 0.95 µs
	lastClassic  = 12 * perOctave  // 68 minutes
	classicStep  = 2 * perOctave
)

// indexOf returns the native index of the bucket that has a positive bound. The
// discount keeps an error of rounding from meaning the next.
func indexOf(bound time.Duration) int32 {
	return min(int32(math.Ceil(perOctave*math.Log2(bound.Seconds())-1e-9)), lastIndex)
}

// A histogram is a classic one with native buckets added. client_golang has no
// constructor for the two together.
type histogram struct {
	prometheus.Metric
	source *forage.Histogram
}

func newHistogram(desc *prometheus.Desc, h *forage.Histogram) prometheus.Metric {
	classic := map[float64]uint64{}
	for i := firstClassic; i <= lastClassic; i += classicStep {
		limit := math.Ldexp(1, i/perOctave)
		var count uint64
		for bound, n := range h.Buckets() {
			if bound.Seconds() > limit {
				break
			}
			count += n
		}
		classic[limit] = count
	}
	return histogram{prometheus.MustNewConstHistogram(desc, h.Count, h.SumSeconds(), classic), h}
}

// Write gives a span for each run of adjacent buckets, and each count as its
// difference from the one before.
func (h histogram) Write(m *dto.Metric) error {
	if err := h.Metric.Write(m); err != nil {
		return err
	}
	out := m.Histogram
	out.Schema, out.ZeroThreshold, out.ZeroCount = ptr[int32](schema), ptr(zeroThreshold), ptr[uint64](0)
	var (
		span     *dto.BucketSpan
		next     int32 // the index that would continue span
		previous uint64
	)
	for bound, n := range h.source.Buckets() {
		if bound == 0 {
			*out.ZeroCount = n
			continue
		}
		i := indexOf(bound)
		if span == nil || i != next {
			span = &dto.BucketSpan{Offset: ptr(i - next), Length: ptr[uint32](0)}
			out.PositiveSpan = append(out.PositiveSpan, span)
		}
		*span.Length++
		out.PositiveDelta = append(out.PositiveDelta, int64(n-previous))
		next, previous = i+1, n
	}
	return nil
}

func ptr[T any](v T) *T { return &v }

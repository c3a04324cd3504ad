// Package stat holds the one definition of a quantile that every benchmark uses.
package stat

import (
	"math"
	"slices"
)

// A Number is a count, a duration or a measurement.
type Number interface{ ~int64 | ~float64 }

// Ranked returns the quantile q, from 0 to 1, of n > 0 values, where at(0) is
// the least and at(n-1) the greatest. It interpolates between the nearest two.
func Ranked[V Number](n int, at func(rank int) V, q float64) V {
	rank := q * float64(n-1)
	below := int(rank)
	low, high := at(below), at(min(below+1, n-1))
	return low + V(float64(high-low)*(rank-float64(below)))
}

// Quantile is Ranked for values in any order, which it leaves as they are.
func Quantile[V Number](values []V, q float64) V {
	sorted := slices.Sorted(slices.Values(values))
	return Ranked(len(sorted), func(rank int) V { return sorted[rank] }, q)
}

// Median returns the quantile 0.5.
func Median[V Number](values []V) V { return Quantile(values, 0.5) }

// MedianOf returns the median of one figure of the samples.
func MedianOf[S any, V Number](samples []S, figure func(S) V) V { return Median(Of(samples, figure)) }

// Of returns one figure of every sample.
func Of[S any, V Number](samples []S, figure func(S) V) []V {
	values := make([]V, len(samples))
	for i, s := range samples {
		values[i] = figure(s)
	}
	return values
}

// Interval returns two of the values between which the true median lies, with a confidence of
// about 95% by the sign test. Of fewer than nine values they are the least and the greatest.
func Interval(values []float64) (low, high float64) {
	sorted, n := slices.Sorted(slices.Values(values)), float64(len(values))
	outside := max(0, int((n+1)/2-0.98*math.Sqrt(n))-1)
	return sorted[outside], sorted[len(sorted)-1-outside]
}

package stat

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestQuantile(t *testing.T) {
	values := []float64{100, 1, 3, 2}
	for q, want := range map[float64]float64{0: 1, 0.25: 1.75, 0.5: 2.5, 1: 100} {
		assert.Equal(t, want, Quantile(values, q), q)
	}
	assert.Equal(t, []float64{100, 1, 3, 2}, values)
	assert.Equal(t, time.Second, Quantile([]time.Duration{time.Second}, 0.999))
	assert.Equal(t, 2.0, MedianOf([]time.Duration{time.Hour, time.Second, 2 * time.Second}, time.Duration.Seconds))
}

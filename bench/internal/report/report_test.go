package report

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChartsKeepTextAsText(t *testing.T) {
	rows := []string{"a<b", "c"}
	for _, chart := range []Chart{
		Dots{Rows: rows, Series: []Series{{"some", []float64{0, 300}}}},
		Dots{Rows: rows, Series: []Series{{"none", []float64{0, 0}}}},
	} {
		svg, err := chart.SVG()
		require.NoError(t, err)
		assert.Contains(t, svg, ">a&lt;b<")
	}
}

func TestChartRefusesInfinity(t *testing.T) {
	_, err := Dots{Rows: []string{"a"}, Series: []Series{{"some", []float64{math.Inf(1)}}}}.SVG()
	assert.Error(t, err)
}

package turns

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTakeRotatesAndReportsMedians(t *testing.T) {
	benchtime := flag.Lookup("test.benchtime").Value
	defer benchtime.Set(benchtime.String())
	require.NoError(t, benchtime.Set("3x"))

	order := ""
	contender := func(name string, figures ...float64) Contender {
		return Contender{name, func() Figures {
			order += name
			v := figures[0]
			figures = figures[1:]
			return Figures{"ns": v}
		}}
	}
	result := testing.Benchmark(func(b *testing.B) {
		Take(b, contender("a", 9, 1, 2), contender("b", 5, 700, 6))
	})
	assert.Equal(t, "abbaab", order)
	assert.Equal(t, map[string]float64{"a-ns": 2, "b-ns": 6, "ns/op": 0}, result.Extra)
}

package format

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTable(t *testing.T) {
	table := Table{Title: "Time", Labels: 1,
		Header: []string{"work", "µs"},
		Rows:   [][]string{{"tiny", "5"}, {"mixed", "120"}},
	}
	assert.Equal(t, "Time\n  work    µs\n  tiny     5\n  mixed  120\n", table.Text())
	assert.Equal(t, "Time:\n\n| work | µs |\n| --- | --: |\n| tiny | 5 |\n| mixed | 120 |\n", table.Markdown())
}

func TestFormats(t *testing.T) {
	for x, want := range map[float64]string{0: "0.0", 9.94: "9.9", 9.96: "10", 999.6: "1,000", 1234567: "1,234,567"} {
		assert.Equal(t, want, Number(x))
	}
	assert.Equal(t, "0.97×", Times(0.971))
	assert.Equal(t, "10.0×", Times(9.999))
	for nanos, want := range map[float64]string{2.5: "2.5 ns", 9000: "9,000 ns", 2.4e6: "2,400 µs", 4e9: "4,000 ms"} {
		assert.Equal(t, want, Time(nanos))
	}
}

func TestSplice(t *testing.T) {
	const begin, end = "<!-- bench:a -->", "<!-- /bench:a -->"
	blocks := []Block{{"a", "new\n"}}

	page, err := Splice("x\n"+begin+"old"+end+"\ny", blocks)
	require.NoError(t, err)
	assert.Equal(t, "x\n"+begin+"\nnew\n"+end+"\ny", page)
	again, err := Splice(page, blocks)
	require.NoError(t, err)
	assert.Equal(t, page, again)

	for _, bad := range []string{"", begin, end + begin, begin + end + begin + end, begin + "<!-- bench:b -->" + end} {
		_, err := Splice(bad, blocks)
		assert.ErrorContains(t, err, begin, bad)
	}
}
